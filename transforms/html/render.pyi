from transforms.html.delimiters import Delimiters
from transforms.html.page import Block
from transforms.text.content import Content

def render(blocks: list[Block], delimiters: Delimiters) -> Content:
    """Writes each block on lines of its own."""
