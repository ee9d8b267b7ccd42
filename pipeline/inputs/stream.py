"""A file's bytes, decompressed, with the place of each gzip member and of any damage.

Libraries give up at the first bad byte. Here reading goes on with the next member.
"""

import re
from collections import deque
from collections.abc import Iterator
from typing import IO, NamedTuple

import zstandard
from isal import isal_zlib as zlib  # the same interface, and inflates twice as fast

from transforms.stage import Removal

GZIP_MAGIC = b"\x1f\x8b\x08"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_PLAIN_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:WARC/|filedesc:|http|\{\s*\"|<[!?\w]{1,9}\s*[\s>-])"
)
READ_BYTES = 16 * 1024
"""Small, because zlib discards the output of the call that meets the damage."""
OVERLAP = 8 * 1024
"""No pattern that is searched for matches more than this."""


class Damage(NamedTuple):
    member: int
    message: str
    cut_off: bool
    """The file ends too soon, so the bytes up to here are sound."""

    def removal(self) -> Removal:
        return Removal("cut_off" if self.cut_off else "damaged", self.message)


class Place(NamedTuple):
    member: int
    """Where in the file the gzip member starts. In a plain file, every byte starts one."""
    within: int
    """Decompressed bytes since then."""


Event = bytes | int | Damage
"""Data, the file offset of a member whose data follows, or damage."""


def plain_events(file: IO[bytes]) -> Iterator[Event]:
    return iter(lambda: file.read(16 * READ_BYTES), b"")


def gzip_events(file: IO[bytes], start: int) -> Iterator[Event]:
    member = _find_member(file, start) if start else 0
    data = b""
    while member is not None and (data := data or file.read(READ_BYTES)):
        yield member
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
        try:
            # The headers come out first, so that the ledger can name a damaged record.
            yield inflater.decompress(data, 1024)
            while not inflater.eof:
                data = inflater.unconsumed_tail or file.read(READ_BYTES)
                yield (output := inflater.decompress(data, 2**20))
                if not (data or output or inflater.eof):
                    raise EOFError("the file ends in the middle of a gzip member")
        except (zlib.error, EOFError) as error:  # type: ignore[misc]  # isal's stub is wrong
            yield Damage(member, str(error), isinstance(error, EOFError))
            member, data = _find_member(file, member + 1), b""
        else:
            data = inflater.unused_data.lstrip(b"\0")  # gzip allows padding
            while not data and (more := file.read(READ_BYTES)):
                data = more.lstrip(b"\0")
            member = file.tell() - len(data)


def zstd_events(file: IO[bytes]) -> Iterator[Event]:
    decompressor = zstandard.ZstdDecompressor(max_window_size=2**31)
    frame, data = None, b""
    try:
        while data := data or file.read(2048):  # which cannot grow past 64 MB
            frame = frame or decompressor.decompressobj()
            yield frame.decompress(data)
            frame, data = (None, frame.unused_data) if frame.eof else (frame, b"")
    except zstandard.ZstdError as error:
        yield Damage(file.tell(), f"{error}; the rest of the file is lost", cut_off=False)
    else:
        if frame:
            yield Damage(file.tell(), "the file ends in the middle of a frame", cut_off=True)


def _find_member(file: IO[bytes], start: int) -> int | None:
    """Moves to the next place that looks like the start of a member."""
    file.seek(start)
    data = b""
    while more := file.read(16 * READ_BYTES):
        data = data[1 - len(GZIP_MAGIC) :] + more
        if (found := data.find(GZIP_MAGIC)) >= 0:
            return file.seek(file.tell() - len(data) + found)
    return None


class Stream:
    """A window on the data. It stops growing at damage until `resume` is called."""

    def __init__(self, file: IO[bytes], start: int = 0, name: str = "") -> None:
        head = file.read(16)
        file.seek(start)
        # A `.gz` file may have lost its first bytes, or have been unpacked by a browser.
        is_gzip = name.lower().endswith(".gz") and not _PLAIN_START.match(head)
        self.is_compressed = is_gzip or head.startswith((GZIP_MAGIC, ZSTD_MAGIC))
        self.window = bytearray()
        self.position = 0 if self.is_compressed else start
        """Of the window's start, in the decompressed data."""
        self.damage: Damage | None = None
        if head.startswith(ZSTD_MAGIC):
            self._events = iter(()) if start else zstd_events(file)
        else:
            self._events = gzip_events(file, start) if self.is_compressed else plain_events(file)
        self._members = deque([(0, start)])  # position in the data, and in the file

    def fill(self, size: int) -> bool:
        """Grows the window to `size` bytes, or says that damage or the end comes first."""
        while len(self.window) < size and not self.damage:
            match next(self._events, None):
                case None:
                    break
                case bytes(data):
                    self.window += data
                case int(member):
                    self._members.append((self.position + len(self.window), member))
                case Damage() as damage:
                    self.damage = damage
        return len(self.window) >= size

    def drop(self, size: int) -> None:
        self.position += min(size, len(self.window))
        del self.window[:size]

    def place(self) -> Place:
        """Where the window starts."""
        if not self.is_compressed:
            return Place(self.position, 0)
        while len(self._members) > 1 and self._members[1][0] <= self.position:
            self._members.popleft()
        position, member = self._members[0]
        return Place(member, self.position - position)

    def skip_to(self, pattern: re.Pattern[bytes]) -> bool:
        """Drops all before the next match, or all up to the damage or the end if there is none."""
        while not (match := pattern.search(self.window)):
            self.drop(max(len(self.window) - OVERLAP, 0))
            if not self.fill(len(self.window) + 1):
                self.drop(len(self.window))
                return False
        self.drop(match.start())
        return True

    def resume(self) -> Damage | None:
        """Steps over the damage that stopped the window. None means that the file has ended."""
        damage, self.damage = self.damage, None
        return damage
