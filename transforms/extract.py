"""HTML to plain text that keeps its math and code."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from transforms.html.alternative import TRAFILATURA_DEPTH, trafilatura_blocks
from transforms.html.delimiters import Delimiters
from transforms.html.limits import LimitExceeded
from transforms.html.model import MODEL_FILE, main_blocks, shipped_network
from transforms.html.parse import parse, to_utf8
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
        is_own = self.extractor == "crawlmill"
        max_depth = self.max_depth if is_own else min(self.max_depth, TRAFILATURA_DEPTH)
        try:
            source = to_utf8(html, content_type, self.max_bytes)
            tree = parse(source, self.max_nodes, max_depth)
            page = cut(tree, max_depth)
            if is_own:
                blocks = main_blocks(page, shipped_network())
            else:
                blocks = trafilatura_blocks(tree, page, self.favor_precision, self.include_comments)
        except LimitExceeded as limit:
            return Removal(*limit.args)
        content = render(blocks, Delimiters("\n".join(page.scripts)))
        return content if content.text else Removal("no_text")

    def model_files(self) -> list[Path]:
        """The trained files that decide the output."""
        return [MODEL_FILE] if self.extractor == "crawlmill" else []
