"""What a stage can say about a document."""

from math import inf
from typing import NamedTuple


class Removal(NamedTuple):
    """Why a document leaves the corpus. `reason` is one of a fixed set of snake_case names."""

    reason: str
    detail: str | float | None = None
    duplicate_of: str | None = None
    is_private: bool = False
    """Whether no report or command may show the document's text."""


class Measure(NamedTuple):
    """A value that must lie within bounds, and the reason for removal where it does not."""

    reason: str
    value: float
    minimum: float = -inf
    maximum: float = inf

    def removal(self) -> Removal | None:
        if self.value < self.minimum:
            return Removal(self.reason, f"{self.value:.6g} < {self.minimum:g}")
        if self.value > self.maximum:
            return Removal(self.reason, f"{self.value:.6g} > {self.maximum:g}")
        return None
