"""Reading the training data, and deciding what stays out of training."""

import json
import lzma
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList

OWN = Path(__file__).with_name("data")
TEST_ONE_IN = 5

Row = dict[str, Any]


def rows(path: Path) -> Iterator[Row]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def held_out(key: str, one_in: int) -> bool:
    return zlib.crc32(key.encode()) % one_in == 0


def host_of(row: Row) -> str:
    return urlsplit(row.get("url") or "").hostname or ""


def origin(row: Row) -> str:
    """The row's site, or for want of a URL its first words, which near-copies share."""
    host = host_of(row)
    return (_suffixes().privatesuffix(host) or host) if host else row["text"][:80]


def is_test(row: Row) -> bool:
    return held_out(origin(row), TEST_ONE_IN)


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()


def sections(name: str) -> dict[str, list[str]]:
    """The lines of one of our own files, by the `[heading]` above them."""
    found: dict[str, list[str]] = defaultdict(list)
    heading = ""
    for line in (OWN / name).read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            heading = line.strip("[]")
        elif line and not line.startswith("#"):
            found[heading].append(line)
    return found


def written_pages(held_out: bool) -> Iterator[tuple[str, str, list[str]]]:
    """Our own texts, by their kind and language."""
    for path in sorted(OWN.glob("pages/*.txt")):
        for language, lines in sections(f"pages/{path.name}").items():
            texts = (line.replace(" ¶ ", "\n") for line in lines)
            yield path.stem, language, [x for x in texts if is_test({"text": x}) == held_out]


@cache
def marks(source: str) -> dict[int, set[str]]:
    """Our labels of a set's rows."""
    found: dict[int, set[str]] = defaultdict(set)
    for heading, lines in sections("labels.txt").items():
        name, label = heading.split()
        for item in " ".join(lines).split() if name == source else ():
            first, _, last = item.partition("-")
            for number in range(int(first), int(last or first) + 1):
                found[number].add(label)
    return found


def with_verdicts(data: Path, source: str) -> Iterator[tuple[Row, Row]]:
    """Each row of a set, and the verdict on it, which is empty where there is none."""
    for number, row in enumerate(rows(data / f"{source}.jsonl.xz")):
        yield row, _verdicts().get((source, number), {})


@cache
def _verdicts() -> dict[tuple[str, int], Row]:
    """A language model's, by set and row. data/verdicts.md says what it was asked."""
    return {(each["set"], each["row"]): each for each in rows(OWN / "verdicts.jsonl.xz")}
