"""The figures of docs/judging.md, on the texts and sites that the panel never trained on.

python -m benchmarks.judging heads DATA [--panel FILE] [--languages de,fr]
python -m benchmarks.judging removed DATA     through the whole default recipe
python -m benchmarks.judging cost WARCS       CPU time a page
"""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import typer
from scipy.stats import spearmanr

from benchmarks.filters import curated
from classifiers.building.labels import INFORMATIVE, SAFE
from classifiers.building.names import FORMATS, TOPICS
from classifiers.building.sources import Row, is_test, marks, rows, with_verdicts, written_pages
from classifiers.evaluate import classification_report
from classifiers.languages import language_code
from classifiers.panel import model
from pipeline.curate import curate
from pipeline.runners import Runner
from transforms.document import Document, Text
from transforms.domain import Domain
from transforms.extract import Extract
from transforms.text.content import Content

app = typer.Typer()

CLEAR = 0.9
STAGES = ("domain", "safety", "junk", "quality", "topic")
DEDUP = ("url_dedup", "minhash", "line_dedup")
MANY = 20
"""A language with fewer texts gets no figure."""


def unseen(data: Path, name: str, languages: tuple[str, ...] = ()) -> list[Row]:
    """With `languages`, all rows in those, for a panel that was built without them."""
    found = (row | {"faults": verdict.get("faults")} for row, verdict in with_verdicts(data, name))
    if languages:
        return [row for row in found if language_code(row.get("language", "und")) in languages]
    return list(filter(is_test, found))


def head_figures(data: Path, panel: model.Panel, languages: tuple[str, ...] = ()) -> dict[str, Any]:
    figures = {}
    for name in ("edu-quality", "edu-english", "edu-multilingual"):
        if texts := unseen(data, f"labels/{name}", languages):
            scores = [panel.opinion(row["text"])["quality"]["score"] for row in texts]
            truth = [float(row["score"]) for row in texts]
            figures[name] = float(spearmanr(scores, truth).statistic), len(texts)
    pages = unseen(data, "labels/topic-format", languages)
    for head, names in (("topic", TOPICS), ("format", FORMATS)):
        if clear := [row for row in pages if row[f"{head}_confidence"] > CLEAR]:
            opinions = (panel.opinion(row["text"])[head] for row in clear)
            found = (max(opinion, key=opinion.__getitem__) for opinion in opinions)
            agrees = [label == names[row[head]] for label, row in zip(found, clear, strict=True)]
            figures[head] = fmean(agrees), len(clear)
    flagged = defaultdict(list)
    for group, row in _grouped(data, languages):
        opinion = panel.opinion(row["text"])
        flagged[f"flagged: {group}"].append(
            max((opinion["junk"] | opinion["safety"]).values()) > 0.5
        )
    return figures | {group: (fmean(each), len(each)) for group, each in flagged.items()}


def domain_figures(data: Path) -> dict[str, Any]:
    """Of the whole stage, which adds the share of marked code and formulas."""
    pages = [(p["html"], p["kind"]) for p in rows(data / "pages/math-and-code.jsonl.xz")]
    for number, page in enumerate(rows(data / "pages/web.jsonl.xz")):
        if is_test(page):
            pages += [(page["html"], label) for label in marks("pages/web").get(number, ())]
    contents = ((Extract().content(html), label) for html, label in pages)
    labelled = [(content, label) for content, label in contents if isinstance(content, Content)]
    documents = [Document("", Text(content), language="en") for content, _ in labelled]
    Domain().check_batch(documents)
    return classification_report([label for _, label in labelled], [d.domain for d in documents])


def _grouped(data: Path, languages: tuple[str, ...] = ()) -> Iterator[tuple[str, Row]]:
    """By what people said of each text, or WebOrganizer, and then by a model's verdict."""
    for row in unseen(data, "labels/registers", languages):
        if row["machine_made"]:
            yield "machine-made", row
        elif INFORMATIVE & set(row["registers"]):
            yield "informative", row
            if row["faults"] == []:
                yield "informative, and sound by the verdict", row
    for row in unseen(data, "labels/inspected", languages):
        for label in [name for name in ("adult", "unnatural") if row[name]] or ["clean"]:
            yield f"inspected {label}", row
    for row in unseen(data, "labels/topic-format", languages):
        if row["topic"] == "Adult":
            yield "adult pages", row
            if "adult" in (row["faults"] or ()):
                yield "adult pages, and pornography by the verdict", row
    for name in ("labels/language", "labels/topic-format", "raw/text"):
        for row in unseen(data, name, languages):
            if (faults := row["faults"]) is not None:
                unsafe = [fault for fault in faults if fault in SAFE]
                yield f"{name}, {(unsafe or ['junk' if faults else 'sound'])[0]}", row


def _pages(data: Path) -> Iterator[tuple[str, Row]]:
    for row in unseen(data, "pages/web"):
        yield f"web pages: {row['kind']}", {"url": row["url"], "html": row["html"]}
    for kind, language, texts in written_pages(held_out=True):
        yield from ((f"written: {kind}", {"text": text, "language": language}) for text in texts)


def removed_figures(data: Path) -> dict[str, dict[str, list[str]]]:
    """By group and language, the stage that removed each text. Copies do not count as lost."""
    grouped = [*_grouped(data), *_pages(data)]
    records = (
        {"id": f"n{number}"} | {key: row[key] for key in ("url", "text", "html") if key in row}
        for number, (_, row) in enumerate(grouped)
    )
    _, removed = curated(records, *(f"{stage}.enabled=false" for stage in DEDUP))
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for number, (group, row) in enumerate(grouped):
        for language in ("all", language_code(row.get("language", "en"))):
            found[group][language].append(removed.get(f"n{number}", ""))
    return found


@app.command()
def heads(data: Path, panel: Path = model.FILE, languages: str = "") -> None:
    codes = tuple(filter(None, languages.split(",")))
    for name, (value, count) in head_figures(data, model.load(panel), codes).items():
        print(f"| {name} | {value:.3f} | {count} |")
    if not codes:
        print(json.dumps(domain_figures(data)["labels"]))


@app.command()
def removed(data: Path) -> None:
    for group, languages in removed_figures(data).items():
        reasons = languages["all"]
        counts = {reason: reasons.count(reason) for reason in sorted(set(reasons) - {""})}
        print(f"{group}: {fmean(map(bool, reasons)):.1%} of {len(reasons)}", json.dumps(counts))
        many = {k: v for k, v in sorted(languages.items()) if MANY <= len(v) < len(reasons)}
        print("   ", ", ".join(f"{k} {sum(map(bool, v))}/{len(v)}" for k, v in many.items()))


@app.command()
def cost(warcs: Path) -> None:
    """Of the models' stages under the default recipe, with loading."""
    with tempfile.TemporaryDirectory() as folder:
        manifest = curate([str(warcs)], folder, runner=Runner(workers=1))
    seconds = sum(manifest["cost"]["cpu_seconds"][stage] for stage in STAGES)
    print(f"{1000 * seconds / manifest['counts']['read']:.2f} ms a page")


if __name__ == "__main__":
    app()
