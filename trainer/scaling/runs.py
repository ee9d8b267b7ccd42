"""The table of runs that a fit reads: a sweep's own, or any CSV file."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from crawlmill.atomic import write_text
from crawlmill.errors import UserError
from crawlmill.rows import text_lines

FILE = "runs.csv"
BASE_CONFIG = "base.yaml"
MAX_ROWS = 10_000

Runs = dict[str, np.ndarray]
"""By column, with NaN for an empty cell."""

_SPELLINGS = {
    "flops": ("compute", "compute_budget", "budget", "c"),
    "tokens": ("training_tokens", "d"),
    "parameters": ("params", "model_size", "n"),
    "loss": ("validation_loss", "val_loss", "held_out_loss"),
}
_NAMES = {other: name for name, others in _SPELLINGS.items() for other in (name, *others)}
_GROUPS = ("mix/", "accuracy", "answer_nll")


def write_runs(folder: Path, rows: Sequence[Mapping[str, float]]) -> None:
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(folder / FILE, text.getvalue())


def read_runs(location: Path) -> Runs:
    """Columns of other names are ignored."""
    path = location / FILE if location.is_dir() else location
    with text_lines(path) as file:
        lines = file.readlines()
        first = next((line for line in lines if line.strip()), "")
        reader = csv.reader(lines, delimiter=max(",;\t", key=first.count), skipinitialspace=True)
        rows = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
    if not 1 < len(rows) <= MAX_ROWS + 1:
        raise UserError(f"{path} must hold a header and from 1 to {MAX_ROWS:,} runs")
    (_, header), *body = rows
    columns: dict[str, int] = {}
    for number, title in enumerate(header):
        title = title.strip().lower()
        name = title if title.startswith(_GROUPS) else _NAMES.get(re.sub(r"[\s-]+", "_", title))
        if name and columns.setdefault(name, number) != number:
            raise UserError(f"{path} has two columns for {name}")
    if "loss" not in columns:
        raise UserError(f"{path} has no column `loss`; its columns are {', '.join(header)[:200]}")
    for line, cells in body:
        if any(map(str.strip, cells[len(header) :])):
            raise UserError(f"{path}, line {line}: more cells than the header has")
        cells += [""] * (len(header) - len(cells))
    return {
        name: np.array([_number(cells[at], name, f"{path}, line {n}") for n, cells in body])
        for name, at in columns.items()
    }


def _number(cell: str, column: str, place: str) -> float:
    may_be_zero = column.startswith(_GROUPS)
    try:
        value = float(cell.strip() or "nan")
    except ValueError:
        value = -1
    if cell.strip() and not (math.isfinite(value) and (value > 0 or (may_be_zero and value == 0))):
        raise UserError(f"{place}: {column} is {cell!r}, not a positive number such as 2.5e9")
    if column.startswith("accuracy") and value > 1:
        raise UserError(f"{place}: {column} is {cell!r}, not a share from 0 to 1")
    return value


def with_sizes(runs: Runs) -> Runs:
    """The runs that have a loss, each with FLOPs, tokens and parameters; any two give the third."""
    runs = {name: values[~np.isnan(runs["loss"])] for name, values in runs.items()}
    empty = np.full(len(runs["loss"]), np.nan)
    flops, tokens, parameters = (runs.get(n, empty) for n in ("flops", "tokens", "parameters"))
    sizes = {
        "flops": np.where(np.isnan(flops), 6 * parameters * tokens, flops),
        "tokens": np.where(np.isnan(tokens), flops / 6 / parameters, tokens),
        "parameters": np.where(np.isnan(parameters), flops / 6 / tokens, parameters),
    }
    if not len(empty) or np.isnan(list(sizes.values())).any():
        raise UserError("each run needs its loss, and two of `flops`, `tokens` and `parameters`")
    return runs | sizes
