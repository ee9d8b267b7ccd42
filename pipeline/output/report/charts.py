"""The geometry of a histogram, in percent of its frame."""

from dataclasses import dataclass
from math import log1p, sqrt
from typing import NamedTuple

BARS = 40


class Bar(NamedTuple):
    left: float
    width: float
    passed: float
    failed: float
    label: str


@dataclass(frozen=True)
class Histogram:
    bars: list[Bar]
    limits: list[tuple[float, str]]
    low: str
    high: str
    is_logarithmic: bool
    passed: int
    failed: int


def histogram(counts: dict[str, dict[str, int]]) -> Histogram:
    """Heights go by the square root, so that the thin tail at a threshold shows."""
    passed, failed, limits = (
        {float(value): count for value, count in counts.get(side, {}).items()}
        for side in ("passed", "failed", "limits")
    )
    low, high = min(*passed, *failed, *limits, 0), max(*passed, *failed, *limits, 0) or 1
    is_logarithmic = low == 0 and high > 100

    def place(value: float) -> float:
        share = log1p(value) / log1p(high) if is_logarithmic else (value - low) / (high - low)
        return share * (BARS - 1) + 1e-9

    columns: dict[int, dict[float, tuple[int, int]]] = {}
    for value in sorted({*passed, *failed}):
        columns.setdefault(int(place(value)), {})[value] = (
            passed.get(value, 0),
            failed.get(value, 0),
        )
    tallest = max(sum(map(sum, column.values())) for column in columns.values())
    bars = []
    for number, column in columns.items():
        good, bad = (sum(side) for side in zip(*column.values(), strict=True))
        unit = 100 * sqrt((good + bad) / tallest) / (good + bad)
        label = f"from {min(column):g}: {good:,} passed, {bad:,} removed"
        bars.append(Bar(100 * number / BARS, 100 / BARS, good * unit, bad * unit, label))
    lines = [(100 * place(limit) / BARS, f"{limit:g}") for limit in sorted(limits)]
    totals = sum(passed.values()), sum(failed.values())
    return Histogram(bars, lines, f"{low:g}", f"{high:g}", is_logarithmic, *totals)
