"""Running the rows, two commands at a time, and printing them as Markdown."""

import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks.commands.inputs import SCALES, Inputs
from benchmarks.commands.rows import OUT, ROWS, Command, Copy
from benchmarks.measure import measure
from benchmarks.workbench import Workbench

ONE_THREAD = [f"{name}_NUM_THREADS=1" for name in ("OMP", "OPENBLAS", "RAYON")]
ENOUGH_SECONDS, MAX_REPEATS = 1.5, 5
"""A short command runs again until it has taken this long, and the median counts."""
HEADER = (
    "| command | large input | beside | CPU s, small | large | its CPU s, small | large "
    "| ratio, small | large | growth |",
    f"| --- | --- | --- |{' ---: |' * 7}",
)


def commands(bench: Workbench, names: Sequence[str] = ()) -> Iterator[str]:
    sizes = [Inputs(bench, scale) for scale in SCALES]
    rows = {name: [ROWS[name](inputs) for inputs in sizes] for name in names or ROWS}
    with ThreadPoolExecutor(2) as threads:
        costs: dict[Command, Future[float]] = {}
        for name, (small, large) in rows.items():
            for number, line in enumerate((large.ours, large.other, small.ours, small.other)):
                if line not in costs:
                    out = bench.folder / f"out-commands/{name}-{number}"
                    costs[line] = threads.submit(_cpu_seconds, line, out)
        yield from HEADER
        try:
            for small, large in rows.values():
                ours = [costs[row.ours].result() for row in (small, large)]
                other = [costs[row.other].result() for row in (small, large)]
                ratios = [a / b for a, b in zip(ours, other, strict=True)]
                cells = [f"{figure:.2f}" for figure in (*ours, *other, *ratios)]
                cells = [large.title, large.input, large.beside, *cells, f"{ours[1] / ours[0]:.1f}"]
                yield f"| {' | '.join(cells)} |"
        finally:
            threads.shutdown(cancel_futures=True)


def _cpu_seconds(command: Command, out: Path) -> float:
    out.parent.mkdir(exist_ok=True)
    seconds: list[float] = []
    while sum(seconds) < ENOUGH_SECONDS and len(seconds) < MAX_REPEATS:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        words = [_filled(word, out) for word in command]
        seconds.append(measure(["env", *ONE_THREAD, *words], out.with_suffix(".log")).cpu_s)
    shutil.rmtree(out)
    return median(seconds)


def _filled(word: object, out: Path) -> object:
    if isinstance(word, Copy):
        return shutil.copytree(word.folder, out / "copy")
    return str(word).replace(OUT, str(out))
