"""A corpus as input: the shards that its manifest lists, with all that is known of their rows."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from pipeline.inputs.tabular import TYPES, Column, Columns
from pipeline.output.tables import DATA, arrow_type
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


def with_their_columns(
    read: Columns, files: Sequence[InputFile], declared: Mapping[str, pa.DataType]
) -> Columns:
    """Columns that were added to a corpus stay typed, unless another or the recipe differs."""
    one_each = {file.about["corpus"]: file.path for file in files if file.format == "shard"}
    kinds: dict[str, set[pa.DataType]] = {}
    for path in one_each.values():
        with storage.open_read(path) as file:
            try:
                schema = pq.read_schema(file)
            except pa.ArrowException as error:
                raise UserError(f"{path} is damaged: {error}") from None
        for field in schema:
            if field.name not in _OWN_COLUMNS and field.name.lower() not in read.drop:
                kinds.setdefault(field.name, set()).add(field.type)
    found = {
        name: Column(type=type_name)
        for name, own in sorted(kinds.items())
        for type_name, kind in TYPES.items()
        if all(arrow_type(kind) == other for other in (*own, declared.get(name, next(iter(own)))))
    }
    return read.model_copy(update={"typed": found | read.typed})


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
