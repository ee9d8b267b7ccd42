"""The main content as trafilatura picks it, with this package's math and code."""

import hashlib
import re
import warnings

from selectolax.lexbor import LexborHTMLParser

from transforms.html.page import CODE, TEXT, Block, Page
from transforms.html.walk import cut_trusted

TRAFILATURA_DEPTH = 250
"""Its parser, libxml2, drops what lies deeper than 256 levels without a word."""

_HTML_TAGS = {
    **{"list": "ul", "item": "li", "quote": "blockquote", "head": "h2", "lb": "br"},
    **{"row": "tr", "cell": "td", "p": "p", "table": "table", "div": "div"},
}


def trafilatura_blocks(
    tree: LexborHTMLParser, page: Page, favor_precision: bool, include_comments: bool
) -> list[Block]:
    """Hides math and code behind tokens that trafilatura takes for words. Changes the tree."""
    with warnings.catch_warnings(action="ignore"):  # of what its downloader could use
        import trafilatura
    from lxml.html import tostring

    salt = hashlib.blake2b((tree.html or "").encode(), digest_size=6).hexdigest()
    for index, (node, text, kind) in enumerate(page.literals):
        token = f"x{salt}x{index}x" if text else ""
        if kind == CODE:
            paragraph = tree.create_node("p")
            paragraph.insert_child(token)
            node.replace_with(paragraph)
        else:
            node.replace_with(token)
    document = trafilatura.bare_extraction(
        tree.html,
        favor_precision=favor_precision,
        include_comments=include_comments,
        deduplicate=False,
    )
    if document is None or isinstance(document, dict):
        return []
    if document.commentsbody is not None:  # where it puts a thread's replies
        document.body.extend(document.commentsbody)
    for element in document.body.iterdescendants():
        element.tag = _HTML_TAGS.get(str(element.tag), "span")
        element.attrib.clear()
    kept = cut_trusted(tostring(document.body, encoding="unicode"))
    tokens = re.compile(f"x{salt}x([0-9]+)x")
    blocks: list[Block] = []
    for block in kept.blocks:
        first, *rest = tokens.split(block.text)
        prose = [first]
        for number, after in zip(rest[::2], rest[1::2], strict=True):
            _, text, kind = page.literals[int(number)]
            if kind == CODE:
                blocks += Block("".join(prose), TEXT, ""), Block(text, CODE, "")
                prose = [after]
            else:
                prose += text, after
        blocks.append(Block("".join(prose), TEXT, ""))
    return [block for block in blocks if block.text.strip()]
