from collections.abc import Iterable
from typing import final

@final
class Pruned:
    markup: bytes
    """What is left for the parser."""
    sheets: list[tuple[bytes, int, int]]
    """Each `style` element's media, and where its rules begin and end in the source."""
    scripts: list[str]
    """The addresses and the code of scripts that may set up a typesetter."""
    data: list[tuple[bool, memoryview]]
    """The scripts that hold JSON, each after whether it is JSON-LD."""
    is_crowded: bool
    """Whether a tag has far more attributes than is usual."""
    has_math: bool
    """Whether there is a `math` element."""
    def __init__(self, source: bytes, also: Iterable[bytes] = ()) -> None:
        """`also` names attributes to keep beside those that the walk reads."""
    def has_dropped(self, name: bytes) -> bool:
        """Whether some tag may have lost this attribute, or its value."""
