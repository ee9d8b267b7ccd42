"""The schemas of the Parquet files, and documents to and from rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from crawlmill import storage
from transforms.document import Document, Text
from transforms.plain_text import clean
from transforms.stage import Removal
from transforms.text.content import Content, Span

FORMAT_VERSION = 1
MAX_DETAIL_CHARS = 300
LONG_COLUMNS = ("text", "signature", "lines", "digest", "url_high", "url_low", "value")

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
        "domain": pa.string(),
        "topic": pa.string(),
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
PART = DATA.append(pa.field("notes", pa.map_(pa.string(), pa.float64())))


def data_table(documents: Sequence[Document], schema: pa.Schema = DATA) -> pa.Table:
    columns = {n: [getattr(d, n) for d in documents] for n in schema.names if n != "spans"}
    columns["spans"] = [d.body.spans for d in documents]
    return pa.table(columns, schema)


def as_documents(table: pa.Table | pa.RecordBatch) -> list[Document]:
    documents = []
    for row in table.to_pylist():
        content = Content(row.pop("text"), tuple(Span(**span) for span in row.pop("spans")))
        documents.append(Document(body=Text(content), notes=dict(row.pop("notes", ())), **row))
    return documents


def ledger_row(document: Document, stage: str, removal: Removal) -> dict[str, Any]:
    detail = None if removal.detail is None else clean(str(removal.detail)[:MAX_DETAIL_CHARS])
    own = {name: getattr(document, name) for name in ("id", "url", "language", "source", "offset")}
    return own | removal._asdict() | {"stage": stage, "detail": detail}


@contextmanager
def parquet_writer(
    path: str, schema: pa.Schema, level: int = 1, **options: Any
) -> Iterator[pq.ParquetWriter]:
    """The default level suits files of the work folder, which are read once or twice."""
    # Statistics and dictionaries of long, distinct values cost much and give nothing.
    short = [name for name in schema.names if name not in LONG_COLUMNS]
    options |= {"use_dictionary": short, "write_statistics": short, "write_page_checksum": True}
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
        yield pq.ParquetFile(file, page_checksum_verification=True)


def read_table(path: str, columns: list[str] | None = None) -> pa.Table:
    with parquet_file(path) as parquet:
        return parquet.read(columns, use_threads=False)


def read_documents(path: str, batch_size: int = 128) -> Iterator[list[Document]]:
    with parquet_file(path) as parquet:
        yield from map(as_documents, parquet.iter_batches(batch_size, use_threads=False))
