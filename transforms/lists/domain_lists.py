"""Lists of domains and URLs: UT1's archives and folders, hosts files, and one domain a line.

A list is turned into sorted hashes once for each machine. Its workers share that file in memory,
at 8 bytes an entry.
"""

import hashlib
import io
import logging
import re
import tarfile
from array import array
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path, PurePosixPath

import numpy as np
import xxhash

from classifiers.files import cache_folder, local_path
from crawlmill.atomic import made_once
from crawlmill.errors import UserError
from crawlmill.rows import text_lines
from transforms.lists.sites import host_and_path
from transforms.text.hashing import Hashes

TYPED_LINES = 1000
MAX_UNREADABLE_SHARE = 0.1
"""Of a longer list: that is a published one, and those have a few broken lines."""
_FORMAT = "2"
_UT1_FILES = ("domains", "urls")
_ARCHIVE = re.compile(r"\.(tar(\.\w+)?|tgz)$", re.IGNORECASE)
_HOST = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)+")
_COMMENT = re.compile(r"(?:^|\s)#.*|^\s*(?:!|;[ ;]|//|\[[^.]*\]$|\[adblock|sep=).*")
_SEPARATOR = re.compile(r"[\s,;]+|(?<!\S)\|(?!\S)")
_BULLET = re.compile(r"\W+|\W?\d+\W?")
_NUMBER = re.compile(r"\d+(?:\.\d+){0,2}\.?")
_LINK = re.compile(r"\[[^\]]*\]\((http[^)]*)\)")
_LIKE_DOMAIN = re.compile(r"\w\.[a-z]{2}")
_TOTAL = re.compile(r"\W*(?:grand )?total\b")
_HOSTS_ADDRESS = re.compile(r"[\d.]+|[0-9a-f]*:[0-9a-f:]*(?:%\w+)?")


def entry_hash(entry: str) -> int:
    return xxhash.xxh3_64_intdigest(entry.encode(errors="replace"))


def parse_entry(text: str) -> str | None:
    """`host` or `host/path`, from a domain or URL as people write it; None if it is neither."""
    text = text.replace("[.]", ".").strip("\"'`<>[]()•").removeprefix("||").partition("^")[0]
    is_suffix = text.startswith((".", "*."))
    host, path = host_and_path(text.lstrip("*.-"))
    if not _HOST.fullmatch(f"a.{host}" if is_suffix else host):
        return None
    return (host.removeprefix("www.") if host.count(".") > 1 else host) + path


def _line_entries(line: str) -> list[str | None]:
    """The domains of a line, or else one None if it says anything."""
    line = _LINK.sub(r"\1", line)
    fields = [field for field in _SEPARATOR.split(_COMMENT.sub("", line)) if field.strip("\"'")]
    if len(fields) > 1 and _HOSTS_ADDRESS.fullmatch(fields[0]):
        return [entry for entry in map(parse_entry, fields[1:]) if entry]  # not `localhost`
    entries = [None if _NUMBER.fullmatch(field) else parse_entry(field) for field in fields]
    # A bullet or a rank may stand before them. What follows them is a remark.
    starts = (number for number, field in enumerate(fields) if not _BULLET.fullmatch(field))
    listed: list[str | None] = list(takewhile(bool, entries[next(starts, len(fields)) :]))
    if not listed and re.search(r"[,;\t]", line):  # a table whose first column is another
        listed = [next(filter(None, entries), None)] * any(entries)
    return listed or [None] * any(map(str.isalnum, "".join(fields)))


def _hashes(lines: Iterable[str], name: str) -> Iterator[int]:
    """A heading and a total are no entries. No other line is lost without a word."""
    number, unreadable, first, has_begun = 0, 0, "", False
    for number, line in enumerate(lines, start=1):
        line = line.strip().lower()
        is_plain = _HOST.fullmatch(line) and not line.startswith("www.")
        for entry in [line] if is_plain else _line_entries(line):
            if entry:
                has_begun = True
                yield entry_hash(entry)
            elif (
                _LIKE_DOMAIN.search(line)
                or line[0] == "<"
                or (has_begun and not _TOTAL.match(line))
            ):
                unreadable, first = unreadable + 1, first or f"line {number} is {line[:60]!r}"
    if unreadable > MAX_UNREADABLE_SHARE * number * (number > TYPED_LINES):
        raise UserError(f"{name} is not a list of domains: {first}")
    if unreadable:
        logging.getLogger(__name__).warning(f"{name}: {unreadable:,} lines skipped; {first}")


def _chosen(files: list[str], categories: tuple[str, ...], name: object) -> list[str]:
    """UT1 has a folder for each category, and some are harmless. One alone is always meant."""
    by_file = {file: PurePosixPath(file).parent.name.lower() for file in files}
    found = sorted(set(by_file.values()))
    chosen = [file for file in files if len(found) == 1 or by_file[file] in categories]
    if not chosen:
        raise UserError(
            f"{name} has no `domains` file of the categories {', '.join(categories)}"
            + f"; it has {', '.join(found)}" * bool(found)
        )
    return chosen


def source_files(name: str, categories: tuple[str, ...]) -> list[Path]:
    path = local_path(name)
    if path.is_file():
        return [path]
    files = [*path.glob("*"), *path.glob("*/*"), *path.glob("*/*/*")]
    lists = sorted(str(f) for f in files if f.is_file() and f.stem.lower() in _UT1_FILES)
    chosen = _chosen(lists, categories, name)
    return sorted({Path(file).resolve() for file in chosen})  # some categories are links


def _read(path: Path, categories: tuple[str, ...]) -> Iterator[int]:
    if not _ARCHIVE.search(path.name):
        with text_lines(path) as lines:
            yield from _hashes(lines, str(path))
        return
    try:
        with tarfile.open(path) as archive:
            names = [name for name in archive.getnames() if PurePosixPath(name).name in _UT1_FILES]
            for name in _chosen(names, categories, path):
                if member := archive.extractfile(name):
                    lines = io.TextIOWrapper(member, "utf-8-sig", errors="replace")
                    yield from _hashes(lines, f"{name} in {path}")
    except (tarfile.TarError, EOFError, OSError, KeyError) as error:
        raise UserError(f"cannot read {path}: {error}") from None


@cache
def load(name: str, categories: tuple[str, ...]) -> Hashes:
    """The sorted hashes of a list's entries."""
    files, digest = (
        source_files(name, categories),
        hashlib.sha256(f"{_FORMAT}{categories}".encode()),
    )
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    target = cache_folder() / "blocklists" / f"{digest.hexdigest()[:32]}.npy"
    with made_once(target) as draft:
        if draft:
            entries = array("Q", (entry for path in files for entry in _read(path, categories)))
            if not entries:
                raise UserError(f"{name} holds no domains")
            hashes = np.frombuffer(entries, np.uint64)
            hashes.sort()
            with draft.open("wb") as out:
                np.save(out, hashes)
    return np.asarray(np.load(target, mmap_mode="r"))
