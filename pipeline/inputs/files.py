"""From the command line's files, folders, globs and listings to units of work."""

import glob
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple

from crawlmill import storage
from crawlmill.errors import UserError
from pipeline.inputs.corpus import MANIFEST, corpora_among, refuse_unfinished
from pipeline.inputs.formats import FORMATS_HELP, can_slice, format_of, read_records
from pipeline.inputs.listing import is_listing, listed_files
from pipeline.inputs.names import name_below, public_names
from pipeline.inputs.record import InputFile, Record, Slice
from pipeline.inputs.source.trees import source_files
from pipeline.inputs.tabular import Columns
from transforms.stage import Removal

UNITS = 64
"""Units to aim for. The number of workers has no say, so every machine writes the same files."""
UNIT_BYTES = (6 * 2**20, 2**28)
UNIT_FILES = 2000
MANY_UNITS, LAST_CUTS = 12, 4
"""The last of many units is cut up, so that no worker waits long for another to finish."""
MAX_ASKED = 256
SAMPLED = 16
UNASKED = "unasked"
"""The version of a file whose size is an estimate. It is read whole."""
_WHOLE = Slice(0, 2**62, 2**62)


class FileSlice(NamedTuple):
    file: InputFile
    name: str
    """What the ids of records that have none are made from."""
    slice: Slice


class Inputs(NamedTuple):
    files: list[InputFile]
    skipped: list[str]
    """The public names of files in the folders and globs whose format is not one of ours."""

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    def as_json(self) -> dict[str, Any]:
        """For the work folder, since it holds the real paths."""
        return {"inputs": [file._asdict() for file in self.files], "skipped": self.skipped}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Inputs":
        return cls([InputFile(**file) for file in stored["inputs"]], stored["skipped"])

    def public(self) -> dict[str, Any]:
        """For the manifest."""
        files = [{"path": f.name, "size": f.size, "version": f.version} for f in self.files]
        return {"inputs": files, "skipped": self.skipped}


def find_inputs(
    names: Sequence[str],
    out: str | None = None,
    first: int | None = None,
    read: Columns | None = None,
) -> Inputs:
    """Each file once, in an order that does not depend on the order of `names`.

    `first` limits how many files each name gives.
    """
    if first is not None and first < 1:
        raise UserError("--first must be at least 1")
    found: list[InputFile] = []
    others: list[InputFile] = []
    try:
        for name in names:
            files = _expand(name, out, read or Columns())
            found += [file for file in files if file.format][:first]
            others += (file for file in files if not file.format)
        found.sort(key=lambda file: (file.path, len(file.name), file.name), reverse=True)
        found = sorted({storage.identity(file.path): file for file in found}.values())
        states = _states([file.path for file in found if not file.version])
    except OSError as error:
        raise UserError(f"cannot read the input: {storage.explain(error)}") from None
    public = public_names(found)
    files = [file._replace(name=next(public), **states.get(file.path, {})) for file in found]
    return Inputs(files, sorted({file.name for file in others if file.path not in states}))


def _states(paths: list[str]) -> dict[str, dict[str, Any]]:
    """Sizes and versions. A web server tells them one at a time, so of many we ask for a few."""
    served = [path for path in paths if storage.scheme_of(path) in ("http", "https")]
    guessed: dict[str, dict[str, Any]] = {}
    if len(served) > MAX_ASKED:
        sample = storage.describe_all(served[:: len(served) // SAMPLED][:SAMPLED])
        guess = {"size": sum(file.size for file in sample) // SAMPLED, "version": UNASKED}
        guessed = dict.fromkeys(served, guess)
    described = storage.describe_all([path for path in paths if path not in guessed])
    return guessed | {file.path: file._asdict() for file in described}


def _expand(name: str, out: str | None, read: Columns) -> list[InputFile]:
    """Their sizes come later. Those that we cannot read have no format."""
    path = storage.absolute(name)
    shown = name if storage.is_local(name) else path
    folder = path.rpartition("/")[0]
    if storage.is_file(path):
        if is_listing(path):
            if listed := list(dict.fromkeys(listed_files(path))):
                return _with_corpora([_file(folder, file) for file in listed], folder, every=True)
            raise UserError(f"{shown} lists no file")
        if not format_of(path):
            raise UserError(f"{shown}: unknown format; crawlmill reads {FORMATS_HELP}")
        return _with_corpora([_file(folder, path)], folder, every=not path.endswith(MANIFEST))
    if storage.is_folder(path):
        if tree := source_files(path, out, read):
            return tree
        folder, matches = path, ((path, file) for file in storage.walk(path))
    else:
        is_relative = storage.is_local(name) and not name.startswith(("/", "~"))
        pattern = f"{glob.escape(storage.absolute('.'))}/{name}" if is_relative else path
        folder = storage.absolute(re.split(r"[*?\[]", name)[0] + "x").rpartition("/")[0]
        matches = storage.find(pattern)  # type: ignore[assignment]
    files = [
        _file(folder, file, is_named=file == root)
        for root, file in matches
        if "/." not in file.removeprefix(root) and not (out and file.startswith(f"{out}/"))
    ]
    files = _with_corpora(files, folder, every=False)
    refuse_unfinished(file.path for file in files)
    if not any(file.format for file in files):
        hint = f"; crawlmill reads {FORMATS_HELP}, and source trees with --recipe code"
        raise UserError(f"{shown} matches no input file{hint if files else ''}")
    return files


def _file(folder: str, path: str, is_named: bool = True) -> InputFile:
    is_metadata = not is_named and path.lower().endswith(".json")
    kind = "" if is_metadata else format_of(path) or ""
    return InputFile(path, 0, "", name_below(folder, path), kind)


def _with_corpora(files: list[InputFile], folder: str, every: bool) -> list[InputFile]:
    """Of a corpus only the shards count, unless `every` file was named. Its manifest names all."""
    paths = {file.path for file in files}
    corpora = corpora_among(paths)
    shards = {
        path: _file(folder, path)._replace(format="shard", about={"corpus": corpus})
        for corpus, listed in corpora.items()
        for path in listed
        if path in paths or (f"{corpus}/{MANIFEST}" in paths and not every)
    }
    inside = () if every else tuple(f"{corpus}/" for corpus in corpora)
    rest = (file for file in files if file.path not in shards and not file.path.startswith(inside))
    return [*rest, *shards.values()]


def records_of(piece: FileSlice, columns: Columns, max_bytes: int) -> Iterator[Record]:
    """Raises `OSError`, with the file's name, unless these are the records that the job planned."""
    path, is_known = piece.file.path, piece.file.version != UNASKED
    try:
        yield from read_records(piece.file, piece.slice if is_known else _WHOLE, columns, max_bytes)
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = path
        raise
    if is_known and piece.file.format != "commits" and storage.describe(path) != piece.file[:3]:
        raise storage.changed(path)


def check_columns(files: Sequence[InputFile], columns: Columns, max_bytes: int) -> None:
    """Refuses tables that start with nothing usable: that is a wrong setting, not a bad record."""
    if any(file.format not in ("jsonl", "parquet") for file in files):
        return
    first: tuple[str, Removal] | None = None
    for file in files[:: max(len(files) // 8, 1)]:
        for record in islice(read_records(file, _WHOLE, columns, max_bytes, read_ahead=False), 200):
            if not isinstance(record.payload, Removal):
                return
            first = first or (file.path, record.payload)
    hints = {
        "no_text_column": "name the column with --set read.text=NAME",
        "bad_json": "write one JSON object on each line, or one array of them",
        "not_utf8": "save it as UTF-8",
    }
    if first and first[1].reason in hints:
        raise UserError(f"{first[0]}: {first[1].detail}; {hints[first[1].reason]}")


def plan_units(inputs: Inputs) -> list[list[FileSlice]]:
    """Slices of large files and bundles of small ones, of about equal size."""
    target = min(max(inputs.size // UNITS, UNIT_BYTES[0]), UNIT_BYTES[1])
    # Where there are files enough to keep any cluster busy, slicing would only add work.
    slice_bytes = target if len(inputs.files) < 1000 else 8 * target
    units = list(_bundled(_sliced(_whole(inputs.files), slice_bytes), target))
    if len(units) >= MANY_UNITS:
        units += _bundled(_sliced(units.pop(), slice_bytes // LAST_CUTS), target // LAST_CUTS)
    return units


def _whole(files: list[InputFile]) -> Iterator[FileSlice]:
    seen: Counter[str] = Counter()
    for file in files:
        seen[name := file.path.rpartition("/")[2]] += 1
        yield FileSlice(file, f"{name}#{seen[name]}", Slice(0, file.size, file.size))


def _sliced(pieces: Iterable[FileSlice], target: int) -> Iterator[FileSlice]:
    for file, name, (first, last, size) in pieces:
        count = round((last - first) / target)
        count = count if count > 1 and file.version != UNASKED and can_slice(file) else 1
        for start, end in pairwise(first + (last - first) * i // count for i in range(count + 1)):
            yield FileSlice(file, name, Slice(start, end, size))


def _bundled(pieces: Iterable[FileSlice], target: int) -> Iterator[list[FileSlice]]:
    unit: list[FileSlice] = []
    unit_bytes = 0
    for piece in pieces:
        size = piece.slice.end - piece.slice.start
        if unit and (unit_bytes + size > target or len(unit) == UNIT_FILES):
            yield unit
            unit, unit_bytes = [], 0
        unit.append(piece)
        unit_bytes += size
    yield unit
