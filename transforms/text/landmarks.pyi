from typing import Any

from numpy.typing import NDArray

def landmarks(
    shingles: NDArray[Any], line_firsts: NDArray[Any], entries_per_word: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The fields of a `Sketch`. `line_firsts` has each line's first word, and then the count."""
