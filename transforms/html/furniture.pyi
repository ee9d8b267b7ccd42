from typing import Any

from numpy.typing import NDArray

from transforms.html.features import Features
from transforms.html.page import Block

def drop_furniture(blocks: list[Block], seen: Features, keep: NDArray[Any]) -> None: ...
def drop_repeats(blocks: list[Block], seen: Features, keep: NDArray[Any]) -> None: ...
