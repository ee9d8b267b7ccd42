"""From the command line's files, folders, globs and listings to units of work."""

import glob
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from crawlmill import storage
from crawlmill.errors import UserError
from pipeline.inputs.formats import FORMATS_HELP, can_slice, format_of, read_records
from pipeline.inputs.listing import is_listing, listed_files
from pipeline.inputs.record import Record, Slice
from pipeline.inputs.tabular import Columns
from transforms.stage import Removal

UNITS = 64
"""Units to aim for. The number of workers has no say, so every machine writes the same files."""
UNIT_BYTES = (3 * 2**20, 2**28)
UNIT_FILES = 2000


class FileSlice(NamedTuple):
    file: storage.File
    name: str
    """Tells the file from the job's others, and stays the same when its folder moves."""
    slice: Slice


class Inputs(NamedTuple):
    files: list[storage.File]
    skipped: list[str]
    """Files in the folders and globs whose format is not one of ours."""

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


def find_inputs(names: Sequence[str], out: str | None = None, first: int | None = None) -> Inputs:
    """Each file once, in an order that does not depend on the order of `names`.

    `first` limits how many files each name gives.
    """
    if first is not None and first < 1:
        raise UserError("--first must be at least 1")
    found: set[str] = set()
    skipped: set[str] = set()
    try:
        for name in names:
            readable, others = _expand(name, out)
            found.update(readable[:first])
            skipped.update(others)
        paths = {storage.identity(path): path for path in sorted(found, reverse=True)}
        files = storage.describe_all(sorted(paths.values()))
    except OSError as error:
        raise UserError(f"cannot read the input: {storage.explain(error)}") from None
    return Inputs(files, sorted(skipped - found))


def _expand(name: str, out: str | None) -> tuple[list[str], list[str]]:
    path = storage.absolute(name)
    shown = name if storage.is_local(name) else path
    if storage.is_file(path):
        if is_listing(path):
            if listed := list(dict.fromkeys(listed_files(path))):
                return listed, []
            raise UserError(f"{shown} lists no file")
        if not format_of(path):
            raise UserError(f"{shown}: unknown format; crawlmill reads {FORMATS_HELP}")
        return [path], []
    readable: list[str] = []
    others: list[str] = []
    for root, file in _matches(name, path):
        if "/." in file.removeprefix(root) or (out and file.startswith(f"{out}/")):
            continue
        is_metadata = file != root and file.lower().endswith(".json")
        (readable if format_of(file) and not is_metadata else others).append(file)
    if not readable:
        hint = f"; crawlmill reads {FORMATS_HELP}" if others else ""
        raise UserError(f"{shown} matches no input file{hint}")
    return readable, others


def _matches(name: str, path: str) -> Iterator[tuple[str, str]]:
    """The files of a folder or a glob, each after the match that led to it."""
    if storage.is_folder(path):
        return ((path, file) for file in storage.walk(path))
    is_relative = storage.is_local(name) and not name.startswith(("/", "~"))
    return storage.find(f"{glob.escape(storage.absolute('.'))}/{name}" if is_relative else path)


def records_of(piece: FileSlice, columns: Columns, max_bytes: int) -> Iterator[Record]:
    """Raises `OSError`, with the file's name, unless these are the records that the job planned."""
    path = piece.file.path
    try:
        yield from read_records(path, piece.slice, columns, max_bytes)
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = path
        raise
    if storage.describe(path) != piece.file:
        raise storage.changed(path)


def check_columns(files: Sequence[storage.File], columns: Columns, max_bytes: int) -> None:
    """Refuses tables that start with nothing usable: that is a wrong setting, not a bad record."""
    if any(format_of(file.path) not in ("jsonl", "parquet") for file in files):
        return
    first: tuple[str, Removal] | None = None
    for file in files[:: max(len(files) // 8, 1)]:
        whole = Slice(0, file.size, file.size)
        for record in islice(read_records(file.path, whole, columns, max_bytes), 200):
            if not isinstance(record.payload, Removal):
                return
            first = first or (file.path, record.payload)
    hints = {
        "no_text_column": "name the column with --set read.text=NAME",
        "bad_json": "JSON Lines has one object on each line",
        "not_utf8": "save it as UTF-8",
    }
    if first and first[1].reason in hints:
        raise UserError(f"{first[0]}: {first[1].detail}; {hints[first[1].reason]}")


def plan_units(inputs: Inputs) -> Iterator[list[FileSlice]]:
    """Slices of large files and bundles of small ones, of about equal size."""
    target = min(max(inputs.size // UNITS, UNIT_BYTES[0]), UNIT_BYTES[1])
    # Where there are files enough to keep any cluster busy, slicing would only add work.
    slice_bytes = target if len(inputs.files) < 1000 else 8 * target
    seen: Counter[str] = Counter()
    unit: list[FileSlice] = []
    unit_bytes = 0
    for file in inputs.files:
        name = file.path.rpartition("/")[2]
        seen[name] += 1
        count = round(file.size / slice_bytes)
        count = count if count > 1 and can_slice(file.path) else 1
        for start, end in pairwise(file.size * i // count for i in range(count + 1)):
            if unit and (unit_bytes + end - start > target or len(unit) == UNIT_FILES):
                yield unit
                unit, unit_bytes = [], 0
            unit.append(FileSlice(file, f"{name}#{seen[name]}", Slice(start, end, file.size)))
            unit_bytes += end - start
    yield unit
