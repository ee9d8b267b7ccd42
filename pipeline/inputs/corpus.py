"""A corpus as input: the shards that its manifest lists, with all that is known of their rows."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import IO, Any
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.parquet as pq

from crawlmill import storage
from crawlmill.errors import UserError
from pipeline.inputs.names import distinct
from pipeline.inputs.parquet import read_parquet
from pipeline.inputs.record import InputFile, Record, Slice
from pipeline.inputs.tabular import Column, Columns
from pipeline.output.tables import DATA
from transforms.text.content import Content, Span

MANIFEST = "manifest.json"
_OWN_FILE = re.compile(
    r"/(?:(?:removed|(?:data|keys)/[^/]+)/part-\d+\.parquet|manifest\.json|report\.html)$"
    r"|/work/[a-z]+-[0-9a-f]{20}/"
)
_OWN_COLUMNS = set(DATA.names)


def _manifest(folder: str) -> dict[str, Any] | None:
    from pipeline.output.manifest import read_manifest  # which imports the recipe, and so us

    return read_manifest(folder)


def corpora_among(paths: Iterable[str]) -> dict[str, list[str]]:
    """The folder of each corpus that some of the files belong to, and its shards."""
    folders = {path[: match.start()] for path in paths if (match := _OWN_FILE.search(path))}
    corpora = {}
    for folder in sorted(folders):
        if manifest := _manifest(folder):
            corpora[folder] = [f"{folder}/{shard['path']}" for shard in manifest["shards"]]
    return corpora


def refuse_unfinished(paths: Iterable[str]) -> None:
    for path in paths:
        if path.endswith("/work/job.json"):
            folder = path.removesuffix("/work/job.json")
            raise UserError(f"{folder} holds a job that has not finished; finish it, or move it")


def with_their_columns(read: Columns, files: Sequence[InputFile]) -> Columns:
    """Columns that stages added to a corpus stay typed, unless corpora differ on the type."""
    one_each = {file.about["corpus"]: file.path for file in files if file.format == "shard"}
    kinds: dict[str, set[str | None]] = {}
    for path in one_each.values():
        with storage.open_read(path) as file:
            try:
                schema = pq.read_schema(file)
            except pa.ArrowException as error:
                raise UserError(f"{path} is damaged: {error}") from None
        for field in schema:
            if field.name not in _OWN_COLUMNS and field.name.lower() not in read.drop:
                kinds.setdefault(field.name, set()).add(_type_name(field.type))
    found = {
        name: Column(type=kind)
        for name, (kind, *others) in sorted(kinds.items())
        if kind and not others
    }
    return read.model_copy(update={"typed": found | read.typed})


def _type_name(kind: pa.DataType) -> str | None:
    if pa.types.is_list(kind):
        item = _type_name(kind.value_type)
        return f"list[{item}]" if item in ("string", "int", "float") else None
    tests = {
        "string": pa.types.is_string,
        "int": pa.types.is_integer,
        "float": pa.types.is_floating,
        "bool": pa.types.is_boolean,
        "timestamp": pa.types.is_timestamp,
    }
    return next((name for name, test in tests.items() if test(kind)), None)


def read_shard(file: InputFile, data: IO[bytes], part: Slice) -> Iterator[Record]:
    return read_parquet(data, part, partial(_record, file))


def _record(file: InputFile, _: int, row: dict[str, Any]) -> Record:
    content = Content(row.pop("text"), tuple(Span(**span) for span in row.pop("spans")))
    record = Record(row.pop("offset"), content, row.pop("id"), row.pop("url"), row.pop("date"))
    record.fields = json.loads(row.pop("metadata", None) or "{}")
    record.known = {name: row.pop(name) for name in _OWN_COLUMNS & row.keys()}
    record.fields |= {name: value for name, value in row.items() if value is not None}
    if (path := record.known["source"]).startswith("/"):
        record.known["source"] = name = _public_names(file.about["corpus"], file.version)[path]
        if unquote(record.url or "") == f"file://{path}":
            record.url = f"file:///{quote(name)}"
    return record


@lru_cache(maxsize=8)
def _public_names(folder: str, _version: str) -> dict[str, str]:
    """A corpus of format 1 names its sources by their local paths."""
    paths = [file["path"] for file in (_manifest(folder) or {})["inputs"]]
    return dict(zip(paths, distinct(path.rpartition("/")[2] for path in paths), strict=True))
