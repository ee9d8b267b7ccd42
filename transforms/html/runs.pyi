from typing import Any

from numpy.typing import NDArray

from transforms.html.features import Features
from transforms.html.page import Block

def complete(blocks: list[Block], seen: Features, chance: NDArray[Any], keep: NDArray[Any]) -> None:
    """Changes `keep`, a byte for each block. A block whose chance is 0 is never added."""
