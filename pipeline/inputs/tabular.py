"""JSON Lines and Parquet files."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import Field

from crawlmill.storage import is_failed_access
from pipeline.inputs.record import Html, Record, Slice, too_large
from pipeline.inputs.stream import Stream
from transforms.stage import Removal, Settings

JSON_BYTES_PER_BYTE = 6
"""An escape such as `\\u003c` is this much longer than the text that it stands for."""
_NEWLINE = re.compile(b"\n")


class Columns(Settings):
    """Where JSON Lines and Parquet input keeps each field. `a.b` names a nested one."""

    text: str = Field("text", description="The column of plain text.")
    html: str = Field("html", description="The column of HTML, read where there is no text.")
    url: str = Field("url", description="The column of URLs, which is optional.")
    date: str = Field("date", description="The column of capture dates, which is optional.")
    id: str = Field("id", description="The column of ids, which is optional.")

    def record(self, offset: int, row: dict[str, Any]) -> Record:
        text, html = _field(row, self.text), _field(row, self.html)
        payload: Html | str | Removal
        if isinstance(html, str | bytes) and not text:
            payload = Html(html)
        elif isinstance(text, str | bytes):
            payload = text if isinstance(text, str) else text.decode(errors="replace")
        else:
            names = ", ".join(map(str, row))
            payload = Removal(
                "no_text_column", f"no {self.text!r} or {self.html!r} text in: {names}"
            )
        id_, url = (_string(_field(row, name)) for name in (self.id, self.url))
        return Record(offset, payload, id_, url, _field(row, self.date))


def _key(keys: Iterable[str], name: str) -> str | None:
    """The key that a name stands for; letter case matters only if two keys differ in it alone."""
    found = [key for key in keys if key.strip().lower() == name.lower()]
    return name if name in found else next(iter(found), None)


def _field(row: Any, name: str) -> Any:
    if not isinstance(row, dict):
        return None
    if key := name if name in row else _key(row, name):
        return row[key]
    outer, _, inner = name.partition(".")
    return _field(_field(row, outer), inner) if inner else None


def _string(value: object) -> str | None:
    return None if value is None else str(value).strip() or None


def _lines(stream: Stream, part: Slice, limit: int) -> Iterator[tuple[int, bytes | Removal]]:
    """A compressed file is one slice; a line's offset counts decompressed bytes."""
    if part.start and stream.skip_to(_NEWLINE):
        stream.drop(1)
    is_reported = False  # the damage goes on, and has its row
    while (offset := stream.position) < part.end or stream.is_compressed:
        searched = 0
        while (end := stream.window.find(b"\n", searched)) < 0:
            searched = len(stream.window)
            if searched > limit or not stream.fill(searched + 1):
                break
        if end < 0 and searched > limit:
            yield offset, too_large(f"at least {searched}", limit)
            stream.skip_to(_NEWLINE)
        elif end < 0 and (damage := stream.resume()):
            if not is_reported:
                yield offset, damage.removal()
            is_reported = True
            stream.drop(searched)
        elif stream.window:
            size = end + 1 or searched
            yield offset, bytes(stream.window[:size])
            is_reported = False
            stream.drop(size)
        else:
            return


def read_jsonl(stream: Stream, part: Slice, columns: Columns, max_bytes: int) -> Iterator[Record]:
    """The stream starts one byte before the slice, which shows whether a line starts with it."""
    for offset, line in _lines(stream, part, JSON_BYTES_PER_BYTE * max_bytes):
        if isinstance(line, Removal):
            yield Record(offset, line)
        elif line := line.removeprefix(codecs.BOM_UTF8).strip():
            try:
                row = json.loads(line.decode(), strict=False)
                if not isinstance(row, dict):
                    raise ValueError("the line is not one JSON object")
            except (ValueError, RecursionError) as error:
                reason = "not_utf8" if isinstance(error, UnicodeError) else "bad_json"
                yield Record(offset, Removal(reason, str(error)))
            else:
                yield columns.record(offset, row)


def read_parquet(file: IO[bytes], part: Slice, columns: Columns) -> Iterator[Record]:
    """A slice is its share of the rows, and a record's offset is its row number."""
    try:
        parquet = pq.ParquetFile(file, page_checksum_verification=True)
    except (pa.ArrowException, OSError) as error:
        if is_failed_access(error):
            raise
        if part.start == 0:
            yield Record(0, Removal("damaged", str(error)))
        return
    names = parquet.schema_arrow.names
    wanted = {_key(names, n) for name in dict(columns).values() for n in (name, name.split(".")[0])}
    unread = dict.fromkeys(names)  # so that a message can list them
    first, last = (parquet.metadata.num_rows * edge // part.size for edge in part[:2])
    end = 0
    for group in range(parquet.num_row_groups):
        at, end = end, end + parquet.metadata.row_group(group).num_rows
        if end <= first or at >= last:
            continue
        try:
            for batch in parquet.iter_batches(256, [group], [n for n in names if n in wanted]):
                skipped = min(max(first - at, 0), len(batch))
                rows = _python_rows(batch.slice(skipped, max(last - at - skipped, 0)))
                for number, row in enumerate(rows, start=at + skipped):
                    yield columns.record(number, unread | row)
                if (at := at + len(batch)) >= last:
                    break
        except (pa.ArrowException, OSError) as error:
            if is_failed_access(error):
                raise
            for number in range(max(at, first), min(end, last)):
                yield Record(number, Removal("damaged", f"row group {group}: {error}"))


def _python_rows(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    """Timestamps come as text, since Python's hold no nanoseconds."""
    for index, field in enumerate(batch.schema):
        if pa.types.is_timestamp(field.type):
            plain = batch[index].cast(pa.timestamp("us"), safe=False).cast(pa.string())
            batch = batch.set_column(index, field.name, plain)
    return batch.to_pylist()
