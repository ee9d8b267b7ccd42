from typing import Any, final

from numpy.typing import NDArray

PART: int
"""A row is made of parts of this many numbers, each one of `CENTROIDS`."""
CENTROIDS: int

@final
class Scorer:
    def __init__(
        self,
        words: dict[bytes, int],
        rows: NDArray[Any],
        shortest: int,
        longest: int,
        codes: NDArray[Any],
        centroids: NDArray[Any],
        norms: NDArray[Any],
        output: NDArray[Any],
    ) -> None:
        """`rows` has a row of `codes`, or -1, for each bucket and then at the places in `words`.

        A row's last code is that of its norm.
        """

    def best(self, line: bytes) -> tuple[int, float]:
        """The number of the likeliest label, and its probability."""
