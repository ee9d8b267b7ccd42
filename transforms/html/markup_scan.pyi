def may_be_costly(source: bytes, max_tags: int, max_attributes: int, max_reopened: int) -> bool:
    """Clears nearly all real pages by counting, at a small share of the cost of parsing them."""
