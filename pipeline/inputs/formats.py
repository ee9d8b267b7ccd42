"""Reading every input format as records. A reader never raises for bad data: it yields why."""

import re
from collections.abc import Iterator
from typing import Literal, cast

from crawlmill import storage
from pipeline.inputs.archive import read_archive
from pipeline.inputs.frames import ARC, WARC
from pipeline.inputs.record import Html, Record, Slice, too_large
from pipeline.inputs.stream import Stream
from pipeline.inputs.tabular import Columns, read_jsonl, read_parquet

Format = Literal["warc", "arc", "jsonl", "parquet", "html"]

FORMATS_HELP = ".warc, .arc, .wet, .jsonl and .html (each also .gz or .zst), and .parquet"
_NAME = re.compile(
    r"\.(?:(?:(?P<warc>warc|wet)|(?P<arc>arc)|(?P<jsonl>jsonl|ndjson|json)|(?P<html>x?html?))"
    r"(?:\.(?:gz|zstd?))?|(?P<parquet>parquet))$",
    re.IGNORECASE,
)


def format_of(path: str) -> Format | None:
    return cast(Format, match.lastgroup) if (match := _NAME.search(path)) else None


def can_slice(path: str) -> bool:
    """Whether a reader can start in the middle of the file."""
    kind, name = format_of(path), path.lower()
    if kind == "jsonl":
        with storage.open_read(path) as file:
            return not name.endswith((".gz", ".zst", ".zstd")) and not Stream(file).is_compressed
    return kind != "html" and not name.endswith((".zst", ".zstd"))


def read_records(path: str, part: Slice, columns: Columns, max_bytes: int) -> Iterator[Record]:
    with storage.open_read(path) as file:
        match format_of(path):
            case "warc":
                yield from read_archive(Stream(file, part.start, path), part, WARC, max_bytes)
            case "arc":
                yield from read_archive(Stream(file, part.start, path), part, ARC, max_bytes)
            case "jsonl":
                stream = Stream(file, max(part.start - 1, 0), path)
                yield from read_jsonl(stream, part, columns, max_bytes)
            case "parquet":
                yield from read_parquet(file, part, columns)
            case _:
                yield _read_page(Stream(file, 0, path), storage.as_url(path), max_bytes)


def _read_page(stream: Stream, url: str, max_bytes: int) -> Record:
    if stream.fill(max_bytes + 1):
        return Record(0, too_large(f"at least {len(stream.window)}", max_bytes), url=url)
    page = stream.damage.removal() if stream.damage else Html(bytes(stream.window))
    return Record(0, page, url=url)
