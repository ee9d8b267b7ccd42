"""Measures the extractor.

    python -m benchmarks.extraction score PAGES             the shipped model, on its training pages
    python -m benchmarks.extraction speed PAGES             CPU time beside trafilatura
    python -m benchmarks.extraction cross-validate PAGES MANUALS

PAGES is a folder of page sets (`*.jsonl.xz`), MANUALS a folder of unpacked Debian packages.
"""

import json
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer

with warnings.catch_warnings(action="ignore"):
    import trafilatura

from benchmarks.extraction_scores import score
from transforms.extract import Extract
from transforms.html.delimiters import delimiters_of
from transforms.html.network import Network
from transforms.html.render import render
from transforms.html.training.examples import FOLDS, all_examples, fold, labelled_pages, site
from transforms.html.training.references import read_pages
from transforms.text.content import Content

HEADER = "text/html; charset=utf-8"

app = typer.Typer(help=__doc__, add_completion=False, rich_markup_mode=None)


def text_of(extract: Extract, html: str) -> str:
    content = extract.content(html)
    return content.text if isinstance(content, Content) else ""


@app.command("score")
def score_sets(pages: Path) -> None:
    """Scores both extractors of the recipe, and trafilatura on its own."""
    extractors: dict[str, Callable[[str], str]] = {
        "crawlmill": lambda html: text_of(Extract(), html),
        "trafilatura in crawlmill": lambda html: text_of(Extract(extractor="trafilatura"), html),
        "trafilatura alone": lambda html: trafilatura.extract(html) or "",
    }
    for path in sorted(pages.glob("*.jsonl.xz")):
        records = read_pages(path)
        for name, extractor in extractors.items():
            scores = score(records, (extractor(record["html"]) for record in records))
            print(f"{path.name}, {name}: {json.dumps(scores)}", flush=True)


@app.command()
def speed(pages: Path, page_set: str = "web", every: int = 1) -> None:
    """Times both from bytes to text. They take turns, so that a busy machine slows both."""
    bodies = [page["html"].encode() for page in read_pages(pages / f"{page_set}.jsonl.xz")[::every]]
    extract = Extract()
    extractors: dict[str, Callable[[bytes], Any]] = {
        "crawlmill": lambda body: extract.content(body, HEADER),
        "trafilatura": trafilatura.extract,
    }
    seconds = dict.fromkeys(extractors, 0.0)
    for start in range(0, len(bodies), 25):
        for name, extractor in extractors.items():
            began = time.process_time()
            for body in bodies[start : start + 25]:
                extractor(body)
            seconds[name] += time.process_time() - began
    for name, total in seconds.items():
        print(f"{name}: {1000 * total / len(bodies):.1f} ms of CPU a page")
    print(f"ratio: {seconds['trafilatura'] / seconds['crawlmill']:.1f}")


@app.command()
def cross_validate(pages: Path, manuals: Path) -> None:
    """Scores every page with a model that saw no page of its site."""
    from transforms.html.training.fit import Settings, train  # only this command needs torch

    sets = labelled_pages(pages, manuals)
    examples = all_examples(sets)
    networks = [
        Network(train([e for e in examples if fold(e.site) != held_out], Settings()))
        for held_out in range(FOLDS)
    ]
    for name, records in sets.items():
        texts = []
        for record in records:
            network = networks[fold(site(record["url"]))]
            page, blocks = Extract().main_blocks(record["html"].encode(), network)
            texts.append(render(blocks, delimiters_of("\n".join(page.scripts))).text)
        print(f"{name}: {json.dumps(score(records, texts))}")


if __name__ == "__main__":
    app()
