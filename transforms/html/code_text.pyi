from selectolax.lexbor import LexborNode

def read_code(root: LexborNode, keep_space: bool) -> str:
    """The text as a browser lays it out.

    Without `keep_space`, newlines in the source mean nothing, and `br` or boxes end the lines.
    """

def tidy(code: str) -> str: ...
