"""Rows from the files that people keep texts in: JSON Lines, JSON, CSV and Parquet."""

import csv
import gzip
import io
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TypeVar

from pydantic import BaseModel, ValidationError

from crawlmill import storage
from crawlmill.errors import UserError

Row = dict[str, Any]
Record = TypeVar("Record", bound=BaseModel)

_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7": lzma.open}
_COMPRESSED = (".gz", ".xz")
_TABLES = (".jsonl", ".json", ".csv", ".tsv", ".parquet")
MAX_TITLE_LINES = 10
_HEADER = re.compile(r'(?:^|[,;\t])[ "]*text[ "]*(?:[,;\t]|$)', re.IGNORECASE)
_NUMBER = re.compile(r"[\s\d.,%+-]*")
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)


def ending(path: Path) -> str:
    """The ending that tells the format: `.jsonl` for `A.JSONL.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


@contextmanager
def text_lines(path: Path | str) -> Iterator[IO[str]]:
    """Opens UTF-8 text, which may be compressed, on a disk or at a URL."""
    try:
        with storage.open_read(str(path)) as file:
            opener = _OPENERS.get(file.peek(2)[:2], lambda file: file)  # type: ignore[attr-defined]
            with io.TextIOWrapper(opener(file), "utf-8-sig") as lines:
                yield lines
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (EOFError, lzma.LZMAError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"cannot read {path}, which is damaged: {error}") from None
    except (OSError, csv.Error) as error:
        raise UserError(f"cannot read {path}: {error}") from None


def table_files(path: Path) -> list[Path]:
    """The file itself, a corpus's shards, or the tables in any other folder."""
    if not path.is_dir():
        return [path]
    folder = path / "data" if (path / "manifest.json").is_file() else path
    files = [f for f in sorted(folder.rglob("[!.]*")) if f.is_file() and ending(f) in _TABLES]
    if not files:
        raise UserError(f"{path} holds no {', '.join(_TABLES)} file")
    return files


def read_rows(path: Path) -> Iterator[tuple[str, Row]]:
    """Each row, with its keys in lower case, after its place for use in messages."""
    for file in table_files(path):
        readers = {".parquet": _parquet, ".csv": _csv, ".tsv": _csv}
        for place, row in readers.get(ending(file), _json)(file):
            if not isinstance(row, dict):
                raise UserError(f"{file}, {place}: expected an object")
            yield f"{file}, {place}", {key.strip().lower(): value for key, value in row.items()}


def read_records(path: Path, kind: type[Record]) -> Iterator[Record]:
    """Each row, checked against a schema."""
    for place, row in read_rows(path):
        try:
            yield kind.model_validate(row)
        except ValidationError as error:
            problem = error.errors()[0]
            field = "".join(f"{part}: " for part in problem["loc"])
            raise UserError(f"{place}: {field}{problem['msg']}") from None


def text_of(place: str, row: Row) -> str:
    if not isinstance(row.get("text"), str):
        raise UserError(f"{place}: expected a string in 'text'; {keys_of(row)}")
    return row["text"].encode(errors="replace").decode()


def keys_of(row: Row) -> str:
    return f"its keys are {', '.join(map(repr, row))}"


def _json(path: Path) -> Iterator[tuple[str, Any]]:
    with text_lines(path) as lines:
        filled = ((number, line) for number, line in enumerate(lines, start=1) if line.strip())
        for count, (number, line) in enumerate(filled):
            try:
                if not count and line.lstrip().startswith("["):
                    rows = json.loads(line + lines.read())
                    yield from ((f"item {n}", row) for n, row in enumerate(rows, start=1))
                else:
                    yield f"line {number}", json.loads(line)
            except json.JSONDecodeError as error:
                place = f"{path}, line {number + line.startswith('[') * (error.lineno - 1)}"
                raise UserError(f"{place}: expected a JSON object a line: {error.msg}") from None


def _csv(path: Path) -> Iterator[tuple[str, Row]]:
    """A spreadsheet may have a title above its header, and totals below."""
    csv.field_size_limit(2**30)
    with text_lines(path) as lines:
        top = list(islice(lines, MAX_TITLE_LINES))
        filled = [number for number, line in enumerate(top) if line.strip(" ,;\t\n")]
        first = next((n for n in filled if _HEADER.search(top[n])), min(filled, default=0))
        delimiter = max(",;\t", key="".join(top[first : first + 1]).count)
        reader = csv.reader(chain(top[first:], lines), delimiter=delimiter)
        names = next(reader, [])
        for cells in reader:
            place = f"line {first + reader.line_num}"
            if any(cells[len(names) :]):
                raise UserError(f"{path}, {place}: more cells than the header has")
            words = [cell.strip() for cell in cells if not _NUMBER.fullmatch(cell)]
            if any(map(str.strip, cells)) and not (len(words) == 1 and _TOTAL.fullmatch(words[0])):
                yield place, dict(zip(names, cells, strict=False))


def _parquet(path: Path) -> Iterator[tuple[str, Row]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            rows = (row for batch in file.iter_batches(256) for row in batch.to_pylist())
            yield from ((f"row {number}", row) for number, row in enumerate(rows, start=1))
    except (OSError, pa.ArrowException) as error:
        raise UserError(f"cannot read {path}: {error}") from None
