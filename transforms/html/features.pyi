from typing import Any, NamedTuple

from numpy.typing import NDArray

from transforms.html.page import Page

class Features(NamedTuple):
    """Box 0 is the page and its own parent. A box comes before those inside it."""

    blocks: NDArray[Any]
    """Numbers, a row per block."""
    boxes: NDArray[Any]
    """Numbers, a row per box."""
    size: NDArray[Any]
    """Each block's length in letters."""
    box: NDArray[Any]
    """Each block's innermost box."""
    parent: NDArray[Any]
    start: NDArray[Any]
    end: NDArray[Any]
    box_label: NDArray[Any]
    """The bag of words of each box's label. The next two name bags as well."""
    block_label: NDArray[Any]
    opening: NDArray[Any]
    peers: NDArray[Any]
    """A number that the blocks with one path share."""
    heading: NDArray[Any]
    """The last heading up to each block, or else block 0."""
    words: NDArray[Any]
    """The bags end to end, each after a 0."""
    level: NDArray[Any]
    """1, 2 or 3 for a heading of that level or deeper, and else 0."""

def features(page: Page) -> Features:
    """`page` has at least one block."""
