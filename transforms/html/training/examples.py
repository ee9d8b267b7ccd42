"""Training examples for the extractor's model: real pages, and variations of them."""

import html
import random
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
from selectolax.lexbor import LexborHTMLParser

from transforms.html.delimiters import Delimiters
from transforms.html.features import Features, features
from transforms.html.flow import flow
from transforms.html.page import MENU, Page
from transforms.html.render import render
from transforms.html.training import variations
from transforms.html.training.labels import coverage, doubtful
from transforms.html.training.references import Record, read_pages
from transforms.html.training.variations import Labelled, Part
from transforms.html.walk import cut_trusted

PAGE_SETS = ("web", "chinese-and-forums")
MANUALS = {
    "python3.11-doc": "div.body",
    "python-scipy-doc": "main > div:not(.prev-next-area)",
    "postgresql-doc-15": "body > div:not(.navheader, .navfooter)",
    "debian-handbook": "body > div[class]",
}
"""Debian packages, and where their generators put a page's content."""
PAGES_PER_MANUAL = 40
MAX_BLOCKS = 2000
COPIES = 3
"""Of each page, in each random variation."""
FOLDS = 5
SCARCE_KINDS = ("collection", "listing", "product")


class Example(NamedTuple):
    site: str
    seen: Features
    words: np.ndarray
    """Each block's number of words; none where its label is in doubt."""
    wanted: np.ndarray
    """How many of them the reference holds."""
    variation: str
    """How the page was changed, or `none`."""
    is_scarce: bool
    """Of the Chinese set, or of a kind with few pages. Training repeats it."""


def labelled_pages(pages: Path, manuals: Path) -> dict[str, list[Record]]:
    sets = {name: read_pages(pages / f"{name}.jsonl.xz") for name in PAGE_SETS}
    return sets | {"manuals": [page for name in MANUALS for page in _manual(manuals / name)]}


def all_examples(sets: dict[str, list[Record]]) -> list[Example]:
    """Each page, and variations of it. Two pages are only ever mixed within a fold."""
    groups = defaultdict(list)
    for name, records in sets.items():
        for record in records:
            page = cut_trusted(record["html"])
            if 0 < len(page.blocks) <= MAX_BLOCKS:
                labelled = Labelled(page, *_label(page, record["text"]))
                key = name, fold(site(record["url"])), record["kind"] == "article"
                if labelled.wanted.any():
                    groups[key].append((record, labelled, variations.as_tree(labelled)))
    examples = []
    for (name, _, _), group in groups.items():
        donors = [] if name == "manuals" else [tree for _, _, tree in group]
        for record, labelled, tree in group:
            is_scarce = name == "chinese-and-forums" or record["kind"] in SCARCE_KINDS
            examples += [
                Example(site(record["url"]), features(page), words, wanted, variation, is_scarce)
                for variation, (page, words, wanted) in _varied(record, labelled, tree, donors)
                if wanted.any() and len(words) <= MAX_BLOCKS
            ]
    return examples


def fold(site: str) -> int:
    return zlib.crc32(site.encode()) % FOLDS


def site(url: str) -> str:
    """About the registered domain, so that a site's hosts fall in one fold."""
    labels = (urlsplit(url).hostname or "").split(".")
    has_two_level_suffix = len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3
    return ".".join(labels[-3 if has_two_level_suffix else -2 :])


def _varied(
    record: Record, labelled: Labelled, tree: Part, donors: list[Part]
) -> Iterator[tuple[str, Labelled]]:
    yield "none", labelled
    rng = random.Random(record["url"])
    trees = []
    if record["kind"] in ("article", "forum", "documentation"):
        trees += [("shortened", variations.shortened(tree, rng)) for _ in range(2)]
    if record["kind"] == "article" and donors:
        short = variations.shortened(tree, rng)
        trees += [
            ("crowded", variations.furnished(short, rng.choice(donors), rng)),
            ("followed", variations.followed(rng.choice((tree, short)), rng.choice(donors))),
            ("parted", variations.parted(tree, rng.choice(donors), rng)),
        ]
    for _ in range(COPIES if donors else 0):
        trees += [
            ("thinned", variations.thinned(tree, rng)),
            ("furnished", variations.furnished(tree, rng.choice(donors), rng)),
            ("transplanted", variations.transplanted(tree, rng.choice(donors))),
        ]
    for variation, root in trees:
        yield variation, variations.as_page(root, labelled.page)
    if rng.random() < 0.5:
        lines = [line for line in record["text"].splitlines() if line.strip()]
        yield "bare", _bare(lines[: rng.choice((1, 2, 3, 5, 8, 20, 50))], labelled, rng)


def _label(page: Page, reference: str) -> tuple[np.ndarray, np.ndarray]:
    delimiters = Delimiters()
    texts = ["" if b.kind == MENU else render([b], delimiters).text for b in page.blocks]
    words, wanted = coverage(texts, reference)
    counts = ~doubtful(page.blocks, words, wanted)
    return words * counts, wanted * counts


def _bare(lines: list[str], source: Labelled, rng: random.Random) -> Labelled:
    """A text as an old page written by hand has it: no classes, and perhaps a few links."""
    paragraph = rng.choice(("p", "p", "p", "div"))
    body = []
    for number, line in enumerate(map(html.escape, lines)):
        is_heading = len(line) < 70 and line[-1].isalnum()
        tag = (
            "li" if line.startswith("- ") else f"h{min(number + 1, 2)}" if is_heading else paragraph
        )
        body.append(f"<{tag}>{line.removeprefix('- ')}</{tag}>")
    parts = ["".join(body) if rng.random() < 0.8 else "<br><br>".join(map(html.escape, lines))]
    links = [
        f"<a href=/>{html.escape(flow(block.text))}</a>"
        for block, words, wanted in zip(source.page.blocks, *source[1:], strict=True)
        if block.linked and 0 < words < 4 and not wanted
    ]
    if links and rng.random() < 0.5:
        menu = rng.choice(("<br>", " | ", " ", "<li>", "<p>")).join(links[: rng.randint(3, 12)])
        parts.insert(rng.random() < 0.3, menu)
    wrapper = rng.choice(("", "", "<div>", "<article>", "<main>", "<table><tr><td>"))
    part = "<td>{}</td>" if "table" in wrapper else "<div>{}</div>" if parts[1:] else "{}"
    title = rng.choice(("", html.escape(lines[0][:80])))
    page = cut_trusted(f"<title>{title}</title>{wrapper}{''.join(map(part.format, parts))}")
    words, _ = _label(page, "")
    return Labelled(page, words, words * [not block.linked for block in page.blocks])


def _manual(folder: Path) -> Iterator[Record]:
    files = sorted(path for path in folder.rglob("*.html") if path.is_file())
    for path in random.Random(0).sample(files, PAGES_PER_MANUAL):
        source = path.read_text(encoding="utf-8")
        main = cut_trusted(
            "".join(n.html or "" for n in LexborHTMLParser(source).css(MANUALS[folder.name]))
        )
        text = render(main.blocks, Delimiters()).text
        url = f"https://{folder.name.replace('.', '')}.example/{path.relative_to(folder)}"
        if text:
            yield {"url": url, "kind": folder.name, "html": source, "text": text}
