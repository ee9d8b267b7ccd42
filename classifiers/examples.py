"""Labelled texts, read from files."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from crawlmill.errors import UserError
from crawlmill.rows import keys_of, read_rows, text_of

UNREADABLE_KEY = "unreadable"
"""In the output of `classifier label`: the judge's answer, where it gave no label."""


class Example(NamedTuple):
    text: str
    label: str


def read_examples(
    paths: Iterable[Path], label_column: str, spelling: Callable[[str], str] = str
) -> list[Example]:
    """`spelling` gives a label's one spelling, and raises `UserError` for what is no label."""
    examples = []
    for place, row in (item for path in paths for item in read_rows(path)):
        text, label = text_of(place, row), row.get(label_column.lower())
        if label is None and row.get(UNREADABLE_KEY) is not None:
            continue
        if label is None or not str(label).strip():
            raise UserError(f"{place}: no {label_column!r}; {keys_of(row)}")
        try:
            examples.append(Example(text, spelling(str(label).strip())))
        except UserError as error:
            raise UserError(f"{place}: {error}") from None
    if not examples:
        raise UserError("the files hold no examples")
    return examples


def read_set(paths: Iterable[Path], label: str) -> list[Example]:
    """Texts that all have one label."""
    examples = [Example(text_of(*item), label) for path in paths for item in read_rows(path)]
    if not examples:
        raise UserError(f"{', '.join(map(str, paths))}: no examples")
    return examples
