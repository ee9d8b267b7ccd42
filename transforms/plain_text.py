"""Input that is text already: cleaning it, and finding its code and math."""

import re
from collections.abc import Iterator

from transforms.text.content import Content, Span

CAME_AS_TEXT = "came_as_text"
"""The note on a document whose text no extractor of ours has chosen."""

_LINE_END = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")

_FENCE = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,}(?=[^~]*$))")
_INDENTED = re.compile(r"(?: {4}|\t)\s*\S")
_CODE_MARK = re.compile(r"[;{}\])]$|\w[(\[]| [-+*/|&:]?= |^\s*(?:#|//|return\b|import\b)")

# No alternative can run past the next opening mark of its own kind, which keeps the search linear.
_MATH = re.compile(
    r"""
      \$\$ [^$]{1,4000}+ \$\$
    | \\\[ (?:[^\\]|\\[^\[\]]){1,4000}+ \\\]
    | \\\( (?:[^\\]|\\[^()]){1,1000}+ \\\)
    | \\begin\{ (?P<name>(?:equation|align|gather|multline|eqnarray)\*?) \}
      (?:[^\\]|\\(?!end\{(?P=name)\}|begin\{(?:equation|align|gather|multline|eqnarray))){1,8000}+
      \\end\{(?P=name)\}
    | \$ (?<![\w\\$]\$) (?=\S) [^$\n]{1,400}+ (?<=\S) \$ (?![\d$])
    """,
    re.VERBOSE,
)


def clean(text: str) -> str:
    """The text with bare newlines, and without control characters or lone surrogates."""
    return text if text.isprintable() else _NOT_TEXT.sub("", _LINE_END.sub("\n", text))


def plain_content(text: str) -> Content:
    text = clean(text).strip("\n").rstrip()
    spans: list[Span] = []
    position = 0
    for code in [*_code_spans(text), Span(len(text), len(text), "code")]:
        spans += (Span(*m.span(), "math") for m in _MATH.finditer(text, position, code.start))
        spans.append(code)
        position = code.end
    return Content(text, tuple(spans[:-1]))


def code_content(text: str) -> Content:
    """White space at the end stays, since in a diff it may be a line."""
    text = clean(text)
    return Content(text, (Span(0, len(text), "code"),)) if text.strip() else Content("")


def _code_spans(text: str) -> Iterator[Span]:
    """Fenced blocks, and runs of indented lines of which some look like code."""
    fence = ""
    start = end = position = -1  # of the open block; a line starts one past `position`
    is_code = False
    for line in text.split("\n"):
        line_start, position = position + 1, position + 1 + len(line)
        if fence:
            end = position
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                yield Span(start, end, "code")
                fence, start, is_code = "", -1, False
            continue
        opening = _FENCE.match(line)
        if not opening and _INDENTED.match(line):
            start, end = line_start if start < 0 else start, position
            is_code = is_code or _CODE_MARK.search(line.rstrip()) is not None
        elif line.strip():
            if is_code:
                yield Span(start, end, "code")
            start, is_code = -1, False
            if opening:
                fence, start, end, is_code = opening[1], line_start, position, True
    if is_code:
        yield Span(start, end, "code")
