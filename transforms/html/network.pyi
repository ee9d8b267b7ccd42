from collections.abc import Mapping
from typing import Any, final

from numpy.typing import NDArray

from transforms.html.features import Features

ROUNDS: int
NEARBY: int

@final
class Network:
    """Passes what blocks know up to their boxes, down again, and along the page."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None: ...
    def logits(self, seen: Features) -> NDArray[Any]:
        """Each block's log odds of being main content."""
