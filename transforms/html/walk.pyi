from transforms.html.page import Page
from transforms.html.parse import Parsed

def cut(parsed: Parsed, max_depth: int) -> Page: ...
def cut_trusted(html: str) -> Page:
    """For markup that has passed the limits, or that this package wrote."""
