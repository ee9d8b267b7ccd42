from typing import Any

from numpy.typing import NDArray

from transforms.html.features import Features
from transforms.html.page import Block

def choose(blocks: list[Block], seen: Features, logits: NDArray[Any]) -> list[Block]:
    """The blocks that give the highest expected F1, and those that hold them together."""
