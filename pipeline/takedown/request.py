"""From what a user typed to the rows of a corpus that it names."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlmill import storage
from crawlmill.errors import UserError
from crawlmill.rows import text_lines
from pipeline.output.manifest import Manifest
from pipeline.output.tables import parquet_file
from pipeline.takedown.near import Near
from pipeline.takedown.record import Place, Record, page_of
from transforms.lists.domain_lists import parse_entry
from transforms.personal.redact import redact_name, untagged

Entry = tuple[str, str]
"""A kind, and a value as the record spells it."""
COLUMNS = ("id", "url", "language", "source", "offset", "duplicate_of")


class Pattern(NamedTuple):
    typed: str
    entries: set[Entry]
    """All that it may mean."""


class Match(NamedTuple):
    file: str
    """Below the corpus's folder."""
    number: int
    row: dict[str, Any]
    kind: str

    @property
    def place(self) -> Place:
        return self.row["id"], self.row["offset"]


class Found(NamedTuple):
    record: Record
    matches: list[Match]
    counts: dict[str, int]
    """The rows that each pattern matches."""


def patterns(
    domains: Sequence[str], urls: Sequence[str], ids: Sequence[str], listing: str | None
) -> list[Pattern]:
    found = [Pattern(text, _as_url(text)) for text in urls]
    found += (Pattern(text, _as_id(text)) for text in ids)
    for text in domains:
        if not (entries := _as_domain(text)):
            raise UserError(f"{text!r} is not a domain such as example.com")
        found.append(Pattern(text, entries))
    for text in _lines(storage.absolute(listing)) if listing else ():
        is_page = "/" in text
        found.append(Pattern(text, _as_id(text) | (_as_url if is_page else _as_domain)(text)))
    if not found:
        raise UserError("name what to take down, with --domain, --url, --id or --list")
    return found


def find(out: str, manifest: Manifest, wanted: Sequence[Pattern]) -> Found:
    """The rows of `data` and of the ledger that the patterns name, and then their copies."""
    meant = {entry for pattern in wanted for entry in pattern.entries}
    guess, hits, matches = _of_sites(meant), Counter[Entry](), []
    near = Near(guess, (value for kind, value in meant if kind == "id"))
    for file, number, row in _rows(out, [*manifest["shards"], *manifest["ledger"]], near):
        entries = list(guess.matches(row["id"], row["url"], row["offset"]))
        own = {("id", row["id"]), ("id", untagged(row["id"]))}
        if entries := entries + sorted(own & meant):
            hits.update(entries)
            matches.append(Match(file, number, row, entries[0][0]))
    counts = {pattern.typed: sum(hits[entry] for entry in pattern.entries) for pattern in wanted}
    if unmatched := [typed for typed, count in counts.items() if not count]:
        more = f" and {len(unmatched) - 1:,} more" * (len(unmatched) > 1)
        raise UserError(f"nothing in {out} matches {unmatched[0]}{more}; nothing was taken down")

    ids, places = pa.array({m.row["id"] for m in matches}), {match.place for match in matches}
    copied = _rows(out, manifest["ledger"], lambda rows: pc.is_in(rows["duplicate_of"], ids))
    copies = [
        Match(file, number, row, "copy")
        for file, number, row in copied
        if (row["id"], row["offset"]) not in places
    ]
    named = frozenset((m.row["id"], m.row["url"] or "") for m in matches if m.kind == "id")
    record = Record.merged(
        _of_sites(set(hits)), Record(ids=named, copies=frozenset(copy.place for copy in copies))
    )
    return Found(record, matches + copies, counts)


def _as_domain(text: str) -> set[Entry]:
    entry = parse_entry(text.strip().lower())
    return {("domain", entry)} if entry and "/" not in entry else set()


def _as_url(text: str) -> set[Entry]:
    """The corpus may hold it with its personal data replaced. All that differ only there match."""
    return {("url", page) for url in (text, redact_name(text)) if (page := page_of(url.strip()))}


def _as_id(text: str) -> set[Entry]:
    text = text.strip()
    return {("id", id) for id in (text, text.strip("<>"), redact_name(text))}


def _of_sites(entries: set[Entry]) -> Record:
    domains, urls = (frozenset(v for kind, v in entries if kind == k) for k in ("domain", "url"))
    return Record(domains=domains, urls=urls)


def _lines(path: str) -> list[str]:
    with text_lines(path) as lines:
        texts = (line.strip().strip("\"'") for line in lines)
        return [text for text in texts if text and not text.startswith("#")]


def _rows(
    out: str, entries: list[dict[str, Any]], choose: Callable[[pa.RecordBatch], pa.Array]
) -> Iterator[tuple[str, int, dict[str, Any]]]:
    for entry in entries:
        with parquet_file(f"{out}/{entry['path']}") as parquet:
            names = [name for name in COLUMNS if name in parquet.schema_arrow.names]
            first = 0
            for batch in parquet.iter_batches(columns=names):
                numbers = np.flatnonzero(choose(batch))
                for number, row in zip(numbers, batch.take(numbers).to_pylist(), strict=True):
                    yield entry["path"], first + int(number), row
                first += len(batch)
