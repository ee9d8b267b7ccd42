"""Plain text that knows where its code and math are."""

from typing import Literal, NamedTuple


class Span(NamedTuple):
    """`text[start:end]` is a block of code, or a formula with its dollar signs."""

    start: int
    end: int
    kind: Literal["code", "math"]


class Content(NamedTuple):
    """Text whose lines end in a bare newline, with spans that are sorted and never overlap."""

    text: str
    spans: tuple[Span, ...] = ()
