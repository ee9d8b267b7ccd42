"""Lists of words and phrases by language, and finding them in a text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from classifiers.files import local_path
from classifiers.languages import language_code
from crawlmill.errors import UserError
from crawlmill.rows import text_lines
from transforms.text.needles import phrase_starts
from transforms.text.words import DIGIT, Words, split_words

DATA = Path(__file__).with_name("data")
EVERY_LANGUAGE = "any"

_FORMS = re.compile(r"(.*)\{(.*)\}(.*)")


class Hits(NamedTuple):
    total: int
    different: int


class Phrases:
    """Matches whole words in any letter case, or any run of characters in unspaced scripts."""

    def __init__(self, entries: Iterable[str], ignored: Iterable[str] = ()) -> None:
        self._phrases = _hashed(entries) - _hashed(ignored)
        self._lengths = sorted({len(phrase) for phrase in self._phrases}, reverse=True)
        self._marks = bytearray(2**16)  # they pass over nearly every word without a step of Python
        for first, *rest in self._phrases:
            self._marks[(first + 3 * sum(rest[:1])) % 2**16] |= 2 if rest else 1

    def hits(self, words: Words) -> Hits:
        found = self._found(words)
        return Hits(len(found), len(set(found)))

    def cover(self, words: Words) -> bool:
        """Whether there are phrases of the list, and but for numbers nothing else."""
        words = words[words.kinds != DIGIT]
        return 0 < len(words) == sum(map(len, self._found(words)))

    def _found(self, words: Words) -> list[tuple[int, ...]]:
        hashes, found, end = words.hashes, [], 0
        for start in phrase_starts(hashes, self._marks):
            ahead = tuple(hashes[start : start + self._lengths[0]].tolist())
            phrase = next((ahead[:n] for n in self._lengths if ahead[:n] in self._phrases), None)
            if phrase and start >= end:
                found.append(phrase)
                end = start + len(phrase)
        return found


def _hashed(entries: Iterable[str]) -> set[tuple[int, ...]]:
    entries = list(entries)
    words = split_words("\n".join(entries))
    ends = np.searchsorted(words.starts, np.cumsum([len(entry) + 1 for entry in entries])).tolist()
    hashes = words.hashes.tolist()
    return {tuple(hashes[a:b]) for a, b in zip([0, *ends], ends, strict=False) if a < b}


@cache
def shipped_lists(name: str) -> dict[str, list[str]]:
    """A file of ours: `[language]`, then entries between commas. `a{b,c}` is `ab` and `ac`."""
    lists: dict[str, list[str]] = defaultdict(list)
    language = EVERY_LANGUAGE
    for line in _entries(DATA / f"{name}.txt"):
        if line.startswith("["):
            language = line.strip("[]")
            continue
        for entry in line.rstrip(",").split(", "):
            forms = _FORMS.fullmatch(entry)
            endings = forms[2].split(",") if forms else ()
            lists[language] += [f"{forms[1]}{e}{forms[3]}" for e in endings] if forms else [entry]
    return dict(lists)


def list_files(names: Iterable[str]) -> Iterator[tuple[str, Path]]:
    """Files of one entry a line, each with its language, as LDNOOBW names them: `en`, `de.txt`."""
    for name in names:
        path = local_path(name)
        if path.is_file():
            stem = Path(name if "://" not in name else path).name.partition(".")[0].lower()
            is_code = re.fullmatch("[a-z]{2}|fil|kab|tlh", stem)
            yield language_code(stem) if is_code else EVERY_LANGUAGE, path
            continue
        files = [
            (language_code(match[1]), file)
            for file in sorted(path.iterdir())
            if (match := re.fullmatch(r"([a-z]{2,3})(-[\w-]+)?(\.txt)?", file.name.lower()))
            and file.is_file()
        ]
        if not files:
            raise UserError(f"{name} holds no word list that is named for a language, such as `en`")
        yield from files


@cache
def named_lists(names: tuple[str, ...]) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = defaultdict(list)
    for language, path in list_files(names):
        if not (entries := list(_entries(path))):
            raise UserError(f"{path} holds no words")
        lists[language] += entries
    return dict(lists)


def _entries(path: Path) -> Iterator[str]:
    with text_lines(path) as lines:
        for line in lines:
            if entry := re.sub(r"(^|\s)#.*", "", line).strip():
                yield entry
