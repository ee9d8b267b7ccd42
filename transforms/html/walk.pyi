from selectolax.lexbor import LexborHTMLParser

from transforms.html.page import Page

def cut(tree: LexborHTMLParser, max_depth: int) -> Page: ...
