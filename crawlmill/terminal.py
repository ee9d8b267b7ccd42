"""Terminal output. Text from crawls, models and file names is made printable on its way there."""

import sys
import unicodedata
from collections.abc import Iterable, Sequence


def printable(line: str) -> str:
    """The line with whatever could move the cursor or reorder the text spelled as an escape."""
    return "".join(c if c.isprintable() or _is_harmless(c) else ascii(c)[1:-1] for c in line)


def _is_harmless(character: str) -> bool:
    """Spaces, and the joiners that Persian, Indic scripts and emoji are written with."""
    return character in "\t\u200c\u200d" or unicodedata.category(character) == "Zs"


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def say(message: str) -> None:
    """Reports progress on stderr."""
    print(printable_lines(message), file=sys.stderr, flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Aligns cells in columns: the first to the left, the others to the right."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip()
        for line in lines
    )
