"""The language model's examples, and its training."""

import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser

from classifiers import tasks
from classifiers.building.sources import held_out, rows
from classifiers.examples import Example
from classifiers.languages import language_code
from classifiers.train_fasttext import train_fasttext

# A model trained on this much text cannot tell these from standard Arabic and Chinese.
MERGED = dict.fromkeys(["acm", "acq", "aeb", "ajp", "apc", "ars", "ary", "arz"], "ar")
MERGED["yue"] = "zh"
PIECE_CHARS = 400
PIECES_PER_PAGE = 5
PARAGRAPHS = 400
ENGLISH = r"(?i)\b(the|and|with|this|that|you|are)\b"


def labelled_texts(data: Path) -> Iterator[Example]:
    inspected = (row for row in rows(data / "labels/inspected.jsonl.xz") if row["language_correct"])
    for row in [*rows(data / "labels/language.jsonl.xz"), *inspected]:
        code = language_code(row["language"])
        yield Example(row["text"], MERGED.get(code, code))


def labelled_pages(data: Path) -> Iterator[tuple[str, Example, str]]:
    """Site, text and HTML: Chinese by its script, English by the page's own `lang` attribute."""
    for name in ("web", "chinese-and-forums"):
        for page in rows(data / f"pages/{name}.jsonl.xz"):
            text, site = page["text"], urlsplit(page["url"]).netloc
            if len(re.findall("[\u4e00-\u9fff]", text)) > 0.2 * len(text):
                if not re.search("[\u3040-\u30ff]", text):
                    yield site, Example(text, "zh"), page["html"]
            elif text.strip() and re.search(r"<html[^>]*\slang=[\"']?en\b", page["html"], re.I):
                yield site, Example(text, "en"), page["html"]


def texts_in(html: str, selector: str) -> list[str]:
    return [" ".join(node.text().split()) for node in LexborHTMLParser(html).css(selector)]


def link_texts(html: str) -> Example:
    """Menus and names, which running text would leave to whichever language has the most noise."""
    links = " ".join(texts_in(html, "a"))
    return Example(links[len(links) // 2 :][:PIECE_CHARS], "en")


def manual_paragraphs(folder: Path) -> Iterator[Example]:
    """Technical prose: English, or translated where its folder is named like `de-DE`."""
    languages: dict[str, set[str]] = {}
    for path in sorted(folder.rglob("*.html")):
        is_translation = re.fullmatch("[a-z]{2}-[A-Z]{2}", path.parent.name)
        found = texts_in(path.read_text(errors="replace"), "p, div.para")
        language = language_code(path.parent.name) if is_translation else "en"
        languages.setdefault(language, set()).update(text for text in found if len(text) > 60)
    for language, texts in languages.items():
        if language != "en":  # untranslated paragraphs, of this edition or an older one
            texts = {text for text in texts - languages["en"] if not re.search(ENGLISH, text)}
        chosen = random.Random(0).sample(sorted(texts), min(len(texts), PARAGRAPHS))
        yield from (Example(text[:PIECE_CHARS], language) for text in chosen)


def pieces(page: Example) -> Iterator[Example]:
    stride = max(len(page.text) // PIECES_PER_PAGE, PIECE_CHARS)
    for start in range(0, len(page.text), stride):
        yield Example(page.text[start : start + PIECE_CHARS], page.label)


class Split(NamedTuple):
    train: list[Example]
    test: list[Example]
    english_pages: list[Example]


def split(data: Path, manuals: list[Path]) -> Split:
    """Holds out a tenth of the texts, and the pages of a third of the sites."""
    texts, pages = list(labelled_texts(data)), list(labelled_pages(data))
    train = [e for e in texts if not held_out(e.text[:80], 10)]
    for site, page, html in pages:
        if not held_out(site, 3):
            train += [*pieces(page), *([link_texts(html)] if page.label == "en" else [])]
    return Split(
        train + [paragraph for folder in manuals for paragraph in manual_paragraphs(folder)],
        [e for e in texts if held_out(e.text[:80], 10)],
        [page for site, page, _ in pages if held_out(site, 3) and page.label == "en"],
    )


def build(data: Path, manuals: list[Path], out: Path) -> None:
    train_fasttext(tasks.language_views(split(data, manuals).train, 0), out, tasks.LANGUAGE, 0)
