"""Training examples for the extractor's model: real pages, and variations of them."""

import html
import random
from collections.abc import Iterator
from copy import copy
from itertools import compress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
from selectolax.lexbor import LexborHTMLParser

from transforms.html.delimiters import Delimiters
from transforms.html.features import Features, features
from transforms.html.page import MENU, Box, Page
from transforms.html.render import render
from transforms.html.training.labels import coverage
from transforms.html.training.references import Record, read_pages
from transforms.html.walk import cut

PAGE_SETS = ("web", "chinese-and-forums")
MANUALS = {
    "python3.11-doc": "div.body",
    "python-scipy-doc": "main > div:not(.prev-next-area)",
    "postgresql-doc-15": "body > div:not(.navheader, .navfooter)",
    "debian-handbook": "body > div[class]",
}
"""Debian packages, and where their generators put a page's content."""
PAGES_PER_MANUAL = 40
MAX_DEPTH = 512
MAX_BLOCKS = 2000


class Example(NamedTuple):
    site: str
    seen: Features
    words: np.ndarray
    """Each block's number of words."""
    wanted: np.ndarray
    """How many of them the reference holds."""
    is_variation: bool
    is_scarce: bool
    """A Chinese page, a forum of that set or a product: there are few, so training repeats them."""


def labelled_pages(pages: Path, manuals: Path) -> dict[str, list[Record]]:
    sets = {name: read_pages(pages / f"{name}.jsonl.xz") for name in PAGE_SETS}
    return sets | {"manuals": [page for name in MANUALS for page in _manual(manuals / name)]}


def all_examples(sets: dict[str, list[Record]]) -> list[Example]:
    return [
        example
        for name, records in sets.items()
        for record in records
        for example in examples(record, name == "chinese-and-forums" or record["kind"] == "product")
    ]


def site(url: str) -> str:
    """About the registered domain, so that a site's hosts fall in one fold."""
    labels = (urlsplit(url).hostname or "").split(".")
    has_two_level_suffix = len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3
    return ".".join(labels[-3 if has_two_level_suffix else -2 :])


def examples(record: Record, is_scarce: bool) -> Iterator[Example]:
    """The page itself, the page with a short text, and its text with nothing around it."""
    page = _cut(record["html"])
    if not 0 < len(page.blocks) <= MAX_BLOCKS:
        return
    words, wanted = _label(page, record["text"])
    if not wanted.any():
        return
    name = site(record["url"])
    yield Example(name, features(page), words, wanted, False, is_scarce)

    rng = random.Random(record["url"])
    main = np.flatnonzero(wanted > words / 2)
    if len(main) > 8 and record["kind"] in ("article", "forum", "documentation"):
        keep = np.ones(len(words), bool)
        keep[main[rng.randint(2, min(12, len(main) - 2))] : main[-1] + 1] = False
        yield Example(
            name, features(_subset(page, keep)), words[keep], wanted[keep], True, is_scarce
        )
    if len(main) and rng.random() < 0.3:
        lines = [line for line in record["text"].splitlines() if line.strip()]
        lines = lines[: rng.choice((1, 2, 3, 5, 8, 20, 50))]
        bare = _cut(_bare_page(lines, rng))
        words, _ = _label(bare, "")
        yield Example(name, features(bare), words, words, True, is_scarce)


def _cut(source: str) -> Page:
    return cut(LexborHTMLParser(source), MAX_DEPTH)


def _label(page: Page, reference: str) -> tuple[np.ndarray, np.ndarray]:
    delimiters = Delimiters()
    texts = ["" if b.kind == MENU else render([b], delimiters).text for b in page.blocks]
    return coverage(texts, reference)


def _subset(page: Page, keep: np.ndarray) -> Page:
    """The page without some blocks, and without the boxes that this leaves empty."""
    position = np.concatenate([[0], np.cumsum(keep)]).tolist()
    blocks = [copy(block) for block in compress(page.blocks, keep)]
    result = Page(page.title)
    for box in page.boxes[:-1]:
        if position[box.start] < position[box.end]:
            result.blocks = blocks[: position[box.end]]
            result.close(box.label, position[box.start])
    return Page(page.title, blocks, [*result.boxes, Box("html", 0, len(blocks))])


def _bare_page(lines: list[str], rng: random.Random) -> str:
    paragraph = rng.choice(("p", "p", "p", "div"))
    body = []
    for number, line in enumerate(map(html.escape, lines)):
        is_heading = len(line) < 70 and line[-1].isalnum()
        tag = (
            "li" if line.startswith("- ") else f"h{min(number + 1, 2)}" if is_heading else paragraph
        )
        body.append(f"<{tag}>{line.removeprefix('- ')}</{tag}>")
    wrapper = rng.choice(("", "", "<div>", "<article>", "<main>", "<table><tr><td>"))
    title = rng.choice(("", html.escape(lines[0][:80])))
    return f"<title>{title}</title>{wrapper}{''.join(body)}"


def _manual(folder: Path) -> Iterator[Record]:
    files = sorted(path for path in folder.rglob("*.html") if path.is_file())
    for path in random.Random(0).sample(files, PAGES_PER_MANUAL):
        source = path.read_text(encoding="utf-8")
        main = _cut(
            "".join(n.html or "" for n in LexborHTMLParser(source).css(MANUALS[folder.name]))
        )
        text = render(main.blocks, Delimiters()).text
        url = f"https://{folder.name.replace('.', '')}.example/{path.relative_to(folder)}"
        if text:
            yield {"url": url, "kind": folder.name, "html": source, "text": text}
