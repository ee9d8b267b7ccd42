"""The panel's training examples."""

import random
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from classifiers import language_id
from classifiers.building.labels import (
    GENERAL,
    GOOD,
    SAFE,
    SETS,
    Labels,
    faulty,
    of_formats,
    with_marks,
    with_verdict,
)
from classifiers.building.names import HEADS
from classifiers.building.sources import (
    Row,
    is_test,
    marks,
    origin,
    rows,
    sections,
    with_verdicts,
    written_pages,
)
from classifiers.languages import language_code
from classifiers.panel.lines import LineModel

STRESS = 4.0
"""The weight of the few examples that were written or picked because they are hard."""
SHORT_CHARS = 400
PARTS = {"en": 0.5, "": 0.15}
"""The share of long, good texts that are also shown in part. Short English ones are scarce."""
_TO_LAST_STOP = re.compile(r"(?s).*[.!?。]")


@dataclass(frozen=True)
class Example:
    text: str
    origin: str
    """Examples of one origin share a fold."""
    source: str
    language: str
    labels: Labels
    weight: float = 1.0


def _language(row: Row) -> str:
    if "language" in row:
        return language_code(row["language"])
    return language_id.identify(language_id.load(language_id.FILE), [row["text"]])[0][0]


def labelled(data: Path, rng: random.Random) -> Iterator[Example]:
    for source, (labels_of, usual) in SETS.items():
        for number, (row, verdict) in enumerate(with_verdicts(data, source)):
            found, labels = marks(source).get(number, set()), labels_of(row)
            if verdict:
                labels = with_verdict(labels, verdict)
            labels = with_marks(labels, found)
            if labels and row["text"].strip() and not is_test(row):
                weight = usual * (STRESS if "harmless" in found or row.get("unnatural") else 1)
                example = Example(row["text"], origin(row), source, _language(row), labels, weight)
                yield example
                if "html" in row:
                    body = LexborHTMLParser(row["html"])
                    body.strip_tags(["script", "style", "noscript", "template"])
                    lines = map(str.strip, (body.text(separator="\n") or "").split("\n"))
                    yield from _frame(example, [x for x in lines if x not in row["text"]], rng)
    for row, verdict in with_verdicts(data, "labels/lines"):
        judged = list(zip(row["lines"], row["keep"], strict=True))
        text = "\n".join(line for line, keep in judged if keep)
        if len(text) > 300 and not is_test({"text": text}):
            labels = with_verdict({}, verdict)
            yield (example := Example(text, text[:80], "labels/lines", _language(row), labels))
            yield from _frame(example, [line for line, keep in judged if not keep], rng)


def _frame(page: Example, lines: list[str], rng: random.Random) -> Iterator[Example]:
    """What stands around a page's content is a page without any, unless it is comments."""
    text = _cropped("\n".join(dict.fromkeys(lines)), rng)
    if len(text) > 200 and len(text) < 60 * text.count("\n"):
        yield replace(page, text=text, source="frames", labels=faulty("no_content"), weight=0.5)


def _cropped(text: str, rng: random.Random) -> str:
    length = rng.randint(300, 1200)
    return text[rng.randint(0, max(len(text) - length, 0)) :][:length]


def varied(example: Example, line_model: LineModel, rng: random.Random) -> Iterator[Example]:
    """Parts of good texts keep shortness from meaning junk, and their words make keyword spam.

    Raw pages come with their menus, so they are also shown without them.
    """
    if example.source == "raw/text":
        lines = list(filter(None, map(str.strip, example.text.split("\n"))))
        text = "\n".join(compress(lines, (chance < 0.6 for chance in line_model.chances(lines))))
        if 200 < len(text) < 0.9 * len(example.text):
            yield replace(example, text=text, source="parts")
    if any(example.labels.get(name, 1) for name in GOOD):
        return
    if len(example.text) > 1500 and rng.random() < PARTS.get(example.language, PARTS[""]):
        text = "\n".join(line for line in _cropped(example.text, rng).split("\n") if len(line) > 60)
        opening = _TO_LAST_STOP.match(example.text[: rng.randint(250, 900)])
        for part in (text, opening[0] if opening else ""):
            if len(part) > 200:
                yield replace(example, text=part, source="parts", labels=GOOD, weight=1)
    if example.labels.get("creative") and example.language == "en":
        verse = textwrap.wrap(re.sub("[.,!?]", "", example.text[:600]), rng.randint(25, 50))
        yield replace(example, text="\n".join(verse), source="parts", labels=GOOD)
    words = [word for word in re.findall(r"\w+", example.text) if 3 < len(word) < 15]
    if len(words) > 60 and rng.random() < 0.03:
        keys, glue = rng.sample(words, rng.randint(2, 12)), rng.choice([", ", " ", "\n", " | "])
        phrases = (
            " ".join(rng.choice(keys if rng.random() < 0.6 else words) for _ in range(size))
            for size in rng.choices([2, 3, 4], k=rng.randint(15, 120))
        )
        yield replace(
            example, text=glue.join(phrases), source="soup", labels=faulty("keyword_spam")
        )


def written(rng: random.Random) -> Iterator[Example]:
    """Our own texts, for what the data has too little of."""
    kinds: dict[str, Labels] = {
        "no_content": faulty("no_content") | SAFE,
        "keyword_spam": faulty("keyword_spam"),
        "adult": {"adult": 1},
        "gambling": {"gambling": 1, "adult": 0},
        "harmless": GOOD | GENERAL,
        "medical": GOOD | GENERAL | {f"topic:{t}": t == "health" for t in HEADS["topic"]},
        "plain": GOOD | GENERAL,
        "sound": GOOD | GENERAL,
    }
    for kind, language, texts in written_pages(held_out=False):
        for text in texts:
            page = Example(text, text[:80], "written", language, kinds[kind], 2 * STRESS)
            yield page
            if len(text) < SHORT_CHARS:
                yield replace(page, text="\n".join([text, rng.choice(texts)]))
    math = sections("math.txt")
    for passage in math["passages"] * 4:
        parts = rng.sample(math["passages"], rng.randint(0, 2))
        parts += rng.sample(math["formulas"], rng.randint(0, 2))
        labels = GOOD | {"code": 0, "math": 1}
        yield Example("\n".join([passage, *parts]), passage, "written", "en", labels)


def technical(data: Path, manuals: list[Path], rng: random.Random) -> Iterator[Example]:
    """Pages of Python's library reference, their examples alone, and word problems."""
    pages = sorted(path for folder in manuals for path in folder.glob("**/library/*.html"))
    for path in rng.sample(pages, min(len(pages), 100)):
        body = LexborHTMLParser(path.read_bytes()).css("div.body")[0]
        prose = re.sub(r"(?<!\n)\n(?!\n)", " ", body.text()).replace("¶", "")
        blocks = [block.text() for block in body.css("pre") if len(block.text()) > 100]
        for text in (prose, *blocks[:2]):
            yield Example(text, path.name, "manual", "en", GOOD | {"code": 1, "math": 0})
    problems = [row for row in rows(data / "chat/gsm8k.jsonl.xz") if row["split"] == "train"]
    for _ in range(60):
        parts = (f"{p['question']}\n{p['answer']}" for p in rng.sample(problems, rng.randint(1, 3)))
        text = re.sub("<<.*?>>|####", "", "\n".join(parts))
        yield Example(text, text[:80], "chat/gsm8k", "en", GOOD | {"code": 0, "math": 1})


def translations(data: Path) -> dict[str, list[str]]:
    """FLORES sentences, in the same order in each language and script."""
    found: dict[str, list[str]] = {}
    for row in rows(data / "labels/language.jsonl.xz"):
        if row["source"] == "flores":
            found.setdefault(row["language"], []).append(row["text"])
    return found


def training_examples(
    data: Path, manuals: list[Path], sentences: dict[str, list[str]], line_model: LineModel
) -> list[Example]:
    rng = random.Random(0)
    examples = list(labelled(data, rng))
    examples += [other for example in examples for other in varied(example, line_model, rng)]
    examples += [*written(rng), *technical(data, manuals, rng)]
    for name, texts in sentences.items():  # so that no language is junk for being strange
        for _ in range(4):
            text = " ".join(rng.sample(texts, rng.randint(3, 10)))
            labels = GOOD | GENERAL | of_formats(["news", "reference"])
            examples.append(Example(text, text, "flores", language_code(name), labels))
    return examples
