from typing import Any, final

from numpy.typing import NDArray

@final
class Repeats:
    """The n-grams that occur more than once among some words, which are given as hashes.

    Only a repeated n-gram can begin a longer one that repeats, so rising n cost less and less.
    """

    def __init__(self, hashes: NDArray[Any], lengths: NDArray[Any]) -> None: ...
    def starts(self, n: int, count: int) -> NDArray[Any]:
        """Where the n-grams that occur at least `count` times begin. `count` is 2 or more."""

    def with_firsts(self, n: int) -> NDArray[Any]:
        """Two rows: where n-grams begin, among them all repeats, and where each first did."""

    def top_chars(self, n: int) -> int:
        """Characters in the occurrences of the commonest n-gram, if it repeats.

        Of several that are as common, the one with most characters counts.
        """

    def duplicate_chars(self, n: int) -> int:
        """Characters in every occurrence of an n-gram after its first."""

def ngram_hashes(hashes: NDArray[Any], n: int) -> NDArray[Any]:
    """One hash for each run of `n` neighbours."""

def least_hashes(hashes: NDArray[Any], permutations: NDArray[Any]) -> NDArray[Any]:
    """For each column of a factor and a term, the least of the mixed and permuted 32-bit hashes."""
