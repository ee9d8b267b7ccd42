"""Histograms, examples and top lists. They merge, and their size does not follow the corpus."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.engine.counters import Counters
from transforms.document import Document
from transforms.text.hashing import hash_text
from transforms.verdicts import Measure

SAMPLED_UNITS = 512
"""Of a phase with more units than this, only about this many add to the sample."""
EXAMPLES = 5
TOP = 25
SITE_CANDIDATES = 500
EXCERPT_CHARS = 400
MAX_SITE_CHARS = 255
_SIZES = {"lines": TOP, "clusters": TOP, "random": 60}

Item = dict[str, Any]
"""An entry of a list. Lists are sorted by `rank`, and hold each `key` once."""


def is_sampled(number: int, units: int) -> bool:
    return number % -(-units // SAMPLED_UNITS) == 0


def site_counts(urls: pa.Array | pa.ChunkedArray) -> Counter[str]:
    pattern = r"^[a-z][a-z0-9+.-]*://(?:[^/?#]*@)?(?:www\.)?(?P<site>[^/?#:]+)"
    sites = pc.struct_field(pc.extract_regex(pc.utf8_lower(urls), pattern), "site").drop_null()
    sites = pc.utf8_slice_codeunits(sites, 0, MAX_SITE_CHARS)
    return Counter({row["values"]: row["counts"] for row in pc.value_counts(sites).to_pylist()})


class Sample:
    def __init__(self) -> None:
        self.histograms = Counters()
        """By rule: `passed` and `failed` counts by rounded value, and its `limits`."""
        self.lists: dict[str, list[Item]] = defaultdict(list)
        self.sites: Counter[str] = Counter()
        self._kept: dict[tuple[str, int], Item] = {}

    def merge(self, stored: dict[str, Any] | None) -> None:
        if stored:
            self.histograms.merge(stored["histograms"])
            self.sites.update(stored["sites"])
            for name, items in stored["lists"].items():
                self._add(name, items)

    def as_json(self) -> dict[str, Any]:
        sites = sorted(self.sites.items(), key=lambda site: (-site[1], site[0]))[:SITE_CANDIDATES]
        return {"histograms": self.histograms.counts, "lists": self.lists, "sites": dict(sites)}

    def add_removed(self, row: dict[str, Any], text: str, measures: Sequence[Measure]) -> None:
        """Examples come nearest the threshold first, and where there is none, as if by lot."""
        failed = next((m for m in measures if m.reason == row["reason"]), None)
        distance = failed and max(failed.minimum - failed.value, failed.value - failed.maximum)
        item = _example(row["id"], row["url"], row["language"], text) | {"detail": row["detail"]}
        rank = [float(distance or 0), hash_text(row["id"])]
        self._add(f"removed {row['stage']}.{row['reason']}", [item | {"rank": rank}])

    def add_kept(self, documents: Sequence[Document]) -> None:
        """Only documents that are in the corpus, since the report shows their text."""
        for d in documents:
            self._kept[d.id, d.offset] = _example(d.id, d.url, d.language, d.text)
        drawn = [self._kept[d.id, d.offset] | {"rank": [hash_text(d.id)]} for d in documents]
        self._add("random", drawn)
        items = [
            _example(d.id, d.url, d.language, d.text)
            | {"size": d.cluster_size, "rank": [-d.cluster_size, hash_text(d.id)]}
            for d in documents
            if d.cluster_size > 1
        ]
        self._add("clusters", items)

    def add_trace(self, trace: pa.Table) -> None:
        """Takes the measures and cuts of the documents that were added since the last call."""
        lines = trace.filter(pc.field("line").is_valid() & pc.field("value").is_valid())
        lines = lines.group_by("line", use_threads=False).aggregate([("value", "max")])
        lines = lines.sort_by([("value_max", "descending"), ("line", "ascending")]).slice(0, TOP)
        for line, count in zip(*lines.to_pydict().values(), strict=True):
            text = line[:EXCERPT_CHARS]
            self._add("lines", [{"key": text, "count": int(count), "rank": [-count, text]}])

        measures = trace.filter(pc.field("rule").is_valid() & pc.is_finite(pc.field("value")))
        names = pc.binary_join_element_wise(measures["stage"], measures["rule"], ".")
        names = names.combine_chunks().dictionary_encode()
        numbers = np.array([measures[name].to_numpy() for name in ("value", "minimum", "maximum")])
        owners, codes = measures.select(["id", "offset"]).columns, names.indices.to_numpy()
        for code, name in enumerate(names.dictionary.to_pylist()):
            rows = np.flatnonzero(codes == code)
            self._add_rule(name, numbers[:, rows], rows, owners)
        self._kept.clear()

    def _add_rule(
        self, name: str, numbers: np.ndarray, rows: np.ndarray, owners: list[pa.ChunkedArray]
    ) -> None:
        """`owners` has the ids and offsets of the measures' documents at `rows`."""
        values, lows, highs = numbers
        margins, bins = np.minimum(values - lows, highs - values), _rounded(values)
        for side, chosen in (("passed", margins >= 0), ("failed", margins < 0)):
            for value, count in sorted(Counter(bins[chosen].tolist()).items()):
                self.histograms.add(name, side, f"{value:.3g}", amount=count)
        for limit, count in sorted(Counter(numbers[1:].ravel().tolist()).items())[:TOP]:
            if abs(limit) < inf:
                self.histograms.add(name, "limits", f"{limit:.3g}", amount=count)

        items: list[Item] = []
        for at in np.argsort(margins, kind="stable")[np.count_nonzero(margins < 0) :]:
            if kept := self._kept.get(tuple(column[rows[at]].as_py() for column in owners)):
                rank = [min(float(margins[at]), 1e300), hash_text(kept["key"])]
                items.append(kept | {"detail": f"{values[at]:.6g}", "rank": rank})
                if len(items) == EXAMPLES:
                    break
        self._add(f"kept {name}", items)

    def _add(self, name: str, items: list[Item]) -> None:
        best: dict[str, Item] = {}
        for item in sorted([*self.lists[name], *items], key=lambda item: item["rank"]):
            best.setdefault(item["key"], item)
        self.lists[name] = list(best.values())[: _SIZES.get(name, EXAMPLES)]


def _example(id: str, url: str | None, language: str, text: str) -> Item:
    return {
        "key": id[:EXCERPT_CHARS],
        "url": url and url[:EXCERPT_CHARS],
        "language": language,
        "text": text[:EXCERPT_CHARS] + "…" * (len(text) > EXCERPT_CHARS),
    }


def _rounded(values: np.ndarray) -> np.ndarray:
    """Down to two significant digits, and to thousandths at the finest."""
    steps = 10.0 ** (np.floor(np.log10(np.maximum(np.abs(values), 0.01))) - 1)
    return np.floor(values / steps + 1e-9) * steps
