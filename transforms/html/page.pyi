from collections.abc import Iterable
from typing import final

from selectolax.lexbor import LexborNode

TEXT: int
CODE: int
MENU: int
"""The kinds of block. A menu is a whole list of links, which only tells where content is not."""

@final
class Block:
    """A paragraph, heading, list item, table row or code block."""

    text: str
    """As in the source, with marks."""
    kind: int
    label: str
    """The tags, classes and ids of the elements that hold only this block, outermost first."""
    linked: int
    """Characters in links."""
    emphasised: int
    images: int
    """Pictures in it or just before it."""
    hidden: bool
    hints: int
    """What the classes of the boxes around it suggest, as bits of `Hint`."""
    path: int
    """A hash of those boxes' tags and first classes. The posts of a thread have the same."""
    number: str
    """Its number, if it opens an item of an ordered list."""
    def __init__(self, text: str, kind: int, label: str) -> None: ...
    def __copy__(self) -> Block: ...

@final
class Box:
    """The elements that hold exactly `blocks[start:end]`."""

    label: str
    start: int
    end: int
    def __init__(self, label: str, start: int, end: int) -> None: ...

@final
class Page:
    title: str
    description: str
    address: str
    """The one that it gives for itself."""
    types: list[str]
    """What its `meta` elements and `itemtype` attributes call it, and the program that made it."""
    genres: int
    """What follows from those, as bits of `Genre`."""
    blocks: list[Block]
    boxes: list[Box]
    """In the order in which they close: a box comes after those inside it."""
    scripts: list[str]
    data: list[tuple[bool, memoryview]]
    """This and `scripts` are as in `Pruned`."""
    literals: list[tuple[LexborNode, str, int]]
    """Each element that was read as a formula or as code, with its text and kind of block."""
    def __init__(
        self, title: str = "", blocks: Iterable[Block] = (), boxes: Iterable[Box] = ()
    ) -> None: ...
    def close(self, label: str, start: int) -> None:
        """Notes an element that holds the blocks from `start` on, of which there are some."""
