"""A sample of the input's bytes, spread evenly over its files."""

import zlib
from collections.abc import Iterator
from pathlib import Path

from crawlmill import storage
from pipeline.inputs.files import FileSlice, Inputs
from pipeline.inputs.formats import can_slice
from pipeline.inputs.record import InputFile, Slice

WINDOWS = 256
STREAMS = ("jsonl", "warc", "arc")
MAX_MEMBER_BYTES = 2**22


def sampled(inputs: Inputs, budget: int, folder: Path) -> list[FileSlice]:
    """About `budget` bytes. Of a stream that has no way in but its start, `folder` gets a copy."""
    if inputs.size <= budget:
        return [_whole(file) for file in inputs.files]
    slices: list[FileSlice] = []
    for number, (file, windows) in enumerate(_windows(inputs, budget)):
        is_stream = file.format in STREAMS and file.size > budget // WINDOWS
        if can_slice(file) and file.format != "wacz" and not (is_stream and _is_one_member(file)):
            slices += (FileSlice(file, file.name, window) for window in windows)
        elif is_stream:
            size = sum(window.end - window.start for window in windows)
            path = folder / f"{number}-{file.path.rpartition('/')[2]}"
            path.write_bytes(storage.read_range(file.path, 0, size))
            slices.append(_whole(file._replace(**storage.describe(str(path))._asdict())))
        elif windows[0].start == 0:
            slices.append(_whole(file))
    return slices


def _whole(file: InputFile) -> FileSlice:
    return FileSlice(file, file.name, Slice(0, file.size, file.size))


def _windows(inputs: Inputs, budget: int) -> Iterator[tuple[InputFile, list[Slice]]]:
    stride, width, first = -(-inputs.size // WINDOWS), budget // WINDOWS, 0
    for file in inputs.files:
        starts = range(-(first % stride), file.size, stride)
        edges = ((max(start, 0), min(start + width, file.size)) for start in starts)
        if windows := [Slice(start, end, file.size) for start, end in edges if start < end]:
            yield file, windows
        first += file.size


def _is_one_member(file: InputFile) -> bool:
    """Whether the file was compressed as a whole, rather than record by record."""
    if not file.path.lower().endswith(".gz"):
        return False
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
    with storage.open_read(file.path) as data:
        try:
            while not inflater.eof and data.tell() < min(MAX_MEMBER_BYTES, file.size):
                inflater.decompress(data.read(2**14))
        except zlib.error:
            return False
        return not inflater.eof or data.tell() - len(inflater.unused_data) == file.size
