from typing import final

from transforms.html.page import Page

@final
class Features:
    """Box 0 is the page and its own parent. A box comes before those inside it."""

    blocks: memoryview
    """Numbers, a row per block."""
    boxes: memoryview
    """Numbers, a row per box."""
    size: memoryview
    """Each block's length in letters."""
    box: memoryview
    """Each block's innermost box."""
    parent: memoryview
    start: memoryview
    end: memoryview
    box_label: memoryview
    """The bag of words of each box's label. The next two name bags as well."""
    block_label: memoryview
    opening: memoryview
    peers: memoryview
    """A number that the blocks with one path share."""
    heading: memoryview
    """The last heading up to each block, or else block 0."""
    words: memoryview
    """The bags end to end, each after a 0."""
    level: memoryview
    """1, 2 or 3 for a heading of that level or deeper, and else 0."""

def features(page: Page) -> Features:
    """`page` has at least one block."""
