"""Disturbs real jobs, and compares their rows with those of a job left in peace. Linux only.

python -m benchmarks.resilience kills | unreliable | long-unit | full-disk DIR
"""

import os
import random
import shutil
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from tests.support.jobs import (
    committed,
    descendants,
    finish,
    is_running,
    rows,
    start,
    write_crawl,
)
from tests.support.servers import Faults, files_in, serving, wait_until

app = typer.Typer(help=__doc__, add_completion=False)

Crawl = Annotated[Path | None, typer.Option(help="By default, a small generated one.")]


@contextmanager
def undisturbed(crawl: Path | None) -> Iterator[tuple[Path, Path, Any]]:
    """A folder to work in, the crawl, and its rows."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        crawl = crawl or write_crawl(folder / "crawl")
        finish(crawl, "--out", folder / "reference")
        yield folder, crawl, rows(folder / "reference")


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise SystemExit(f"FAILED: {complaint}")


@app.command()
def kills(crawl: Crawl = None, count: int = 20, seed: int = 0) -> None:
    """`kill -9` of the driver or a worker, then the same command.

    The moment is when the folder holds a random number of files, so that it is spread over the
    job's work and not over its start-up.
    """
    rng = random.Random(seed)
    with undisturbed(crawl) as (folder, crawl, expected):
        files = sum(len(names) for _, _, names in os.walk(folder / "reference"))
        for number in range(count):
            victim, moment = ("driver", "worker")[number % 2], rng.randrange(1, files - 2)
            status, kept = _kill_once(crawl, out := folder / "out", victim, moment, rng)
            require(rows(out) == expected, f"other rows after kill {number + 1}")
            print(f"{victim} killed at {moment} of {files} files: exit {status}, {kept} units kept")
            shutil.rmtree(out)
    print(f"{count} kills: the same rows each time, and no committed unit done again")


def _kill_once(
    crawl: Path, out: Path, victim: str, moment: int, rng: random.Random
) -> tuple[int, int]:
    job = start(crawl, "--out", out)
    while job.poll() is None and sum(len(names) for _, _, names in os.walk(out)) < moment:
        time.sleep(0.005)
    workers = descendants(job.pid)
    require(job.poll() is None, "the job ended before the kill")
    with suppress(ProcessLookupError):
        os.kill(job.pid if victim == "driver" else rng.choice(workers), signal.SIGKILL)
    before = committed(out)
    job.communicate()
    wait_until(lambda: not any(map(is_running, workers)), 30)
    finish(crawl, "--out", out)
    require(before.items() <= committed(out).items(), "a committed unit was done again")
    return job.returncode, len(before)


@app.command()
def full_disk(disk: Path, crawl: Crawl = None) -> None:
    """DISK is an empty folder on a small file system, such as a tmpfs, which this fills up."""
    with undisturbed(crawl) as (folder, crawl, expected):
        size = sum(p.stat().st_blocks * 512 for p in (folder / "reference").rglob("*.*"))
        for share in (0.2, 0.5, 0.9):
            out, ballast = disk / "out", disk / "ballast"
            ballast.write_bytes(bytes(shutil.disk_usage(disk).free - int(size * share)))
            job = start(crawl, "--out", out)
            message = job.communicate()[1].splitlines()[-1]
            require(job.returncode == 1 and "No space left" in message, message)
            require(not (out / "manifest.json").exists(), "the output looks finished")
            before = committed(out)
            ballast.unlink()
            finish(crawl, "--out", out)
            require(rows(out) == expected, "other rows")
            require(before.items() <= committed(out).items(), "a committed unit was done again")
            print(f"full at {share:.0%}: the same rows, {len(before)} units kept, after: {message}")
            shutil.rmtree(out)


@app.command()
def unreliable(crawl: Crawl = None) -> None:
    """Reads from a server that answers 503 to a fifth of the requests, and drops a fifth."""
    faults = Faults(busy=0.2, dropped=0.2)
    with undisturbed(crawl) as (folder, crawl, expected), serving(files_in(crawl), faults) as url:
        finish(*(f"{url}/{path.name}" for path in crawl.iterdir()), "--out", folder / "out")
        require(rows(folder / "out") == expected, "other rows")
    print(f"the same rows, after these requests: {dict(faults.seen)}")


@app.command()
def long_unit(minutes: float = 15) -> None:
    """One unit whose input arrives this slowly."""
    with tempfile.TemporaryDirectory() as name:
        source = write_crawl(Path(name)) / "sample-0.warc.gz"
        faults = Faults(bytes_per_second=source.stat().st_size / (60 * minutes))
        with (
            undisturbed(source) as (folder, _, expected),
            serving(files_in(source.parent), faults) as url,
        ):
            began = time.monotonic()
            finish(f"{url}/{source.name}", "--out", folder / "out")
            require(rows(folder / "out") == expected, "other rows")
    print(f"the same rows after {(time.monotonic() - began) / 60:.1f} minutes")


if __name__ == "__main__":
    app()
