from selectolax.lexbor import LexborNode

from transforms.html.page import Page

class Builder:
    """The block that is being gathered, and the page so far."""

    page: Page
    parts: list[str]
    open_nodes: list[LexborNode]
    lead: str
    """The label of the inline element that the block begins with."""
    images: int
    hidden_from: int
    """The depth of the outermost open element that is hidden, or 0."""
    def __init__(self) -> None: ...
    def flush(self, kind: int = ...) -> None:
        """Ends the block, if it has begun."""
