"""The figures of docs/filters.md.

python -m benchmarks.filters pii DATA PYTHON_DOCS
python -m benchmarks.filters math-and-code DATA
"""

import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import typer
from selectolax.lexbor import LexborHTMLParser

from classifiers.building.sources import rows
from pipeline.curate import curate
from pipeline.recipe_files import load_recipe
from pipeline.runners import Runner
from transforms.extract import Extract
from transforms.personal.redact import find, redact_text
from transforms.text.content import Content, Span

app = typer.Typer()

Figures = dict[str, Any]

SNIPPET_BYTES = 3000
"""Pages of less HTML than this are bare test cases, with a line or two of text."""


def pii_recall(data: Path) -> dict[str, tuple[int, int]]:
    """By type: the spans that are replaced whole, and all spans."""
    found: dict[str, list[bool]] = defaultdict(list)
    for row in rows(data / "labels/pii.jsonl.xz"):
        items = find(row["text"])
        for span in row["spans"]:
            is_gone = any(f.start <= span["start"] and f.end >= span["end"] for f in items)
            found[span["type"]].append(is_gone)
    return {kind: (sum(gone), len(gone)) for kind, gone in sorted(found.items())}


def curated(
    records: Iterable[dict[str, Any]], *settings: str
) -> tuple[dict[str, str], dict[str, str]]:
    """By id, under the default recipe: the kept texts, and the reasons for removal."""
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "input.jsonl"), Path(folder, "out")
        source.write_text("".join(json.dumps(record) + "\n" for record in records))
        curate([str(source)], str(out), load_recipe(settings=settings), Runner(workers=1))
        kept, removed = (pq.read_table(out / name).to_pylist() for name in ("data", "removed"))
    return {r["id"]: r["text"] for r in kept}, {
        r["id"]: f"{r['stage']}.{r['reason']}" for r in removed
    }


def math_and_code_figures(data: Path) -> Figures:
    pages = list(rows(data / "pages/math-and-code.jsonl.xz"))
    kept, removed = curated({"id": p["url"], "url": p["url"], "html": p["html"]} for p in pages)
    figures: Counter[str] = Counter()
    for page in pages:
        kind = "snippets" if len(page["html"]) < SNIPPET_BYTES else "pages"
        figures[kind] += 1
        if page["url"] in kept:
            figures[f"{kind}_kept"] += 1
            content = Extract().content(page["html"])
            assert isinstance(content, Content)
            text, spans = content
            for (piece, kind), count in Counter((text[a:b], k) for a, b, k in spans).items():
                figures[kind] += count
                figures[f"{kind}_kept"] += min(kept[page["url"]].count(piece), count)
    return {**figures, "removed": removed}


@app.command()
def pii(data: Path, python_docs: Path) -> None:
    print(json.dumps(pii_recall(data)))
    pages = (LexborHTMLParser(path.read_bytes()) for path in sorted(python_docs.rglob("*.html")))
    blocks = [node.text() for page in pages for node in page.css("pre")]
    changed = sum(bool(find(block, [Span(0, len(block), "code")])) for block in blocks)
    unmarked = sum(redact_text(block) != block for block in blocks)
    print(f"{changed} of {len(blocks)} code blocks change; {unmarked} if not marked as code")


@app.command()
def math_and_code(data: Path) -> None:
    print(json.dumps(math_and_code_figures(data), indent=2))


if __name__ == "__main__":
    app()
