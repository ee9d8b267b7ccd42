"""A window on a file's bytes, decompressed."""

import re
from collections import deque
from typing import IO, NamedTuple

from pipeline.inputs.compression import (
    GZIP_MAGIC,
    ZSTD_MAGIC,
    Damage,
    Unsound,
    gzip_events,
    plain_events,
    zstd_events,
)
from transforms.stage import Removal

_PLAIN_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:WARC/|filedesc:|http|(?:\[\s*)?\{\s*(?:\"|$)|<[!?\w]{1,9}\s*[\s>-])"
)
OVERLAP = 8 * 1024
"""No pattern that is searched for matches more than this."""


class Place(NamedTuple):
    member: int
    """Where in the file the gzip member starts. In a plain file, every byte starts one."""
    within: int
    """Decompressed bytes since then."""


class Stream:
    """A window on the data. It stops growing at damage until `resume` is called."""

    def __init__(
        self, file: IO[bytes], start: int = 0, name: str = "", read_ahead: bool = True
    ) -> None:
        """Without `read_ahead`, the data of a large member comes before it is known to be sound."""
        head = file.read(16)
        file.seek(start)
        # A `.gz` file may have lost its first bytes, or have been unpacked by a browser.
        is_gzip = name.lower().endswith(".gz") and not _PLAIN_START.match(head)
        self.is_compressed = is_gzip or head.startswith((GZIP_MAGIC, ZSTD_MAGIC))
        self.window = bytearray()
        self.position = 0 if self.is_compressed else start
        """Of the window's start, in the decompressed data."""
        self.damage: Damage | None = None
        self._unsound: tuple[int, str] | None = None
        if head.startswith(ZSTD_MAGIC):
            self._events = iter(()) if start else zstd_events(file, read_ahead)
        else:
            self._events = (
                gzip_events(file, start, read_ahead) if self.is_compressed else plain_events(file)
            )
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
                case Unsound(message):
                    self._unsound = self.position + len(self.window), message
                case Damage() as damage:
                    self.damage = damage
        return len(self.window) >= size

    def doubt(self, size: int) -> Removal | None:
        """Why the first `size` bytes of the window cannot be trusted."""
        if self._unsound and self.position + size > self._unsound[0]:
            return Removal("damaged", self._unsound[1])
        return None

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
        damage, self.damage, self._unsound = self.damage, None, None
        return damage
