"""Reading every input format as records. A reader never raises for bad data: it yields why."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from crawlmill import storage
from pipeline.inputs.archive import read_archive, read_wacz
from pipeline.inputs.corpus import read_shard
from pipeline.inputs.frames import ARC, WARC
from pipeline.inputs.jsonl import is_array, read_jsonl
from pipeline.inputs.parquet import read_parquet
from pipeline.inputs.record import Html, InputFile, Pdf, Record, Slice, size_limit, too_large
from pipeline.inputs.source.commits import read_commits
from pipeline.inputs.source.trees import read_source
from pipeline.inputs.stream import Stream
from pipeline.inputs.tabular import Columns

FORMATS_HELP = (
    ".warc, .arc, .wet, .jsonl, .json, .html and .pdf (each also .gz or .zst), .wacz and .parquet"
)
_NAME = re.compile(
    r"\.(?:(?:(?P<warc>warc|wet)|(?P<arc>arc)|(?P<jsonl>jsonl|ndjson|json)|(?P<html>x?html?)"
    r"|(?P<pdf>pdf))(?:\.(?:gz|zstd?))?|(?P<parquet>parquet)|(?P<wacz>wacz))$",
    re.IGNORECASE,
)


def format_of(path: str) -> str | None:
    """By its name. A `shard`, a `source` file and `commits` are known by their folder."""
    return match.lastgroup if (match := _NAME.search(path)) else None


def can_slice(file: InputFile) -> bool:
    """Whether a reader can start in the middle of the file."""
    name = file.path.lower()
    if name.endswith((".zst", ".zstd")) or file.format in ("html", "pdf", "source"):
        return False
    if file.format != "jsonl":
        return True
    with storage.open_read(file.path) as data:
        stream = Stream(data)
        return not (name.endswith(".gz") or stream.is_compressed or is_array(stream))


def read_records(
    file: InputFile, part: Slice, columns: Columns, max_bytes: int, read_ahead: bool = True
) -> Iterator[Record]:
    """A glance at a file needs no `read_ahead` to the checksum at its end."""
    if file.format == "commits":
        yield from read_commits(file, part, max_bytes)
        return
    with storage.open_read(file.path) as data:
        match file.format:
            case "warc" | "arc":
                stream = Stream(data, part.start, file.path, read_ahead)
                yield from read_archive(
                    stream, part, ARC if file.format == "arc" else WARC, max_bytes
                )
            case "wacz":
                yield from read_wacz(data, part, max_bytes)
            case "jsonl":
                stream = Stream(data, max(part.start - 1, 0), file.path, read_ahead)
                yield from read_jsonl(stream, part, columns, max_bytes)
            case "parquet":
                yield from read_parquet(data, part, columns.record, columns.drop)
            case "shard":
                yield from read_shard(file, data, part)
            case "source":
                yield read_source(file, data, max_bytes)
            case _:
                yield _read_page(file, Stream(data, 0, file.path), max_bytes)


def _read_page(file: InputFile, stream: Stream, max_bytes: int) -> Record:
    url = (
        f"file:///{quote(file.name, errors='replace')}"
        if storage.is_local(file.path)
        else file.path
    )
    stream.fill(4096)
    if stream.fill((limit := size_limit(stream.window, max_bytes)) + 1):
        return Record(0, too_large(f"at least {len(stream.window)}", limit), url=url)
    page = (Pdf if file.format == "pdf" else Html)(bytes(stream.window))
    return Record(0, stream.damage.removal() if stream.damage else page, url=url)
