from transforms.html.page import Page

class Builder:
    """The block that is being gathered, and the page so far."""

    page: Page
    parts: list[str]
    lead: str
    """The label of the inline element that the block begins with."""
    images: int
    hints: int
    hidden: bool
    """This and `hints` are those of the innermost open box."""
    def __init__(self) -> None: ...
    def flush(self, kind: int = ...) -> None:
        """Ends the block, if it has begun."""
    def add_block(self, text: str, kind: int, lead: str) -> None: ...
    def separate(self) -> None:
        """Keeps what follows from continuing the last word."""
    def may_search(self) -> bool:
        """Whether to look through the element at hand. Keeps the work linear where they nest."""
