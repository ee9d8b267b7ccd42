"""Showing crawled text and file names in a terminal."""


def printable(line: str) -> str:
    """The line with whatever could move the cursor or reorder the text spelled as an escape."""
    return "".join(c if c.isprintable() or c in "\t\xa0\u3000" else ascii(c)[1:-1] for c in line)
