"""The case `explain`: one page's story from a corpus of a thousand, and of a million."""

import shutil
from collections.abc import Iterator
from functools import partial
from statistics import median

import pyarrow.parquet as pq

from benchmarks.measure import measure
from benchmarks.tiled import renamed, write_tiled
from benchmarks.workbench import BIN, Workbench

DOCUMENTS = TILES = 1000
REPEATS = 5


def explain(bench: Workbench) -> Iterator[str]:
    bench.ours("thousand", bench.generated("planted", DOCUMENTS))
    small, large = bench.folder / "out-thousand", bench.folder / "out-million"
    shutil.rmtree(large, ignore_errors=True)
    write_tiled(small, large, TILES)
    removed = pq.read_table(small / "removed", filters=[("stage", "=", "minhash")]).to_pylist()[0]
    kept = pq.read_table(small / "data", filters=[("id", "=", removed["duplicate_of"])])
    run = partial(measure, log=bench.folder / "explain.log")
    for fate, row in (("kept", kept.to_pylist()[0]), ("removed", removed)):
        for column in ("id", "url"):
            pages = {small: row[column], large: renamed(row[column], TILES * 2 // 3)}
            commands = [[BIN / "crawlmill", "explain", *page] for page in pages.items()]
            rounds = [list(map(run, commands)) for _ in range(REPEATS)]
            (cpu, wall, *_), (more_cpu, more_wall, *_) = (
                map(median, zip(*costs, strict=True)) for costs in zip(*rounds, strict=True)
            )
            yield (
                f"a {fate} page by {column}: {wall:.2f} s of a thousand, {more_wall:.2f} s of a "
                f"million; {more_wall / wall:.2f} times as long, {more_cpu / cpu:.2f} times the CPU"
            )
    shutil.rmtree(large)
