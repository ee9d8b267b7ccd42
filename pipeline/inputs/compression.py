"""gzip and Zstandard, with the place of each member and of any damage.

Libraries give up at the first bad byte. Here reading goes on with the next member.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, NamedTuple

import zstandard
from isal import isal_zlib as zlib  # the same interface, and inflates twice as fast

from transforms.stage import Removal

GZIP_MAGIC = b"\x1f\x8b\x08"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
READ_BYTES = 16 * 1024
"""Small, because zlib discards the output of the call that meets the damage."""
ZSTD_READ_BYTES = 2048
"""This cannot grow past 64 MB."""
HELD_BYTES = 2**23


class Damage(NamedTuple):
    member: int
    message: str
    cut_off: bool
    """The file ends too soon, so the bytes up to here are sound."""

    def removal(self) -> Removal:
        return Removal("cut_off" if self.cut_off else "damaged", self.message)


class Unsound(NamedTuple):
    """The data from here to the next damage may be garbled."""

    message: str


Event = bytes | int | Unsound | Damage
"""Data, the file offset of a member whose data follows, or news of damage."""
_BAD_DATA = (zlib.error, zstandard.ZstdError)


def plain_events(file: IO[bytes]) -> Iterator[Event]:
    return iter(lambda: file.read(16 * READ_BYTES), b"")


class _Member:
    """One gzip member. `data` is what has been read of it, and at its end what follows it."""

    def __init__(self, file: IO[bytes], data: bytes = b"") -> None:
        self.file, self.data = file, data

    def __iter__(self) -> Iterator[bytes]:
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
        # The headers come out first, so that the ledger can name a damaged record.
        yield inflater.decompress(self.data, 1024)
        while not inflater.eof:
            data = inflater.unconsumed_tail or self.file.read(READ_BYTES)
            yield (output := inflater.decompress(data, 2**20))
            if not (data or output or inflater.eof):
                raise EOFError("the file ends in the middle of a gzip member")
        self.data = inflater.unused_data

    def checked(self, read_ahead: bool) -> Iterator[bytes | Unsound]:
        """The checksum comes last, so a member is held back, or if it is large read twice."""
        start, pieces = self.file.tell() - len(self.data), iter(self)
        held: list[bytes] = []
        size = 0
        try:
            for piece in pieces:
                held.append(piece)
                if (size := size + len(piece)) > HELD_BYTES:
                    yield from self._look_ahead(start) if read_ahead else ()
                    break
        except (*_BAD_DATA, EOFError) as error:  # type: ignore[misc]  # isal's stub is wrong
            if not isinstance(error, EOFError):
                yield Unsound(str(error))
            yield from held
            raise
        yield from held
        yield from pieces

    def _look_ahead(self, start: int) -> Iterator[Unsound]:
        position = self.file.tell()
        self.file.seek(start)
        try:
            with suppress(EOFError):
                deque(type(self)(self.file), maxlen=0)
        except _BAD_DATA as error:  # type: ignore[misc]
            yield Unsound(str(error))
        self.file.seek(position)


class _Frame(_Member):
    """The same for Zstandard."""

    def __iter__(self) -> Iterator[bytes]:
        frame = zstandard.ZstdDecompressor(max_window_size=2**31).decompressobj()
        yield frame.decompress(self.data)
        while not frame.eof:
            if not (data := self.file.read(ZSTD_READ_BYTES)):
                raise EOFError("the file ends in the middle of a frame")
            yield frame.decompress(data)
        self.data = frame.unused_data


def gzip_events(file: IO[bytes], start: int, read_ahead: bool) -> Iterator[Event]:
    offset = _find_member(file, start) if start else 0
    data = b""
    while offset is not None and (data := data or file.read(READ_BYTES)):
        yield offset
        try:
            yield from (member := _Member(file, data)).checked(read_ahead)
        except (zlib.error, EOFError) as error:  # type: ignore[misc]
            yield Damage(offset, str(error), isinstance(error, EOFError))
            offset, data = _find_member(file, offset + 1), b""
        else:
            data = member.data.lstrip(b"\0")  # gzip allows padding
            while not data and (more := file.read(READ_BYTES)):
                data = more.lstrip(b"\0")
            offset = file.tell() - len(data)


def zstd_events(file: IO[bytes], read_ahead: bool) -> Iterator[Event]:
    data = b""
    try:
        while data := data or file.read(ZSTD_READ_BYTES):
            yield from (frame := _Frame(file, data)).checked(read_ahead)
            data = frame.data
    except zstandard.ZstdError as error:
        yield Damage(file.tell(), f"{error}; the rest of the file is lost", cut_off=False)
    except EOFError as error:
        yield Damage(file.tell(), str(error), cut_off=True)


def _find_member(file: IO[bytes], start: int) -> int | None:
    """Moves to the next place that looks like the start of a member."""
    file.seek(start)
    data = b""
    while more := file.read(16 * READ_BYTES):
        data = data[1 - len(GZIP_MAGIC) :] + more
        if (found := data.find(GZIP_MAGIC)) >= 0:
            return file.seek(file.tell() - len(data) + found)
    return None
