from typing import Any

from numpy.typing import NDArray

def split(
    text: str, kinds: NDArray[Any], joins: NDArray[Any], hashes: NDArray[Any], alone: int
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The starts, lengths, kinds and hashes of the words, from those three of each character.

    A character of kind 0 parts words, and one of kind `alone` or above is a word by itself.
    """

def split_lines(text: str) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Where each line starts, and then where one more would; and each line's length and hash.

    Those leave out the white space at its ends, and are 0 only for a blank line.
    """
