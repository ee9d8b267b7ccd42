"""What curation costs, beside datatrove: `make bench [CASES="web mixed ..."]`."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from math import ceil
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import pyarrow.parquet as pq
import typer

from benchmarks.commands.table import commands
from benchmarks.explain import explain
from benchmarks.generated import PLANTED_ONE_IN
from benchmarks.measure import Cost, measure
from benchmarks.shuffle import DOCUMENTS, growth
from benchmarks.workbench import BIN, Workbench
from pipeline import curate
from pipeline.phases.corpus import DOCUMENT_BYTES, LINE_BYTES, PARTITION_BYTES
from pipeline.recipe import Recipe
from pipeline.runners import Runner

DEDUP = ("--only", "url_dedup,minhash,line_dedup")
PAGE_LINES = 92
"""As in the web crawl."""
REPEATS = 5
"""Our runs are short, and differ by a tenth on a shared machine."""


def beside(run_ours: Callable[[], Cost], run_peer: Callable[[], Cost]) -> Iterator[str]:
    """The peer's one long run stands between our short ones, of which the median counts."""
    runs = [run_ours() for _ in range(REPEATS // 2)]
    peer = run_peer()
    runs = sorted([*runs, *(run_ours() for _ in range(REPEATS - len(runs)))])
    ours = runs[REPEATS // 2]
    yield f"crawlmill: {ours}; from {runs[0].cpu_s:.1f} to {runs[-1].cpu_s:.1f} CPU s"
    yield f"datatrove: {peer}"
    yield f"ratio: CPU {peer.cpu_s / ours.cpu_s:.1f}, wall {peer.wall_s / ours.wall_s:.1f}"


def manifest(bench: Workbench, name: str) -> Any:
    return json.loads((bench.folder / f"out-{name}/manifest.json").read_text())


def profile(bench: Workbench, name: str) -> Iterator[str]:
    found = manifest(bench, name)
    read, cost = found["counts"]["read"], found["cost"]
    yield f"kept {found['counts']['kept']:,} of {read:,}"
    times = (f"{stage} {1000 * s / read:.2f}" for stage, s in cost["cpu_seconds"].items())
    yield f"ms a document: {', '.join(times)}"
    sizes = (f"{stage} {size / read:.0f}" for stage, size in cost["shuffled_bytes"].items())
    yield f"bytes shuffled a document: {', '.join(sizes)}"
    stored: Counter[str] = Counter()
    for path in (out := bench.folder / f"out-{name}").glob("*/**/*.*"):
        stored[path.relative_to(out).parts[0]] += path.stat().st_size
    yield f"bytes stored a document: {', '.join(f'{k} {n / read:.0f}' for k, n in stored.items())}"


def web(bench: Workbench) -> Iterator[str]:
    crawl = bench.web()
    yield from beside(partial(bench.ours, "web", crawl), partial(bench.peer, "fineweb", crawl))
    yield from profile(bench, "web")


def mixed(bench: Workbench) -> Iterator[str]:
    crawl = bench.mixed()
    yield from beside(partial(bench.ours, "mixed", crawl), partial(bench.peer, "fineweb", crawl))
    yield from profile(bench, "mixed")


def fast(bench: Workbench) -> Iterator[str]:
    """A job on one page stands for start-up, on both sides."""
    sources = {"one page": bench.one_page(), "web": bench.web(), "raw": bench.raw()}
    beam = partial(measure, [BIN / "python", "-c", "import apache_beam"], bench.folder / "beam.log")
    runs = [partial(bench.ours, "fast", source) for source in sources.values()]
    runs += [partial(bench.fast_peer, source) for source in sources.values()]
    rounds = [[run() for run in (*runs, beam)] for _ in range(REPEATS)]
    *costs, imported = (sorted(own)[REPEATS // 2] for own in zip(*rounds, strict=True))
    (_, start, peer_start), *crawls = zip(sources, costs[:3], costs[3:], strict=True)
    for name, ours, peer in crawls:
        further = (ours.cpu_s - start.cpu_s) / (peer.cpu_s - peer_start.cpu_s)
        yield f"{name}: {ours}; resiliparse: {peer}; a further page {further:.2f} times its cost"
    yield f"one page: {start}; {start.wall_s / imported.wall_s:.2f} times Beam's import"


def dry_run(bench: Workbench) -> Iterator[str]:
    cost = bench.ours("dry-run", bench.mixed())
    found, out = manifest(bench, "dry-run"), bench.folder / "out-dry-run"
    summary = json.loads((out / "summary.json").read_text())
    sizes = Counter[bool]()
    for path in out.glob("*/**/*.*"):
        sizes[path.is_relative_to(out / "work")] += path.stat().st_size
    real = {
        "read": found["counts"]["read"],
        "kept": found["counts"]["kept"],
        "tokens": (summary["extracted_bytes"] - sum(summary["lost_bytes"].values())) / 4,
        "cpu_seconds": cost.cpu_s,
        "shuffled_bytes": sum(found["cost"]["shuffled_bytes"].values()),
        "corpus_bytes": sizes[False],
        "work_bytes": sizes[True],
    }
    guess = curate.dry_run([str(bench.mixed())], str(out), Recipe(), Runner())._asdict()
    yield ", ".join(f"{name} {guess[name] / value - 1:+.0%}" for name, value in real.items())


def workers(bench: Workbench) -> Iterator[str]:
    for name, source in (("eight files", bench.mixed()), ("one file", bench.mixed_in_one_file())):
        gains = []
        for _ in range(REPEATS):
            one, two = (bench.ours("workers", source, workers=count) for count in (1, 2))
            gains.append(one.wall_s / two.wall_s)
            yield f"{name}: one worker {one}; two {two}; {gains[-1]:.2f} times as fast"
        yield f"{name}: median {median(gains):.2f}"


def refilter(bench: Workbench) -> Iterator[str]:
    out, shares = bench.folder / "out-refilter", []
    command = [BIN / "crawlmill", "curate", bench.mixed(), "--out", out, "--workers", 2]
    for _ in range(REPEATS):
        first = bench.ours("refilter", bench.mixed())
        again = measure([*command, "--set", "quality.min_score=1"], out.with_suffix(".log"))
        shares.append(again.wall_s / first.wall_s)
        yield f"first run {first}; new threshold {again}; {shares[-1]:.2f} of the time"
    yield f"median {median(shares):.2f}"


def dedup(bench: Workbench) -> Iterator[str]:
    text = bench.mixed_as_text()
    yield from beside(
        partial(bench.ours, "dedup", text, *DEDUP), partial(bench.peer, "minhash", text)
    )
    yield from profile(bench, "dedup")


def scale(bench: Workbench) -> Iterator[str]:
    """It needs 40 GB of disk. With the lines of real pages it would need 120."""
    costs = []
    for count in (1_000_000, 10_000_000):
        cost = bench.ours("scale", bench.many_lines(count, PAGE_LINES // 4), *DEDUP)
        costs.append(cost.cpu_s / count)
        rows = pq.read_table(
            bench.folder / "out-scale/removed", filters=[("stage", "=", "minhash")]
        )
        pairs = zip(rows["id"].to_pylist(), rows["duplicate_of"].to_pylist(), strict=True)
        is_right = Counter(a.split("-")[0] == b.split("-")[0] for a, b in pairs)
        found = (
            f"{is_right[True]:,} of {count // PLANTED_ONE_IN:,} planted, {is_right[False]} others"
        )
        yield f"{count:,} documents: {cost}, {cost.largest_mb:,.0f} in one process; merged {found}"
        yield from profile(bench, "scale")
    yield f"a document's cost grew {costs[1] / costs[0]:.2f} times"


def memory(bench: Workbench) -> Iterator[str]:
    """Partitions as full as they get."""
    need = DOCUMENTS * (DOCUMENT_BYTES + PAGE_LINES * LINE_BYTES)
    setting = f"output.partitions={ceil(need / PARTITION_BYTES)}"
    cost = bench.ours("memory", bench.many_lines(DOCUMENTS, PAGE_LINES), *DEDUP, "--set", setting)
    yield f"{setting}: {cost}, {cost.largest_mb:,.0f} in one process"


def shuffle(bench: Workbench) -> Iterator[str]:
    return growth(bench.many_lines(DOCUMENTS, PAGE_LINES), DEDUP[1].split(","))


def copies(bench: Workbench) -> Iterator[str]:
    for kind in ("different", "copies"):
        cost = bench.ours("copies", bench.generated(kind, 200_000))
        counts = manifest(bench, "copies")["counts"]
        left = counts["read"] - sum(counts["stages"]["minhash"].values())
        yield f"200,000 {kind}: {cost}; {left:,} left by MinHash, {counts['kept']:,} kept"


CASES: dict[str, Callable[[Workbench], Iterator[str]]] = {
    case.__name__: case
    for case in (
        web,
        mixed,
        fast,
        dry_run,
        workers,
        refilter,
        dedup,
        scale,
        memory,
        shuffle,
        copies,
        explain,
        commands,
    )
}


def main(
    cases: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(CASES)}.")] = None,
    data: Annotated[Path, typer.Option(exists=True, help="The real test data.")] = Path(
        "../shared/data"
    ),
    folder: Path = Path("build/bench"),
) -> None:
    if unknown := set(cases or ()) - set(CASES):
        raise typer.BadParameter(f"no case {unknown.pop()!r}; there are {', '.join(CASES)}")
    bench = Workbench(data, folder)
    for name in cases or CASES:
        for line in CASES[name](bench):
            print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    typer.run(main)
