from typing import Any

from numpy.typing import NDArray

def find_all(data: bytes, word: bytes) -> list[int]:
    """Where a word of at least four bytes, given in lower case, starts in any case of ASCII."""

def narrowed(text: str, stand_ins: bytearray) -> tuple[bytes, set[int]]:
    """The text in ASCII, and the code points that gave way to their stand-ins. Others give `?`."""

def long_runs(data: bytes, members: bytes, least: int) -> list[tuple[int, int]]:
    """The start and the end of each run of at least so many bytes that are among `members`."""

def as_zeros(data: bytes) -> bytes:
    """With `0` for each digit."""

def phrase_starts(hashes: NDArray[Any], marks: bytearray) -> list[int]:
    """Where `marks` has bit 0 for a hash, or bit 1 for that plus thrice the next, modulo 2**16."""
