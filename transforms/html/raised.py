"""Raised and lowered text: `x<sup>2</sup>` is a formula, and ordinals and footnotes are not."""

import re

from transforms.html.formulas import formula
from transforms.html.marks import ANY, GAP, SCRIPT_END, SEAM, SUB, SUP
from transforms.html.mathml import symbols_to_latex

_RAISED = re.compile(f"([{SUP}{SUB}])([^{ANY}]*){SCRIPT_END}")
_SYMBOL = r"A-Za-z0-9\u0391-\u03c9"
_SCRIPTED = re.compile(
    rf"(?<![{_SYMBOL}$€£À-ÖØ-öø-ž])(?<![$€£]{SEAM})(?<![a-z]['’])(?:\d{{1,9}}[.,](?=\d))?"
    rf"(?:(?:[{_SYMBOL}]{{1,30}}+|\([^(){ANY}$]{{1,40}}\))"
    rf"(?:[{SUP}{SUB}][^{ANY}]*{SCRIPT_END})++)++(?:[A-Z][a-z]?(?![a-z]))*"
)
_NO_EXPONENT = re.compile(
    r"(?i:st|nd|rd|th|ère|ème|eme|er|re|nde|me|ste|de|te|gr|lle)s?|es|è|TM|SM|MD|MC|\[.*\]|\.\d+|0\d"
    r"|[^\w+\-−∞′]*|.{41,}|.*[^\W\d]{9}.*|.*[ºªа-я].*",
    re.DOTALL,
)
"""Ordinals, trade marks, references, cents, signs and prose."""
_ANNOTATED = re.compile(
    r"(?:(?!sin|cos|tan|cot|sec|csc|log|mol)[A-Za-z][a-z]{2,}"
    rf"|\((?:[^\W\d]{{4}}|\d+\.)[\w .%]*\)){SUP}(?![-−])"
)
"""A word or a remark in brackets, on which a raised text is a note."""
_LIKELIER_PROSE = re.compile(
    rf"(?:\d+|[IVX]+){SUP}(?:[eaoE]|[aoe]s|[drtv][oa]|è\w*){SCRIPT_END}"
    rf"|(?:[Nn]{SUP}os?|[MDS]{SUP}(?:r|rs|ra|te?)){SCRIPT_END}"
    rf"|(?:\d{{4,}}|\d+,\d{{3}}|[A-Z]{{3,}}\d*s?|EU|U[KNS]|[Ii][st]|of|o[nr]|[dgnst]o|u[ps]|[bhw]e)"
    rf"{SUP}(?:\d{{1,3}}|[a-f]){SCRIPT_END}"
    rf"|\w+{SUP}\d+(?:(?:, ?|–)\d+)+{SCRIPT_END}|\w+{SUP}\d+\){SCRIPT_END}"
)
"""Ordinals and titles that a letter makes, and notes on years, acronyms and short words."""
_OPERATORS = frozenset("=+−×·<>≤≥≡")


def mark(text: str) -> str:
    """Makes formulas of the symbols that have something raised or lowered."""
    return _SCRIPTED.sub(_scripted, text)


def as_tex(text: str) -> str:
    return _RAISED.sub(_as_script, text)


def as_text(text: str) -> str:
    """Keeps a footnote's number from running into the word or the number before it."""
    return _RAISED.sub(lambda raised: GAP * raised[2][:1].isdigit() + raised[2], text)


def _as_script(raised: re.Match[str]) -> str:
    return f"{'^' if raised[1] == SUP else '_'}{{{symbols_to_latex(raised[2])}}}"


def _scripted(match: re.Match[str]) -> str:
    pieces = _RAISED.split(match[0])
    if _ANNOTATED.match(match[0]) or any(map(_NO_EXPONENT.fullmatch, pieces[2::3])):
        return match[0]
    around = match.string[max(match.start() - 3, 0) : match.end() + 3]
    if _LIKELIER_PROSE.fullmatch(match[0]) and _OPERATORS.isdisjoint(around):
        return match[0]
    scripts = map(_as_script, _RAISED.finditer(match[0]))
    return formula("".join(symbols_to_latex(base) + next(scripts, "") for base in pieces[::3]))
