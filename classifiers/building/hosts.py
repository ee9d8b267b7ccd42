"""What a host's name says of pornography and gambling."""

from pathlib import Path

import numpy as np

from classifiers.building.linear import Features, fit
from classifiers.building.names import HEADS
from classifiers.building.sources import host_of, is_test, marks, rows, sections
from classifiers.building.vocabulary import Matrix, marked
from classifiers.panel.reading import HOST_HASHES, host_runs

PENALTY, BIAS_INPUT = 1.0, 10
LISTED_MASS = 0.1
"""Of the listed hosts beside the others. Only a name that is plain about it should count."""
HARMLESS_MASS = 5
_WITH_URLS = ("labels/topic-format", "labels/edu-multilingual", "raw/fineweb2", "pages/web")


def host_model(data: Path) -> dict[str, Matrix]:
    kinds = {
        host_of(row): ""
        for source in _WITH_URLS
        for number, row in enumerate(rows(data / f"{source}.jsonl.xz"))
        if not (is_test(row) or row.get("topic") == "Adult")
        and not marks(source).get(number, set()) & {"unsure", *HEADS["safety"]}
    }
    harmless = " ".join(sections("hosts.txt")[""]).split()
    kinds |= {f"{name}.org": "" for name in harmless}
    kinds |= {row["domain"]: row["category"] for row in rows(data / "labels/domains.jsonl.xz")}
    truth = np.array([[kind == label for label in HEADS["safety"]] for kind in kinds.values()])
    is_plain = ~truth.any(axis=1, keepdims=True)
    mass = is_plain + truth * (LISTED_MASS * is_plain.sum() / truth.sum(axis=0))
    mass[np.isin(list(kinds), [f"{name}.org" for name in harmless])] *= HARMLESS_MASS
    runs = marked(list(map(host_runs, kinds)), [1.0] * len(kinds), HOST_HASHES)
    features = Features(runs, np.full((len(kinds), 1), BIAS_INPUT, np.float32))
    weights = fit(features, truth.astype(np.float32), mass.astype(np.float32), PENALTY, True)
    steps = np.abs(weights[:-1]).max(axis=0).astype(np.float64) / 127
    return {
        "hosts": np.rint(weights[:-1] / steps).astype(np.int8),
        "host_layer": np.vstack([np.diag(steps), BIAS_INPUT * weights[-1]]),
    }
