"""The training and test sets of the shipped quality, domain and topic models.

python -m benchmarks.classifier_data sets DATA DOCS OUT    writes OUT/{task}-{train,test}.jsonl
python -m benchmarks.classifier_data vectors OUT           writes OUT/words.vec

DOCS holds the unpacked Debian packages that `DOCUMENTATION` names.
"""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import typer

from benchmarks.language import held_out, rows
from classifiers.bag import EXCERPT_CHARS, bag_of_words
from classifiers.examples import read_set
from classifiers.files import model_folder
from transforms.document import Text
from transforms.extract import Extract
from transforms.lists.sites import host_and_path, suffix_list
from transforms.plain_text import plain_content
from transforms.text.content import Content

app = typer.Typer()

HERE = Path(__file__).parent
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DIMENSIONS = 96
TOPICS = {
    "a": "arts_and_entertainment",
    "b": "business_and_work",
    "c": "computing",
    "d": "food_and_drink",
    "e": "education",
    "f": "finance",
    "g": "games",
    "h": "health",
    "l": "law_and_politics",
    "o": "home_and_garden",
    "p": "sports",
    "r": "history_and_religion",
    "s": "science",
    "t": "travel",
    "v": "vehicles",
    "y": "lifestyle",
    "C": "computing",  # programming
    "k": "computing",  # near enough to programming that either domain would do
    "M": "science",  # mathematics
}
DOMAINS = {"C": "code", "k": None, "M": "math"}
DOCUMENTATION = [
    ("train", "code", "python3.11-doc/**/library/*.html"),
    ("train", "math", "gap-*/**/*_mj.html"),
    ("test", "code", "postgresql-doc-15/**/sql-*.html"),
    ("test", "math", "python-scipy-doc/**/tutorial/stats/*_*.html"),
]
PAGES_PER_SOURCE = 50
MIN_FORMULAS = 10
WRITTEN_TEXTS = 100

Labelled = tuple[str, str, Content, object]
"""Task, split, text and label."""


def letters() -> dict[str, dict[int, str]]:
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for line in (HERE / "classifier_labels.txt").read_text().splitlines():
        if line.startswith("["):
            section = found[line.strip("[]")]
        elif not line.startswith("#"):
            section |= {int(item[:-1]): item[-1] for item in line.split()}
    return found


def extracted(html: str | bytes) -> Content:
    content = Extract().content(html)
    return content if isinstance(content, Content) else Content("")


def text_split(text: str) -> str:
    return "test" if held_out(text[:80], 5) else "train"


def site_split(url: str) -> str:
    """The sites of the documentation packages stay on the side that their package is on."""
    site = suffix_list().privatesuffix(host_and_path(url)[0])
    sides = {"python.org": False, "postgresql.org": True, "scipy.org": True}
    is_test = sides.get(site, held_out(site, 3))
    return "test" if is_test else "train"


def _by_letter(split: str, content: Content, letter: str) -> Iterator[Labelled]:
    yield "topic", split, content, TOPICS[letter]
    if domain := DOMAINS.get(letter, "general"):
        yield "domain", split, content, domain


def web_examples(data: Path, splits: tuple[str, ...] = ("train", "test")) -> Iterator[Labelled]:
    labels = letters()
    for number, row in enumerate(rows(data / "labels/edu-quality.jsonl.xz")):
        if (split := text_split(row["text"])) in splits:
            content = plain_content(row["text"])
            yield "quality", split, content, row["score"]
            if letter := labels["labels/edu-quality"].get(number):
                yield from _by_letter(split, content, letter)
    for number, page in enumerate(rows(data / "pages/web.jsonl.xz")):
        letter, split = labels["pages/web"].get(number), site_split(page["url"])
        if letter and split in splits:
            yield from _by_letter(split, extracted(page["html"]), letter)
    for page in rows(data / "pages/math-and-code.jsonl.xz"):
        yield "domain", "test", extracted(page["html"]), page["kind"]


def other_examples(docs: Path) -> Iterator[Labelled]:
    for split, domain, pattern in DOCUMENTATION:
        for path in random.Random(0).sample(sorted(docs.glob(pattern)), PAGES_PER_SOURCE):
            content = extracted(path.read_bytes())
            if (split, domain) == ("train", "math"):  # a program's manual: take its mathematics
                code = tuple(span for span in content.spans if span.kind == "code")
                prose = Text(Content(content.text, code)).prose
                content = Content(prose[len(prose) // 3 :])
                if content.text[:EXCERPT_CHARS].count("$") < 2 * MIN_FORMULAS:
                    continue
            yield "domain", split, content, domain


def written_examples() -> Iterator[Labelled]:
    lines, rng = (HERE / "classifier_math.txt").read_text().splitlines(), random.Random(0)
    passages = [line for line in lines if line[0] not in "#="]
    formulas = [line[1:] for line in lines if line[0] == "="]
    yield from (("topic", "train", Content(text), TOPICS["M"]) for text in passages)
    for _ in range(WRITTEN_TEXTS):
        parts = rng.sample(passages, rng.randint(1, 4)) + rng.sample(formulas, rng.randint(0, 2))
        yield "domain", "train", Content("\n".join(parts)), "math"


@app.command()
def sets(data: Path, docs: Path, out: Path) -> None:
    """Holds out a fifth of the texts, and a third of the sites."""
    files: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for task, split, content, label in [
        *web_examples(data),
        *other_examples(docs),
        *written_examples(),
    ]:
        if content.text:
            key = "score" if task == "quality" else task
            files[f"{task}-{split}"].append({**content._asdict(), key: label})
    out.mkdir(parents=True, exist_ok=True)
    for name, items in files.items():
        (out / f"{name}.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))


@app.command()
def vectors(out: Path) -> None:
    """What a sentence encoder makes of each word alone, beside that word's input embedding."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    folder = model_folder(ENCODER)
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    texts = {example.text for example in read_set(sorted(out.glob("*-train.jsonl")), "")}
    counts = Counter(word for text in texts for word in set(bag_of_words(text).decode().split()))
    candidates = {*tokenizer.get_vocab(), *(word for word in counts if counts[word] >= 2)}
    words = sorted(word for word in candidates if word.isascii() and word.isalpha())
    words.sort(key=lambda word: len(tokenizer.tokenize(word)))  # so that batches need no padding
    parts: list[list[torch.Tensor]] = []
    with torch.inference_mode():
        for start in range(0, len(words), 512):
            batch = tokenizer(words[start : start + 512], padding=True, return_tensors="pt")
            inner = (batch["input_ids"] > tokenizer.sep_token_id)[..., None]
            states = model(**batch).last_hidden_state, model.get_input_embeddings()(batch.input_ids)
            parts.append([(state * inner).sum(1) / inner.sum(1) for state in states])
    halves = []
    for pieces in zip(*parts, strict=True):
        half = torch.cat(pieces).numpy()
        half -= half.mean(axis=0)
        half = half @ np.linalg.eigh(half.T @ half)[1][:, -DIMENSIONS:]
        halves.append(half / half.std())
    table = zip(words, np.hstack(halves).tolist(), strict=True)
    lines = (f"{word} {' '.join(f'{x:.2f}' for x in vector)}\n" for word, vector in table)
    (out / "words.vec").write_text(f"{len(words)} {2 * DIMENSIONS}\n" + "".join(lines))


if __name__ == "__main__":
    app()
