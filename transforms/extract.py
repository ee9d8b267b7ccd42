"""HTML to plain text that keeps its math and code."""

from pathlib import Path
from typing import Literal

from pydantic import Field
from selectolax.lexbor import LexborHTMLParser

from transforms.html.alternative import TRAFILATURA_DEPTH, trafilatura_blocks
from transforms.html.delimiters import delimiters_of
from transforms.html.embedded import embedded_html
from transforms.html.garbled import is_garbled, repair
from transforms.html.limits import LimitExceeded
from transforms.html.model import MODEL_FILE, main_blocks, shipped_network
from transforms.html.network import Network
from transforms.html.page import MENU, Block, Page
from transforms.html.parse import is_feed, parse, to_utf8
from transforms.html.render import render
from transforms.html.walk import cut
from transforms.stage import Removal, Stage
from transforms.text.content import Content


class Extract(Stage):
    """Turns a page into its main text, with formulas as LaTeX and code verbatim."""

    extractor: Literal["crawlmill", "trafilatura"] = Field(
        "crawlmill", description="What picks the main content. Math and code are read alike."
    )
    favor_precision: bool = Field(
        False, description="With trafilatura: leave text out when in doubt, as FineWeb did."
    )
    include_comments: bool = Field(
        True, description="With trafilatura: keep readers' comments and a thread's replies."
    )
    text_is: Literal["prose", "code"] = Field(
        "prose", description="What input that is text already holds; `code` for source files."
    )
    max_bytes: int = Field(
        5 * 2**20, gt=0, description="Largest page, in bytes after decompression."
    )
    max_nodes: int = Field(100_000, gt=0, description="Most elements that a page may have.")
    max_depth: int = Field(512, gt=0, description="Deepest nesting of elements.")

    def content(self, html: bytes | str, content_type: str | None = None) -> Content | Removal:
        """`html` is an HTTP body with its `Content-Type` header, or text that is decoded."""
        try:
            source, is_utf8 = to_utf8(html, content_type, self.max_bytes)
            if is_feed(source):
                return Removal("feed")
            page, blocks = self.main_blocks(source)
        except LimitExceeded as limit:
            return Removal(*limit.args)
        if not is_utf8:
            repair(blocks)
        content = render(blocks, delimiters_of("\n".join(page.scripts)))
        if is_garbled(content.text, is_utf8):
            return Removal("garbled")
        return content if content.text else Removal("no_text")

    def main_blocks(
        self, source: bytes, network: Network | None = None
    ) -> tuple[Page, list[Block]]:
        """A page in UTF-8, and what is kept of it. `network` replaces the shipped one."""
        if self.extractor == "trafilatura":
            tree, page = self._read(source, min(self.max_depth, TRAFILATURA_DEPTH))
            return page, trafilatura_blocks(tree, page, self.favor_precision, self.include_comments)
        page = self._read(source, self.max_depth)[1]
        blocks = main_blocks(page, network or shipped_network())
        if page.data and (html := embedded_html(page, shown := _letters(blocks))):
            embedded = self._read(html.encode(errors="ignore"), self.max_depth)[1].blocks
            embedded = [block for block in embedded if block.kind != MENU and not block.hidden]
            if _letters(embedded) > 2 * shown:
                blocks = [block for block in blocks[:1] if "h1" in block.label.split()] + embedded
        return page, blocks

    def _read(self, source: bytes, max_depth: int) -> tuple[LexborHTMLParser, Page]:
        parsed = parse(source, self.max_nodes, max_depth, is_whole=self.extractor != "crawlmill")
        return parsed.tree, cut(parsed, max_depth)

    def model_files(self) -> list[Path]:
        """The trained files that decide the output."""
        return [MODEL_FILE] if self.extractor == "crawlmill" else []


def _letters(blocks: list[Block]) -> int:
    return sum([len(block.text.strip()) for block in blocks])
