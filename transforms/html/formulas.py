"""Formulas that a page holds in elements: MathML, typesetters' output, scripts and images."""

import re
from collections.abc import Mapping
from urllib.parse import unquote, unquote_plus

from selectolax.lexbor import LexborHTMLParser, LexborNode

from transforms.html import markup
from transforms.html.marks import MATH
from transforms.html.mathml import mathml_to_latex, symbols_to_latex

Attributes = Mapping[str, str | None]

_WRAPPERS = (("$$", "$$", True), (r"\[", r"\]", True), (r"\(", r"\)", False), ("$", "$", False))
_DELIMITER = re.compile(r"(?<!\\)(?:\$|\\[(\[])|\[(?:i?tex|latex|math)\]")
_COMMENT = re.compile(r"(?<!\\)%\n|(?<![\\\d])%[^\n]{0,200}\n")
_COMMAND = re.compile(r"\\(?:frac|sqrt|sum|int|begin|left|cdot|times|math[a-z]+)(?![a-zA-Z])")
_NOTATION = re.compile(r"[\\^_=+<>/(\d\u0370-\u03ff\u2190-\u22ff]|^\S{1,2}$")
_SENTENCE = re.compile(r"(?<![\\\w])(?:[^\W\d_]{2,20} ){3}[^\W\d_]{2}")
_STYLE_GROUP = re.compile(r"\{\\(?:display|text)style\b(.*)\}", re.DOTALL)
_MAX_MATHML = 20_000


def formula(tex: str, display: bool = False) -> str:
    """TeX on one line between dollar signs and marks; nothing if there is no TeX."""
    if "%" in tex:
        tex = _COMMENT.sub(" ", tex.replace("% <![CDATA[", "").replace("%]]>", ""))
    tex = tex.strip()
    for opening, closing, is_display in _WRAPPERS:
        inside = tex[len(opening) : -len(closing)]
        if tex.startswith(opening) and tex.endswith(closing) and closing not in inside:
            tex, display = inside, display or is_display
            break
    if (group := _STYLE_GROUP.fullmatch(tex)) and _is_balanced(group[1]):
        tex = group[1]
    tex = " ".join(tex.split())
    if not tex.isprintable():
        tex = " ".join("".join(filter(str.isprintable, tex)).split())
    if (len(tex) - len(tex.rstrip("\\"))) % 2:
        tex += " "
    dollars = "$$" if display else "$"
    return f"{MATH}{dollars}{tex}{dollars}{MATH}" if tex else ""


def from_script(node: LexborNode) -> str | None:
    """The formula in a script whose type begins with `math/`."""
    kind = node.attrs.get("type") or ""
    if kind.startswith("math/mml"):
        return _from_mathml_source(node.text())
    return formula(node.text(), "mode=display" in kind.replace(" ", ""))


def from_image(node: LexborNode, attributes: Attributes) -> str | None:
    """The formula that an image shows; None for any other picture."""
    if not markup.MATH_ATTRIBUTES.isdisjoint(attributes):
        return from_attributes(node, attributes)
    alt = (attributes.get("alt") or "").strip()
    label = (attributes.get("class") or "").lower()
    url = attributes.get("data-src") or attributes.get("src") or ""
    if url.startswith("data:"):
        url = attributes.get("data-lazy-src") or ""
    clues = f"{label} {url.lower()}"
    has_clue = any(map(clues.__contains__, markup.FORMULA_IMAGE_HINTS))
    display = has_clue and markup.DISPLAY_CLASS.search(label) is not None
    if has_clue and (service := markup.FORMULA_URL.search(url)):
        if service["query"]:
            tex = unquote(service["query"]).replace("&space;", " ").replace("&plus;", "+")
        else:
            tex = unquote_plus(service["parameter"])
        tex = markup.RENDERING_OPTIONS.sub("", tex)
        return formula(alt if alt.replace(" ", "") == tex.replace(" ", "") else tex, display)
    if not alt:
        return None
    box = _math_box(node)
    if (alt[0] in "$\\" and _is_delimited(alt)) or _COMMAND.search(alt):
        return formula(alt, display or box == "div")
    if not (has_clue or box) or ("\\" not in alt and _SENTENCE.search(alt)):
        return None
    if box or markup.FORMULA_FILE.search(url):
        return formula(alt, display or box == "div")
    if markup.FORMULA_IMAGE_CLASS.search(label) and _NOTATION.search(alt):
        return formula(alt, display)
    return None


def from_attributes(node: LexborNode, attributes: Attributes) -> str | None:
    if _has_script_beside(node):
        return ""
    if node.tag in ("td", "th", "tr") or node.css_first(markup.NOT_IN_A_FORMULA) is not None:
        return None
    label = f"{attributes.get('class')} {attributes.get('data-type')}"
    display = node.tag == "div" or markup.DISPLAY_CLASS.search(label) is not None
    for name in markup.TEX_ATTRIBUTES:
        tex = attributes.get(name) or ""
        is_flag = tex in ("true", "false", "inline", "block", "display") or tex.startswith('{"')
        if tex and not is_flag and (name in ("data-latex", "data-tex") or not tex.isdigit()):
            return formula(tex, display or attributes.get("display") in ("true", "block"))
    source = attributes.get("data-mathml")
    return _from_mathml_source(source) if source else None


def from_element(node: LexborNode, tag: str, attributes: Attributes) -> str:
    """The formula in an element that holds nothing else."""
    if tag.rpartition(":")[2] == "math":
        display = attributes.get("display") == "block" or attributes.get("mode") == "display"
        return formula(mathml_to_latex(node), display)
    if _has_script_beside(node):
        return ""
    label = attributes.get("class") or ""
    display = attributes.get("display") == "true" or "block" in attributes
    display = display or "display" in label.lower()
    if (script := node.css_first('script[type^="math/"]')) is not None:
        return from_script(script) or ""
    if (math := node.css_first("math")) is not None:
        return formula(mathml_to_latex(math), display or math.attrs.get("display") == "block")
    if (carrier := node.css_first("[data-mathml], [data-latex]")) is not None:
        return from_attributes(carrier, carrier.attributes) or ""
    if (image := node.css_first("img[alt]")) is not None:
        return formula(image.attrs.get("alt") or "", display)
    if (flattened := node.css_first(".katex-mathml")) is not None:
        # A sanitiser has dropped the MathML tags. The annotation was the last of them.
        return formula(re.split(r"\n\s*\n| {4,}", flattened.text().strip())[-1], display)
    text = node.text().replace("\u200b", "")
    return formula(symbols_to_latex(text) if "katex" in label else text, display)


def from_class(node: LexborNode, tag: str, attributes: Attributes) -> str | None:
    """The formula in an element whose class says math; None if it has to be walked instead."""
    label = (attributes.get("class") or "").lower()
    if tag not in ("span", "div", "p", "code", "pre"):
        return None
    is_typeset = not markup.TYPESET_CLASSES.isdisjoint(label.split())
    if is_typeset and _has_script_beside(node):
        return ""
    if any(child.tag not in markup.IN_A_FORMULA for child in node.iter()):
        # Sites also give these classes to prose that holds formulas.
        is_prose = node.text(deep=False).strip() or node.css_first(
            "a, p, " + markup.NOT_IN_A_FORMULA
        )
        return from_element(node, tag, attributes) if is_typeset and not is_prose else None
    text = "".join(map(_as_tex, node.iter(include_text=True))).strip()
    display = tag in ("div", "pre") or markup.DISPLAY_CLASS.search(label) is not None
    if _is_delimited(text):
        return formula(text, tag == "div" and text[:2] != r"\(")
    if "asciimath" in label:
        return formula(text.strip("`"), display)
    if _DELIMITER.search(text) and not text.startswith("\\begin"):
        return None
    if _NOTATION.search(text) and ("\\" in text or not _SENTENCE.search(text)):
        return formula(text, display or text.startswith("\\begin"))
    return None


def _as_tex(node: LexborNode) -> str:
    if node.tag in ("sub", "sup"):
        return f"{'^' if node.tag == 'sup' else '_'}{{{symbols_to_latex(node.text())}}}"
    return "\n" if node.tag == "br" else "" if node.is_comment_node else node.text()


def _is_delimited(text: str) -> bool:
    return any(
        text.startswith(opening)
        and text.endswith(closing)
        and (inside := text[len(opening) : -len(closing)])
        and closing not in inside.replace("\\$", "")
        for opening, closing, _ in _WRAPPERS
    )


def _is_balanced(tex: str) -> bool:
    depth = 0
    for brace in re.findall(r"\\.|[{}]", tex):
        depth += (brace == "{") - (brace == "}")
        if depth < 0:
            return False
    return True


def _math_box(image: LexborNode) -> str | None:
    """The tag of an element of class `math` that holds the image, as Sphinx writes it."""
    node = image.parent
    if node is not None and node.tag == "p":
        node = node.parent
    if node is not None and "math" in (node.attributes.get("class") or "").split():
        return node.tag
    return None


def _has_script_beside(node: LexborNode) -> bool:
    """MathJax 2 writes a preview and a rendering, and then the source."""
    if "jax" not in (node.attrs.get("class") or "").lower().replace("mjx", "jax"):
        return False
    after: LexborNode | None = node
    for _ in range(4):
        after = after and after.next
        if after is None or (after.is_text_node and not after.is_empty_text_node):
            return False
        if after.tag == "script":
            return (after.attrs.get("type") or "").startswith("math/")
    return False


def _from_mathml_source(source: str) -> str | None:
    math = LexborHTMLParser(source[:_MAX_MATHML]).css_first("math")
    return None if math is None else from_element(math, "math", math.attributes)
