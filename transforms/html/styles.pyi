from typing import final

@final
class Styles:
    attributes: set[bytes]
    """The names of those that a hiding rule asks about."""
    def __init__(self, source: bytes, sheets: list[tuple[bytes, int, int]]) -> None: ...
