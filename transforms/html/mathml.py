"""Presentation MathML to LaTeX."""

import re
from collections.abc import Iterable
from itertools import chain

from selectolax.lexbor import LexborNode

from transforms.html import symbols

MAX_DEPTH = 100
"""Below this many levels a formula is read as plain text, which bounds the recursion."""

_ENDS_IN_COMMAND = re.compile(r"\\[a-zA-Z]+$")
_SCRIPTS = {"msub": "_", "msup": "^", "msubsup": "_^", "munder": "_", "mover": "^"}
_SCRIPTS["munderover"] = "_^"
_UNSEEN = {"annotation", "annotation-xml", "mphantom", "none", "mprescripts"}


def mathml_to_latex(math: LexborNode) -> str:
    """The author's TeX where the element carries it, and else a translation."""
    for annotation in math.css("[encoding]"):
        encoding = (annotation.attrs.get("encoding") or "").lower()
        if encoding.endswith("tex") and (tex := annotation.text().strip()):
            return tex
    attributes = math.attributes
    if latex := attributes.get("data-latex"):
        return latex
    alt = (attributes.get("alttext") or "").strip()
    is_spoken = " " in alt and not re.search(r"[\\^_=+<>(]", alt)
    return alt if alt and not is_spoken else _convert(math, 0)


def symbols_to_latex(text: str) -> str:
    return _join(symbols.SYMBOLS.get(char, char) for char in text)


def _join(pieces: Iterable[str]) -> str:
    """Puts a space only where a command would run into a letter."""
    joined: list[str] = []
    for piece in filter(None, pieces):
        if joined and piece[0].isalnum() and _ENDS_IN_COMMAND.search(joined[-1][-24:]):
            joined.append(" ")
        joined.append(piece)
    return "".join(joined)


def _name(node: LexborNode) -> str:
    return (node.tag or "").rpartition(":")[2]


def _token(node: LexborNode, name: str) -> str:
    text = " ".join(node.text().split())
    if text in symbols.FUNCTIONS:
        return "\\" + text
    if name in ("mtext", "ms") and any(map(str.isalpha, text)):
        spaced = re.sub(r"\s+", " ", node.text())
        return r"\text{" + re.sub(r"[{}%#&$_]", r"\\\g<0>", spaced) + "}"
    tex = symbols_to_latex(text)
    if variant := symbols.VARIANTS.get(node.attrs.get("mathvariant") or ""):
        return f"{variant}{{{tex}}}"
    return rf"\mathrm{{{tex}}}" if len(text) > 1 and text.isascii() and text.isalpha() else tex


def _convert(node: LexborNode, depth: int) -> str:
    name = _name(node)
    if name in _UNSEEN:
        return ""
    if name in ("mi", "mn", "mo", "mtext", "ms") or depth > MAX_DEPTH:
        return _token(node, name)
    children = [child for child in node.iter() if child.is_element_node]
    if not children:
        return r"\ " if name == "mspace" else symbols_to_latex(node.text().strip())
    parts = [_convert(child, depth + 1) for child in children]
    match name, parts:
        case "mfrac", [top, bottom]:
            if re.fullmatch(r"0[a-z]*", node.attrs.get("linethickness") or ""):
                return rf"{{{top} \atop {bottom}}}"
            return rf"\frac{{{top}}}{{{bottom}}}"
        case "msqrt", _:
            return rf"\sqrt{{{_join(parts)}}}"
        case "mroot", [base, index]:
            return rf"\sqrt[{index}]{{{base}}}"
        case (("mover" | "munder"), [base, script]) if base not in symbols.TAKE_LIMITS:
            accents = symbols.ACCENTS_OVER if name == "mover" else symbols.ACCENTS_UNDER
            if accent := accents.get(children[1].text().strip()):
                return f"{accent}{{{base}}}"
            return rf"\{name[1:]}set{{{script}}}{{{base}}}"
        case _, [base, *scripts] if name in _SCRIPTS:
            if not base or _name(children[0]) in _SCRIPTS or _is_open_row(children[0], base):
                base = f"{{{base}}}"
            return base + _scripts(_SCRIPTS[name], scripts)
        case "mmultiscripts", [base, *scripts]:
            names = [_name(child) for child in children[1:]] + ["mprescripts"]
            split = names.index("mprescripts")
            before = _scripts("_^", scripts[split + 1 :])
            return (before and "{}" + before) + base + _scripts("_^", scripts[:split])
        case "mfenced", _:
            attributes = {"open": "(", "close": ")", "separators": ",", **node.attributes}
            left, right = (symbols_to_latex(attributes[key] or ".") for key in ("open", "close"))
            signs = "".join((attributes["separators"] or "").split()) or " "
            between = [symbols_to_latex(signs[min(n, len(signs) - 1)]) for n in range(len(parts))]
            inside = _join(list(chain(*zip(parts, between, strict=True)))[:-1])
            return _join((rf"\left{left}", inside, rf"\right{right}"))
        case "menclose", _:
            tex = _join(parts)
            for notation in dict.fromkeys((node.attrs.get("notation") or "longdiv").split()):
                tex = symbols.ENCLOSURES.get(notation, "%s") % tex
            return tex
        case "mtable", _:
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
        case (("mtr" | "mlabeledtr"), _):
            return " & ".join(parts[name == "mlabeledtr" :])
        case (("semantics" | "maction"), _):
            return parts[0]
    return _join(parts)


def _is_open_row(node: LexborNode, tex: str) -> bool:
    """Whether a script would seem to belong to the last symbol of the row alone."""
    return _name(node) == "mrow" and len(list(node.iter())) > 1 and tex[-1] not in ")]|"


def _scripts(signs: str, scripts: list[str]) -> str:
    return "".join(
        script if sign == "^" and not script.strip("'") else f"{sign}{{{script}}}"
        for sign, script in zip(signs, scripts, strict=False)
        if script
    )
