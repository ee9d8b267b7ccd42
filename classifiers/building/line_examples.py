"""Pages as lines of bare text, each with whether it is boilerplate."""

import random
import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from classifiers.building.sources import (
    Row,
    is_test,
    origin,
    rows,
    sections,
    with_verdicts,
    written_pages,
)

BY_PEOPLE = "labels/lines"
BY_VERDICT = ("labels/topic-format", "raw/text", "raw/fineweb2", "labels/edu-multilingual")
SOURCES = (BY_PEOPLE, "pages/web", "pages/chinese-and-forums", *BY_VERDICT)
BLOCKS = (
    "address,article,aside,blockquote,br,button,caption,dd,div,dt,figcaption,footer,form,h1,h2,h3,"
    "h4,h5,h6,header,label,legend,li,main,nav,ol,option,p,section,summary,table,title,tr,ul"
)
_BREAK = "\ue000"
_NOT_WORD = re.compile(r"[\W_]+")
_SENTENCE = re.compile(r"(?<=[.!?]) ")
_SPOKEN = re.compile(r"\b(I|me|my|we|s?he|her|his|you|the|And|But|is|was)\b")
SHORT_CHARS, RUN_CHARS = 25, 20
MAX_LINES = 500


class Page(NamedTuple):
    origin: str
    source: str
    lines: list[str]
    boilerplate: list[bool]


def _page(of: tuple[str, str], lines: list[tuple[str, bool]]) -> Page:
    filled = [(line.strip(), is_out) for line, is_out in lines if line.strip()]
    return Page(*of, [line for line, _ in filled], [is_out for _, is_out in filled])


def all_lines(html: str | bytes, root: str = "html") -> list[str]:
    """As a WET file has them."""
    tree = LexborHTMLParser(html)
    tree.strip_tags(["script", "style", "noscript", "template", "svg", "iframe"])
    for node in tree.css("pre"):
        node.replace_with(f"\n{node.text()}\n".replace("\n", _BREAK))
    for selector, mark in ((BLOCKS, _BREAK), ("td,th", " ")):
        for node in tree.css(selector):
            node.insert_before(mark)
            node.insert_after(mark)
    lines = (" ".join(line.split()) for line in tree.css(root)[0].text().split(_BREAK))
    return list(filter(None, lines))


def _judged(row: Row) -> list[tuple[str, bool]]:
    """By the page's reference text. A few words are in it by chance, unless they are a line."""
    known = {_NOT_WORD.sub("", line.lstrip("0123456789")) for line in row["text"].split("\n")}
    known.discard("")
    whole, lines = _NOT_WORD.sub("", row["text"]), all_lines(row["html"])
    keys = [_NOT_WORD.sub("", line) for line in lines]
    is_in = [
        fmean([key[n : n + RUN_CHARS] in whole for n in range(0, len(key), RUN_CHARS)]) > 0.5
        if len(key) > SHORT_CHARS
        else key in whole
        for key in keys
    ]
    judged: list[tuple[str, bool]] = []
    for found, run in groupby(range(len(lines)), is_in.__getitem__):
        numbers = list(run)
        is_sure = found and any(len(keys[n]) > SHORT_CHARS for n in numbers)
        sure = [n for n in numbers if len(keys[n]) > SHORT_CHARS or keys[n] in known]
        judged += ((lines[n], not (is_sure and sure[0] <= n <= sure[-1])) for n in numbers)
    return judged


def _judged_by_people(data: Path, held_out: bool) -> Iterator[Page]:
    for row in rows(data / f"{BY_PEOPLE}.jsonl.xz"):
        judged = [(line, not keep) for line, keep in zip(row["lines"], row["keep"], strict=True)]
        text = "\n".join(line for line, is_out in judged if not is_out)
        if is_test({"text": text}) == held_out:
            yield _page((text[:80], BY_PEOPLE), judged)


def _with_verdict(data: Path, source: str, held_out: bool) -> Iterator[Page]:
    for row, verdict in with_verdicts(data, source):
        out = verdict.get("boilerplate")
        if out is not None and is_test(row) == held_out:
            lines = filter(str.strip, row["text"].split("\n"))
            yield _page((origin(row), source), [(line, n in out) for n, line in enumerate(lines)])


def _with_reference(data: Path, source: str, held_out: bool) -> Iterator[Page]:
    for row in rows(data / f"{source}.jsonl.xz"):
        if is_test(row) == held_out and row["kind"] not in ("listing", "collection"):
            page = _page((origin(row), source), _judged(row))
            kept = sum(
                len(x) for x, out in zip(page.lines, page.boilerplate, strict=True) if not out
            )
            if kept > 0.7 * len(row["text"]) and len(page.lines) <= MAX_LINES:
                yield page


def real_pages(
    data: Path, held_out: bool = False, sources: Sequence[str] = SOURCES
) -> Iterator[Page]:
    for source in sources:
        if source == BY_PEOPLE:
            yield from _judged_by_people(data, held_out)
        elif source in BY_VERDICT:
            yield from _with_verdict(data, source, held_out)
        else:
            yield from _with_reference(data, source, held_out)


def thinned(page: Page, rng: random.Random) -> Page:
    """As an extractor that missed little or nothing would leave it."""
    share, lines = rng.choice([0, 0.1, 0.25]), []
    for is_out, run in groupby(
        zip(page.lines, page.boilerplate, strict=True), lambda line: line[1]
    ):
        group = list(run)
        while group:
            size = rng.randint(1, 5)
            lines += group[:size] if not is_out or rng.random() < share else []
            del group[:size]
    return _page((page.origin, page.source), lines)


def _verse(text: str, rng: random.Random) -> list[str]:
    lines = textwrap.wrap(text[: rng.randint(200, 1200)], rng.randint(22, 50))
    if rng.random() < 0.7:
        lines = [line.replace(".", "").rstrip(",") for line in lines]
    if rng.random() < 0.6:
        lines = [line[:1].upper() + line[1:] for line in lines]
    return lines + lines[:4] * rng.choice([0, 0, 2])


def _poems(text: str) -> Iterator[list[str]]:
    """Of a page of creative writing: long runs of short lines with the small words of speech."""
    filled = filter(str.strip, text.split("\n"))
    for is_short, run in groupby(filled, lambda line: len(line) < 80):
        lines = list(run)
        spoken = [number for number, line in enumerate(lines) if _SPOKEN.search(line)]
        if is_short and len(spoken) >= max(10, 0.5 * len(lines)):
            yield lines[spoken[1] : spoken[-3]]


def sound_texts(data: Path, manuals: list[Path], rng: random.Random) -> Iterator[Page]:
    """Short lines that all belong: verse, wrapped mail and books, dialogue, manuals and sums."""

    def sound(name: str, lines: list[str]) -> Page:
        return _page((name, "sound"), [(line, False) for line in lines[:150]])

    for row in rows(data / "labels/registers.jsonl.xz"):
        text, names = row["text"], set(row["registers"])
        is_told = bool(names & {"LY", "pb", "nb", "PB", "NB", "ID", "SP"})
        if not (is_test(row) or row["machine_made"]) and rng.random() < (0.2 if is_told else 0.03):
            forms = (_verse(text, rng), textwrap.wrap(text, 72), _SENTENCE.split(text))
            yield sound(origin(row), rng.choice(forms)[:40])
    for row in rows(data / "labels/topic-format.jsonl.xz"):
        if row["format"] == "Creative Writing" and not is_test(row):
            prose = " ".join(line for line in row["text"].split("\n") if len(line) > 100)
            yield sound(origin(row), _verse(prose, rng))
            yield from (sound(origin(row), lines) for lines in _poems(row["text"]))
    for row in rows(data / "labels/edu-english.jsonl.xz"):
        if float(row["score"]) >= 2 and not is_test(row):
            yield sound(origin(row), row["text"].split("\n")[:40])
    for kind, _, texts in written_pages(held_out=False):
        if kind == "plain":
            yield from (sound(text[:80], text.split("\n")) for text in texts * 2)
    paths = sorted(path for folder in manuals for path in folder.glob("**/library/*.html"))
    for path in rng.sample(paths, min(len(paths), 60)):
        lines = all_lines(path.read_text(encoding="utf-8").replace("¶", ""), "div.body")
        yield sound(path.name, lines[rng.randrange(len(lines) // 2 + 1) :])
    math = sections("math.txt")
    for _ in range(40):
        lines = rng.sample(math["passages"], 3) + rng.sample(math["formulas"], 5)
        yield sound(lines[0], rng.sample(lines, len(lines)))


def framed(text: Page, page: Page) -> Page:
    """A text in the place of a page's own."""
    own = [number for number, is_out in enumerate(page.boilerplate) if not is_out] or [0]
    above, below = page.lines[: own[0]][-30:], page.lines[own[-1] + 1 :][:30]
    flags = [True] * len(above) + text.boilerplate + [True] * len(below)
    return text._replace(lines=above + text.lines + below, boilerplate=flags)


def training_pages(data: Path, manuals: list[Path]) -> list[Page]:
    rng = random.Random(0)
    real, sound = list(real_pages(data)), list(sound_texts(data, manuals, rng))
    pages = [*real, *(thinned(page, rng) for page in real if page.source not in BY_VERDICT), *sound]
    pages += [framed(text, rng.choice(real)) for text in sound if rng.random() < 0.3]
    return [page for page in pages if page.lines]
