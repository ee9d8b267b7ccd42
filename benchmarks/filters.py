"""The figures of docs/filters.md and of the model cards.

python -m benchmarks.filters models SETS      SETS is the output of benchmarks.classifier_data
python -m benchmarks.filters pii DATA PYTHON_DOCS
python -m benchmarks.filters inspected DATA
python -m benchmarks.filters math-and-code DATA
"""

import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

import pyarrow.parquet as pq
import typer
from selectolax.lexbor import LexborHTMLParser

from benchmarks.classifier_data import extracted
from benchmarks.language import held_out, rows
from classifiers.evaluate import classification_report, regression_report
from crawlmill.rows import read_rows
from pipeline.curate import curate
from pipeline.runners import Runner
from transforms.document import Document, Text
from transforms.domain import Domain
from transforms.personal.redact import find, redact_text
from transforms.quality import Quality
from transforms.text.content import Content, Span
from transforms.topic import Topic

app = typer.Typer()

Figures = dict[str, Any]
Labelled = list[tuple[Content, Any]]

GOOD_SCORE = 3
SNIPPET_BYTES = 3000
"""Pages of less HTML than this are bare test cases, with a line or two of text."""


def _english(labelled: Labelled) -> list[Document]:
    return [Document("", Text(content), language="en") for content, _ in labelled]


def quality_figures(labelled: Labelled) -> Figures:
    documents, truth = _english(labelled), [score for _, score in labelled]
    lost = [bool(removal) for removal in Quality().check_batch(documents)]
    report = regression_report(truth, [d.quality_score or 0 for d in documents])
    good = [gone for gone, score in zip(lost, truth, strict=True) if score >= GOOD_SCORE]
    return report | {"removed": fmean(lost), "good": len(good), "good_removed": fmean(good)}


def domain_figures(labelled: Labelled) -> Figures:
    Domain().check_batch(documents := _english(labelled))
    return classification_report([label for _, label in labelled], [d.domain for d in documents])


def topic_figures(labelled: Labelled) -> Figures:
    Topic().check_batch(documents := _english(labelled))
    return classification_report([x for _, x in labelled], [d.topic or "" for d in documents])


def pii_recall(data: Path) -> dict[str, tuple[int, int]]:
    """By type: the spans that are replaced whole, and all spans."""
    found: dict[str, list[bool]] = defaultdict(list)
    for row in rows(data / "labels/pii.jsonl.xz"):
        items = find(row["text"])
        for span in row["spans"]:
            is_gone = any(f.start <= span["start"] and f.end >= span["end"] for f in items)
            found[span["type"]].append(is_gone)
    return {kind: (sum(gone), len(gone)) for kind, gone in sorted(found.items())}


def _curated(records: Iterable[dict[str, Any]]) -> tuple[dict[str, str], dict[str, str]]:
    """By id, under the default recipe: the kept texts, and the reasons for removal."""
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "input.jsonl"), Path(folder, "out")
        source.write_text("".join(json.dumps(record) + "\n" for record in records))
        curate([str(source)], str(out), runner=Runner(workers=1))
        kept, removed = (pq.read_table(out / name).to_pylist() for name in ("data", "removed"))
    return {r["id"]: r["text"] for r in kept}, {r["id"]: r["reason"] for r in removed}


def inspected_figures(data: Path) -> dict[str, dict[str, tuple[int, int]]]:
    """By language and label: the excerpts removed, and all. Rules were set on the other half."""
    excerpts = list(rows(data / "labels/inspected.jsonl.xz"))
    _, removed = _curated({"id": f"n{n}", "text": row["text"]} for n, row in enumerate(excerpts))
    lost: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for number, row in enumerate(excerpts):
        groups = [row["language"], "all", *["unseen half"] * (not held_out(row["text"], 2))]
        for label in [name for name in ("adult", "unnatural") if row[name]] or ["clean"]:
            for group in groups:
                lost[group][label].append(f"n{number}" in removed)
    return {g: {name: (sum(x), len(x)) for name, x in lost[g].items()} for g in sorted(lost)}


def math_and_code_figures(data: Path) -> Figures:
    pages = list(rows(data / "pages/math-and-code.jsonl.xz"))
    kept, removed = _curated({"id": p["url"], "url": p["url"], "html": p["html"]} for p in pages)
    figures: Counter[str] = Counter()
    for page in pages:
        kind = "snippets" if len(page["html"]) < SNIPPET_BYTES else "pages"
        figures[kind] += 1
        if page["url"] in kept:
            figures[f"{kind}_kept"] += 1
            text, spans = extracted(page["html"])
            for (piece, kind), count in Counter((text[a:b], k) for a, b, k in spans).items():
                figures[kind] += count
                figures[f"{kind}_kept"] += min(kept[page["url"]].count(piece), count)
    return {**figures, "removed": removed}


@app.command()
def models(sets: Path) -> None:
    tasks: dict[str, Callable[[Labelled], Figures]] = {
        "quality": quality_figures,
        "domain": domain_figures,
        "topic": topic_figures,
    }
    for task, figures in tasks.items():
        labelled = [
            (
                Content(row["text"], tuple(Span(*s) for s in row["spans"])),
                row.get("score", row.get(task)),
            )
            for _, row in read_rows(sets / f"{task}-test.jsonl")
        ]
        print(task, json.dumps(figures(labelled)))


@app.command()
def pii(data: Path, python_docs: Path) -> None:
    print(json.dumps(pii_recall(data)))
    pages = (LexborHTMLParser(path.read_bytes()) for path in sorted(python_docs.rglob("*.html")))
    blocks = [node.text() for page in pages for node in page.css("pre")]
    changed = sum(bool(find(block, [Span(0, len(block), "code")])) for block in blocks)
    unmarked = sum(redact_text(block) != block for block in blocks)
    print(f"{changed} of {len(blocks)} code blocks change; {unmarked} if not marked as code")


@app.command()
def inspected(data: Path) -> None:
    for group, labels in inspected_figures(data).items():
        cells = (labels.get(name, (0, 0)) for name in ("adult", "unnatural", "clean"))
        print("|", " | ".join([group, *(f"{a} of {b}" if b else "" for a, b in cells)]), "|")


@app.command()
def math_and_code(data: Path) -> None:
    print(json.dumps(math_and_code_figures(data), indent=2))


if __name__ == "__main__":
    app()
