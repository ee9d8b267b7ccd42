"""The schemas of the Parquet files, and documents to and from rows."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, get_args, get_origin

import pyarrow as pa
import pyarrow.parquet as pq

from crawlmill import storage
from crawlmill.errors import UserError
from transforms.document import Document, Text
from transforms.plain_text import clean
from transforms.stage import Removal
from transforms.text.content import Content, Span

MAX_DETAIL_CHARS = 300
SHARD_LEVEL = 3
"""Zstandard's, for the files that are kept."""
LONG_COLUMNS = ("text", "value", "metadata")
"""Statistics and dictionaries of long or distinct values cost much and give nothing."""
SOUGHT = ["ref", "offset"]
"""The columns by which row groups of the work folder are picked."""

SPAN = pa.struct([("start", pa.int32()), ("end", pa.int32()), ("kind", pa.string())])
DATA = pa.schema(
    {
        "id": pa.string(),
        "url": pa.string(),
        "date": pa.timestamp("us", "UTC"),
        "text": pa.string(),
        "language": pa.string(),
        "language_score": pa.float32(),
        "cluster_size": pa.int64(),
        "quality_score": pa.float32(),
        "junk_score": pa.float32(),
        "domain": pa.string(),
        "topic": pa.string(),
        "format": pa.string(),
        "license": pa.string(),
        "metadata": pa.string(),
        "spans": pa.list_(SPAN),
        "source": pa.string(),
        "offset": pa.int64(),
    }
)
REMOVED = pa.schema(
    {
        "id": pa.string(),
        "url": pa.string(),
        "stage": pa.string(),
        "reason": pa.string(),
        "detail": pa.string(),
        "duplicate_of": pa.string(),
        "language": pa.string(),
        "source": pa.string(),
        "offset": pa.int64(),
    }
)
TRACE = pa.schema(
    {
        "id": pa.string(),
        "offset": pa.int64(),
        "stage": pa.string(),
        "rule": pa.string(),
        "value": pa.float64(),
        "minimum": pa.float64(),
        "maximum": pa.float64(),
        "line": pa.string(),
    }
)
"""A row for each measure, and for each line that was cut."""
ANNOTATIONS = ("removed_by", "removal_reason")
"""The columns in which a job that annotates says what would have removed a row."""

_NOTES = pa.field("notes", pa.map_(pa.string(), pa.float64()))
_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    datetime: pa.timestamp("us", "UTC"),
}


def arrow_type(kind: object) -> pa.DataType:
    """For an Arrow type, one of five Python types, or a list of one."""
    if get_origin(kind) is list:
        return pa.list_(arrow_type(get_args(kind)[0]))
    if isinstance(found := _TYPES.get(kind, kind), pa.DataType):  # type: ignore[call-overload]
        return found
    raise ValueError(f"{kind!r} is not str, int, float, bool, datetime, a list or an Arrow type")


def data_schema(columns: Mapping[str, pa.DataType]) -> pa.Schema:
    return pa.schema([*DATA, *columns.items()])


def part_schema(columns: Mapping[str, pa.DataType]) -> pa.Schema:
    return data_schema(columns).append(_NOTES)


def data_table(
    documents: Sequence[Document], schema: pa.Schema, unless_among: Container[Text] = ()
) -> pa.Table:
    """The text is null where its body is one of `unless_among`."""
    added = set(schema.names).difference(DATA.names, [_NOTES.name])
    for document in documents:
        if unknown := document.columns.keys() - added:
            raise UserError(
                f"a stage set the column {min(unknown)}, but `columns()` of none has it"
            )
    values: dict[str, list[Any]] = {
        "text": [None if d.body in unless_among else d.body.utf8 for d in documents],
        "spans": [d.body.spans for d in documents],
    }
    for name in schema.names:
        if name in added:
            values[name] = [d.columns.get(name) for d in documents]
        elif name not in values:
            values[name] = [getattr(d, name) for d in documents]
    return pa.table([_typed(values[field.name], field) for field in schema], schema)


def _typed(values: list[Any], field: pa.Field) -> pa.Array:
    try:
        return pa.array(values, field.type)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError) as error:
        raise UserError(
            f"a value for the column {field.name} is no {field.type}: {error}"
        ) from None


def as_documents(table: pa.Table) -> list[Document]:
    added = set(table.column_names).difference(DATA.names, [_NOTES.name])
    documents = []
    texts = table["text"].cast(pa.binary()).to_pylist()
    for row, utf8 in zip(table.drop_columns("text").to_pylist(), texts, strict=True):
        body = Text(Content(utf8.decode(), tuple(Span(**span) for span in row.pop("spans"))))
        body.utf8 = utf8
        row["columns"] = {name: row.pop(name) for name in added}
        documents.append(Document(body=body, notes=dict(row.pop("notes", ())), **row))
    return documents


def ledger_row(document: Document, stage: str, removal: Removal) -> dict[str, Any]:
    detail = None if removal.detail is None else clean(str(removal.detail)[:MAX_DETAIL_CHARS])
    own = {name: getattr(document, name) for name in ("id", "url", "language", "source", "offset")}
    return own | removal._asdict() | {"stage": stage, "detail": detail}


@contextmanager
def parquet_writer(
    path: str, schema: pa.Schema, level: int = 1, **options: Any
) -> Iterator[pq.ParquetWriter]:
    """The default level is for files of the work folder, which are read once or twice."""
    options |= {"use_dictionary": False, "write_statistics": SOUGHT, "write_page_checksum": True}
    if "text" in schema.names:
        options["write_batch_size"] = 64  # a page ends only after a batch, and should stay small
    if level == SHARD_LEVEL:
        hashes = [field.name for field in schema if field.type == pa.uint64()]
        short = [name for name in schema.names if name not in (*LONG_COLUMNS, *hashes)]
        options |= {"use_dictionary": short, "write_statistics": short}
    with (
        storage.create(path) as file,
        pq.ParquetWriter(
            file, schema, compression="zstd", compression_level=level, **options
        ) as out,
    ):
        yield out


def write_table(path: str, table: pa.Table, row_group_size: int | None = None) -> None:
    with parquet_writer(path, table.schema) as writer:
        writer.write_table(table, row_group_size)


@contextmanager
def parquet_file(path: str) -> Iterator[pq.ParquetFile]:
    with storage.open_read(path) as file:
        yield pq.ParquetFile(
            file, pre_buffer=not storage.is_local(path), page_checksum_verification=True
        )


def read_table(path: str, columns: list[str] | None = None) -> pa.Table:
    with parquet_file(path) as parquet:
        return parquet.read(columns, use_threads=False)
