"""Formulas that a page holds in its text, between delimiters."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from transforms.html import marks, raised
from transforms.html.formulas import formula
from transforms.html.marks import BREAK, LITERAL, MATH, SCRIPT_END

MAX_LENGTH = 5000
"""How far a closing delimiter may be from the opening one."""

STANDARD = {
    "$$": ("$$", True),
    "$latex ": ("$", False),
    "$": ("$", False),
    "\\[": ("\\]", True),
    "\\(": ("\\)", False),
    "##": ("##", False),
    **{f"[{name}]": (f"[/{name}]", name == "tex") for name in ("tex", "itex", "math", "latex")},
    **{f"[{name}]": (f"[/{name}]", name == "TEX") for name in ("TEX", "ITEX", "MATH", "LATEX")},
}
"""For each opening delimiter, the closing one and whether the formula is displayed."""

_ENVIRONMENT = (
    r"\\begin\{(?:(?:equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|math"
    r"|aligned|gathered|split|array|cases|[pbBvV]?matrix|smallmatrix|CD)\*?)\}"
)
_STRING = r"""(?:"((?:[^"\\]|\\.){1,20})"|'((?:[^'\\]|\\.){1,20})')"""
_PAIR = re.compile(rf"\s*,?\s*\[\s*{_STRING}\s*,\s*{_STRING}\s*\]")
_MATHJAX_LIST = re.compile(r"""(inlineMath|displayMath|delimiters)["']?\s*:\s*\[""")
_KATEX_PAIR = re.compile(
    rf"""left["']?\s*:\s*{_STRING}\s*,\s*["']?right["']?\s*:\s*{_STRING}"""
    r"""\s*,\s*["']?display["']?\s*:\s*(true|!0)?"""
)
_ASCIIMATH = re.compile(r"AM_(?:HTML|CHTML|SVG)|-AM[_.]|asciimath", re.IGNORECASE)
_TEX_LIKE = re.compile(r"[\^_][\w\\]|^[a-zA-Z]$|^[a-zA-Z]'?\(|[\w)] ?[=<>+] ?[-\w(]")
_COMMAND = re.compile(r"\\[a-zA-Z]{2}|[\^_]\{")
_WORDS = re.compile(r"(?<![\\\w{])[^\W\d_]{3,20}\s+[^\W\d_]{2,20}\s|[\u3040-\u30ff\u4e00-\u9fff]")
_ANY_MARK = re.compile(f"[{marks.ANY}]")
_PROTECTED = re.compile(f"({MATH}[^{MATH}]*{MATH}|{LITERAL}[^{LITERAL}]*{LITERAL})")


@dataclass(frozen=True)
class Delimiters:
    """The delimiters of one page: the usual ones, and those that its scripts set up."""

    scripts: str = ""

    @property
    def is_typeset(self) -> bool:
        return bool(self.scripts)

    @cached_property
    def declared(self) -> dict[str, tuple[str, bool]]:
        found = {"`": ("`", False)} if _ASCIIMATH.search(self.scripts) else {}
        for setting in _MATHJAX_LIST.finditer(self.scripts):
            position = setting.end()
            while pair := _PAIR.match(self.scripts, position):
                opening, closing = _strings(pair)
                found[opening] = closing, setting[1] == "displayMath"
                position = pair.end()
        for pair in _KATEX_PAIR.finditer(self.scripts):
            opening, closing = _strings(pair)
            found[opening] = closing, pair[5] is not None
        # In JavaScript '\(' is a bare bracket: a common slip, and no delimiter.
        usable = [key for key in found if key.strip("([ ") and not key.startswith("\\begin")]
        return {key: found[key] for key in usable[:20]}

    @cached_property
    def _pairs(self) -> dict[str, tuple[str, bool]]:
        return STANDARD | self.declared

    @cached_property
    def initials(self) -> str:
        return "".join({opening[0] for opening in self._pairs})

    @cached_property
    def _opening(self) -> re.Pattern[str]:
        return _any_of(tuple(self._pairs))

    def mark(self, text: str) -> str:
        """Marks the formulas in a block's text, leaving inline code and marked formulas alone."""
        if SCRIPT_END not in text and not self._opening.search(text):
            return text
        pieces = _PROTECTED.split(text)
        pieces[::2] = [self._mark_delimited(piece) for piece in pieces[::2]]
        if SCRIPT_END not in text:
            return "".join(pieces)
        pieces = _PROTECTED.split("".join(pieces))
        pieces[::2] = [raised.mark(piece) for piece in pieces[::2]]
        return raised.as_text("".join(pieces))

    def _mark_delimited(self, text: str) -> str:
        pieces: list[str] = []
        next_closing: dict[str, int] = {}
        done = position = 0
        while match := self._opening.search(text, position):
            opening, position = match[0], match.end()
            is_environment = opening.startswith("\\begin")
            if not is_environment and opening not in self._pairs:
                continue
            closing, display = self._pairs.get(opening) or (opening.replace("begin", "end"), True)
            if next_closing.get(closing, -1) < position:
                next_closing[closing] = _find_closing(text, opening, closing, position)
            end = next_closing[closing]
            after = end + len(closing)
            if end == len(text) or end - position > MAX_LENGTH:
                continue
            tex = text[match.start() : after] if is_environment else text[position:end]
            if self._is_math(
                opening, tex, text[match.start() - 1 : match.start()], text[after : after + 1]
            ):
                tex = raised.as_tex(tex.replace(BREAK, " ").replace(marks.CELL, " "))
                pieces += text[done : match.start()], formula(_ANY_MARK.sub("", tex), display)
                done = position = after
            elif len(opening) > 1:
                position = end
        return "".join([*pieces, text[done:]])

    def _is_math(self, opening: str, tex: str, before: str, after: str) -> bool:
        """Tells formulas from prices, shell variables, escaped brackets and rows of signs."""
        if not tex.strip() or marks.CELL in tex:
            return False
        if opening not in ("$", "$$", "##", "\\(", "\\["):
            return True
        has_command, has_words = _COMMAND.search(tex), _WORDS.search(tex)
        looks_like_tex = _TEX_LIKE.search(tex.strip()) is not None
        if opening == "$":
            if before.isdigit() or after.isdigit() or (tex[0].isdigit() and tex[-1] in " \n(-–/~"):
                return bool(has_command and not has_words)
            is_tight = tex == tex.strip() and not (after.isascii() and after.isalpha())
            if has_command or has_words:
                return bool(has_command and (is_tight or self.is_typeset or not has_words))
            if self.is_typeset:
                return is_tight or looks_like_tex
            return is_tight and looks_like_tex and tex[0] != "{"
        if opening == "##" and opening not in self.declared:
            return "#" not in tex and bool(has_command or (self.is_typeset and looks_like_tex))
        if has_command or (self.is_typeset and opening != "$$"):
            return True
        is_notation = looks_like_tex or self.is_typeset or opening == "\\("
        return is_notation and not has_words and "$" not in tex.replace("\\$", "")


@lru_cache(maxsize=64)
def delimiters_of(scripts: str) -> Delimiters:
    return Delimiters(scripts)


@lru_cache(maxsize=64)
def _any_of(openings: tuple[str, ...]) -> re.Pattern[str]:
    longest_first = sorted(openings, key=len, reverse=True)
    return re.compile("|".join([_ENVIRONMENT, r"\\[\\$]", *map(re.escape, longest_first)]))


def _strings(pair: re.Match[str]) -> tuple[str, str]:
    opening, closing = (re.sub(r"\\(.)", r"\1", pair[i] or pair[i + 1]) for i in (1, 3))
    return opening, closing


def _find_closing(text: str, opening: str, closing: str, start: int) -> int:
    """Where the formula ends, or the length of the text. Environments may nest."""
    nests = opening.startswith("\\begin")
    end = text.find(closing, start)
    while end >= 0:
        is_escaped = text[end - 1] == "\\" and text[end - 2] != "\\"
        inner = text.find(opening, start, end) if nests else -1
        if not is_escaped and inner < 0:
            return end
        start = max(start, inner + 1)
        end = text.find(closing, end + 1)
    return len(text)
