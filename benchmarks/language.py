"""The language model's accuracy beside lid.176's.

python -m benchmarks.language DATA LID_176 [--model FILE]
"""

import json
from pathlib import Path
from statistics import fmean

import typer

from classifiers.building.language import MERGED, split
from classifiers.evaluate import classification_report
from classifiers.examples import Example
from classifiers.language_id import FILE, identify, load
from classifiers.languages import language_code


def scores(model: Path, examples: list[Example]) -> dict[str, float]:
    found = identify(load(model), [e.text for e in examples])
    report = classification_report(
        [e.label for e in examples], [MERGED.get(code, code) for code, _ in found]
    )
    recall = fmean(label["recall"] for label in report["labels"].values())
    return {"accuracy": round(report["accuracy"], 4), "mean_recall": round(recall, 4)}


def compare(data: Path, peer: Path, model: Path = FILE) -> None:
    ours, theirs = (set(map(language_code, load(m).labels)) for m in (model, peer))
    _, test, english_pages = split(data, [])
    sets = {
        "English pages": english_pages,
        f"{len(ours & theirs)} languages of both": [e for e in test if e.label in theirs],
        f"all {len(ours)} languages": test,
    }
    for name, examples in sets.items():
        both = {"crawlmill": scores(model, examples), peer.name: scores(peer, examples)}
        print(f"{name}, {len(examples)} texts: {json.dumps(both)}")


if __name__ == "__main__":
    typer.run(compare)
