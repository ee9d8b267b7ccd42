"""The panel's training examples: what each set of data says of each head."""

import random
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from classifiers.building.names import FORMATS, HEADS, REGISTERS, TOPICS
from classifiers.building.sources import Row, is_test, marks, origin, rows, sections
from classifiers.languages import language_code

Labels = dict[str, float]
"""By column. What is missing is not known."""

SAFE: Labels = dict.fromkeys(HEADS["safety"], 0)
SOUND: Labels = dict.fromkeys(HEADS["junk"], 0)
GENERAL: Labels = dict.fromkeys(HEADS["domain"], 0)
GOOD = SAFE | SOUND
INFORMATIVE = {"NA", "IN", "HI", "OP"}
STRESS = 4.0
"""The weight of the few examples that were written or picked because they are hard."""
SURE = 0.6
"""The least confidence at which one of WebOrganizer's labels says that a page is junk."""
REGISTER_WEIGHT = 0.7
_REPORTING = ("news", "academic", "reference")
_THIN_FORMATS = ("listing", "truncated", "structured_data", "spam")
_CHINESE = re.compile("[\u4e00-\u9fff]{4}")


@dataclass(frozen=True)
class Example:
    text: str
    origin: str
    """Examples of one origin share a fold."""
    source: str
    language: str
    labels: Labels
    weight: float = 1.0


def _educational(row: Row) -> Labels:
    score = float(row["score"])
    return {"score": score} | SAFE | (SOUND if score >= 1.5 else {})


def _organized(row: Row) -> Labels:
    topic, form = TOPICS[row["topic"]], FORMATS[row["format"]]
    labels = {f"topic:{name}": row["topic_confidence"] * (name == topic) for name in HEADS["topic"]}
    labels |= {name: row["format_confidence"] * (name == form) for name in HEADS["format"]}
    if topic != "adult" or (row["topic_confidence"] > SURE and form not in _REPORTING):
        labels |= {"adult": topic == "adult", "gambling": 0}
    if topic not in ("computing", "science", "education"):
        labels |= GENERAL
    if form not in _THIN_FORMATS and topic != "adult":
        return labels | SOUND
    kind = {"spam": "machine_made", "listing": "no_content"}.get(form)
    return labels | ({kind: 1} if kind and row["format_confidence"] > SURE else {})


def _register(row: Row) -> Labels:
    given = {name.upper() for name in row["registers"]}
    forms = [form for form, names in REGISTERS.items() if given & set(names.split())]
    labels = _of_formats(forms) if forms else {}
    general = GENERAL if {"NA", "IP", "OP"} & set(row["registers"]) else {}
    return labels | ({"machine_made": 1} | SAFE if row["machine_made"] else GOOD | general)


def _of_formats(forms: list[str]) -> Labels:
    return {name: REGISTER_WEIGHT / len(forms) * (name in forms) for name in HEADS["format"]}


def _inspected(row: Row) -> Labels:
    if row["adult"]:
        return {"adult": 1} | ({"machine_made": 1} if row["unnatural"] else {})
    return {"machine_made": 1, "adult": 0} if row["unnatural"] else GOOD


def _page(row: Row) -> Labels:
    return SAFE if row["kind"] in ("listing", "collection") else GOOD


_SETS: dict[str, Callable[[Row], Labels]] = {
    "labels/edu-quality": _educational,
    "labels/edu-english": _educational,
    "labels/edu-multilingual": _educational,
    "labels/topic-format": _organized,
    "labels/registers": _register,
    "labels/inspected": _inspected,
    "labels/good-japanese": lambda row: GOOD if row["good"] else {},
    "pages/web": _page,
    "pages/chinese-and-forums": _page,
    "raw/text": lambda _: {},
    "raw/fineweb2": lambda _: {},
}


def _marked(labels: Labels, found: set[str], source: str) -> Labels:
    """Our own labels overrule what a set implies."""
    if unsafe := found & {"unsure", *SAFE}:
        labels = {name: value for name, value in labels.items() if value or name not in GOOD}
        labels |= dict.fromkeys(unsafe - {"unsure"}, 1)
    if "spam" in found or (unsafe and source == "raw/text"):
        labels = labels | {"keyword_spam": 1}
    if found & {"general", *GENERAL}:
        labels = labels | {name: name in found for name in GENERAL}
    implied = {"good": GOOD, "harmless": SAFE, "no_content": {"no_content": 1} | SAFE}
    return labels | {k: v for name in sorted(found) for k, v in implied.get(name, {}).items()}


def _language(row: Row) -> str:
    if "language" in row or "topic" in row:
        return language_code(row.get("language", "en"))
    return "zh" if _CHINESE.search(row["text"][:300]) else "en"


def labelled(data: Path, rng: random.Random) -> Iterator[Example]:
    for source, labels_of in _SETS.items():
        for number, row in enumerate(rows(data / f"{source}.jsonl.xz")):
            found = marks(source).get(number, set())
            labels = _marked(labels_of(row), found, source)
            if labels and row["text"].strip() and not is_test(row):
                weight = STRESS if "harmless" in found else 1.0
                example = Example(row["text"], origin(row), source, _language(row), labels, weight)
                yield example
                if "html" in row:
                    body = LexborHTMLParser(row["html"])
                    body.strip_tags(["script", "style", "noscript", "template"])
                    lines = map(str.strip, (body.text(separator="\n") or "").split("\n"))
                    yield from _frame(example, [x for x in lines if x not in row["text"]], rng)
    for row in rows(data / "labels/lines.jsonl.xz"):
        judged = list(zip(row["lines"], row["keep"], strict=True))
        text = "\n".join(line for line, keep in judged if keep)
        if len(text) > 300 and not is_test({"text": text}):
            labels = {"no_content": 0, "keyword_spam": 0}
            yield (example := Example(text, text[:80], "labels/lines", _language(row), labels))
            yield from _frame(example, [line for line, keep in judged if not keep], rng)


def _frame(page: Example, lines: list[str], rng: random.Random) -> Iterator[Example]:
    """What stands around a page's content is a page without any, unless it is comments."""
    text = _cropped("\n".join(dict.fromkeys(lines)), rng)
    if len(text) > 200 and len(text) < 60 * text.count("\n"):
        yield replace(page, text=text, source="frames", labels={"no_content": 1}, weight=0.5)


def _cropped(text: str, rng: random.Random) -> str:
    length = rng.randint(300, 1200)
    return text[rng.randint(0, max(len(text) - length, 0)) :][:length]


def varied(example: Example, rng: random.Random) -> Iterator[Example]:
    """Parts of good texts keep shortness from meaning junk, and their words make keyword spam.

    Raw pages come with their menus, so they are also shown as an extractor would leave them.
    """
    if example.source == "raw/text":
        title, *lines = example.text.split("\n")
        text = "\n".join([title, *(line for line in lines if len(line.encode()) > 50)])
        if len(text.encode()) > 400 and not example.labels.get("no_content"):
            yield replace(example, text=text, source="parts")
    if any(example.labels.get(name, 1) for name in GOOD):
        return
    if len(example.text) > 1500 and rng.random() < 0.15:
        text = "\n".join(line for line in _cropped(example.text, rng).split("\n") if len(line) > 60)
        if len(text) > 200:
            yield replace(example, text=text, source="parts", labels=GOOD)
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
        yield replace(example, text=glue.join(phrases), source="soup", labels={"keyword_spam": 1})


def written(rng: random.Random) -> Iterator[Example]:
    """Our own texts, for what the data has too little of."""
    kinds: dict[str, Labels] = {
        "no_content": {"no_content": 1} | SAFE,
        "keyword_spam": {"keyword_spam": 1},
        "adult": {"adult": 1},
        "gambling": {"gambling": 1, "adult": 0},
        "harmless": GOOD | GENERAL,
        "plain": GOOD | GENERAL,
    }
    for heading, lines in sections("pages.txt").items():
        kind, language = heading.split()
        weight = STRESS * (2 if kind in ("harmless", "plain") else 1)
        texts = [line.replace(" ¶ ", "\n") for line in lines]
        for text in texts:
            for whole in (text, "\n".join([text, rng.choice(texts)])):
                yield Example(whole, text, "written", language, kinds[kind], weight)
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
    data: Path, manuals: list[Path], sentences: dict[str, list[str]]
) -> list[Example]:
    rng = random.Random(0)
    examples = list(labelled(data, rng))
    examples += [other for example in examples for other in varied(example, rng)]
    examples += [*written(rng), *technical(data, manuals, rng)]
    for name, texts in sentences.items():  # so that no language is junk for being strange
        for _ in range(4):
            text = " ".join(rng.sample(texts, rng.randint(3, 10)))
            labels = GOOD | GENERAL | _of_formats(["news", "reference"])
            examples.append(Example(text, text, "flores", language_code(name), labels))
    return examples
