def find_all(data: bytes, word: bytes) -> list[int]:
    """Where a word of at least four bytes, given in lower case, starts in any case of ASCII."""

def has_any(text: str, marks: bytes) -> bool:
    """Whether `marks` is not zero at the code point of any of its characters."""
