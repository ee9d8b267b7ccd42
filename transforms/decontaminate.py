"""Documents that hold items of evaluation sets."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from classifiers.files import local_path
from crawlmill.errors import UserError
from crawlmill.rows import ending, keys_of, read_rows, table_files, text_lines
from transforms.document import Document
from transforms.fields import FileNames, Names
from transforms.stage import Filter, Removal
from transforms.text.hashing import Hashes
from transforms.text.ngrams import ngram_hashes
from transforms.text.words import DIGIT, Words, split_words

_PROMPT_LABEL = re.compile(r"^(?:question|answer|goal|context|passage|problem|q|a) ?:", re.I | re.M)
_TABLE_MASK = np.uint64(2**24 - 1)


class Items:
    """The n-grams of evaluation items, each with the place of an item that has it."""

    def __init__(self, files: list[Path], fields: tuple[str, ...], longest: int, shortest: int):
        self._shortest = shortest
        self._places: list[str] = []
        self._may_start = np.zeros(int(_TABLE_MASK) + 1, bool)
        parts: dict[int, list[tuple[Hashes, int]]] = defaultdict(list)
        for path in files:
            indexed = 0
            for place, texts in _items(path, fields):
                for words in (split_words(_PROMPT_LABEL.sub("", text)) for text in texts):
                    if words.count() >= shortest:
                        n = min(round(longest * words.entries_per_word()), len(words))
                        parts[n].append((_telling_ngrams(words, n), len(self._places)))
                        self._may_start[ngram_hashes(words.hashes, shortest) & _TABLE_MASK] = True
                        indexed += 1
                self._places.append(place.replace(str(path), path.name, 1))
            if not indexed:
                raise UserError(f"{path} has no item of {shortest} words or more")
        self._ngrams = {}
        for n, entries in sorted(parts.items()):
            hashes, firsts = np.unique(np.concatenate([h for h, _ in entries]), return_index=True)
            owners = np.repeat([item for _, item in entries], [len(h) for h, _ in entries])
            if len(hashes):
                self._ngrams[n] = hashes, owners[firsts]

    def first_in(self, words: Words) -> str | None:
        starts = np.flatnonzero(
            self._may_start[ngram_hashes(words.hashes, self._shortest) & _TABLE_MASK]
        )
        for n, (known, owners) in self._ngrams.items() if len(starts) else ():
            hashes = ngram_hashes(words.hashes, n)[starts[starts + n <= len(words)]]
            places = np.minimum(known.searchsorted(hashes), len(known) - 1)
            if len(found := places[known[places] == hashes]):
                return self._places[owners[found[0]]]
        return None


def _telling_ngrams(words: Words, n: int) -> Hashes:
    """Runs of figures, such as `1, 2, 3, ...`, are everywhere and prove nothing."""
    figures = np.convolve(words.kinds == DIGIT, np.ones(n, np.intp), "valid")
    return ngram_hashes(words.hashes, n)[2 * figures <= n]


def _items(path: Path, fields: tuple[str, ...]) -> Iterator[tuple[str, list[str]]]:
    """Each item's texts: every string, and the first one followed by each of the others."""
    if ending(path) in (".txt", ""):
        with text_lines(path) as lines:
            yield from ((f"{path}, line {n}", [line]) for n, line in enumerate(lines, start=1))
        return
    for place, row in read_rows(path):
        if fields and not any(field in row for field in fields):
            raise UserError(f"{place}: no {' or '.join(map(repr, fields))}; {keys_of(row)}")
        texts = list(_strings([row.get(field) for field in fields] if fields else row))
        yield place, texts + [f"{texts[0]}\n{text}" for text in texts[1:]]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value.encode(errors="replace").decode()
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class Decontaminate(Filter):
    """Removes documents that share a long run of words with an evaluation set."""

    sets: FileNames = Field(
        (), description="JSON Lines, JSON, CSV or Parquet files, or text with an item a line."
    )
    fields: Names = Field((), description="The fields of an item to look for; by default all.")
    ngram_words: int = Field(13, ge=4, le=64, description="Words in a run that proves a match.")
    min_words: int = Field(
        8, ge=4, le=64, description="A shorter text is matched whole, down to this many words."
    )

    def _files(self) -> list[Path]:
        return [file for name in self.sets for file in table_files(local_path(name))]

    def model_files(self) -> list[Path]:
        if self.sets:
            _index(self)
        return self._files()

    def check(self, document: Document) -> Removal | None:
        place = _index(self).first_in(document.body.words) if self.sets else None
        return Removal("contaminated", place) if place else None


@cache
def _index(stage: Decontaminate) -> Items:
    shortest = min(stage.min_words, stage.ngram_words)
    return Items(stage._files(), stage.fields, stage.ngram_words, shortest)
