"""How dedup's shuffle grows with the partitions, counted on a cluster's code in one process.

The output lies in a bucket in memory, which counts the requests that a real one would get.
"""

import io
import pickle
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import log
from pathlib import Path
from typing import IO, Any
from unittest.mock import patch

from crawlmill import storage
from crawlmill.storage import remote
from crawlmill.storage.remote import File, Page, Store
from pipeline.engine.attempt import Attempt
from pipeline.engine.inline import run_inline
from pipeline.engine.job import Job, job_path
from pipeline.inputs.files import find_inputs
from pipeline.phases import extract, phases
from pipeline.recipe_files import load_recipe

OUT = "s3://bucket/out"
PARTITIONS = (10, 100, 1000)
DOCUMENTS = 128 * PARTITIONS[-1]
"""A batch for each partition, so that each has documents and sends them."""


class Bucket(Store):
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.requests = 0

    @staticmethod
    def translate(path: str, error: Exception) -> Exception:
        return error

    def head(self, path: str) -> File:
        self.requests += 1
        if path not in self.files:
            raise FileNotFoundError(path)
        return File(path, len(self.files[path]), "")

    def download(self, path: str, start: int, stop: int | None) -> tuple[File, IO[bytes]]:
        return self.head(path), io.BytesIO(self.files[path][start:stop])

    def page(self, prefix: str, delimiter: str, size: int, token: str | None) -> Page:
        self.requests += 1
        paths = sorted(path for path in self.files if path.startswith(prefix))
        paths = paths[bisect_left(paths, token or "") :]
        files = [File(path, len(self.files[path]), "") for path in paths[:size]]
        return files, paths[size] if len(paths) > size else None

    def upload(self, path: str, file: IO[bytes]) -> None:
        self.requests += 1
        file.seek(0)
        self.files[path] = file.read()

    def delete(self, path: str) -> None:
        self.requests += 1
        self.files.pop(path, None)


def growth(source: Path, stages: list[str]) -> Iterator[str]:
    bucket, inputs, counts = Bucket(), find_inputs([str(source)]), []  # type: ignore[abstract]
    with patch.object(remote, "connect", lambda _: bucket), patch.object(extract, "PART_ROWS", 128):
        storage.write_json(job_path(OUT), inputs.as_json())
        for partitions in PARTITIONS:
            recipe = load_recipe("default", [f"output.partitions={partitions}"], stages)
            job = Job.create(inputs, OUT, recipe)
            for one in (*phases(job)["extract"], *phases(job)["judge"]):
                run_inline(one)
            bucket.requests = 0
            counts.append(_dedup(job) + Counter(requests=bucket.requests))
            yield f"{partitions:,} partitions: " + ", ".join(
                f"{count:,} {name}" for name, count in counts[-1].items()
            )
    for name in ("elements", "requests"):
        powers = (log(b[name] / a[name], 10) for a, b in pairwise(counts))
        yield f"{name} grow with the power " + " and ".join(f"{power:.2f}" for power in powers)
    yield f"bytes grow {counts[-1]['bytes'] / counts[0]['bytes']:.2f} times"


def _dedup(job: Job) -> Counter[str]:
    """Counts what each step hands to the runner."""
    run, counts = Attempt.create(job, is_distributed=True), Counter[str]()
    run.journal.claim()
    for name, plan, steps in phases(job)["dedup"]:
        messages = run.plan(name, plan, (0, []))
        for number, step in enumerate(steps, start=1):
            inboxes: dict[int, list[Any]] = defaultdict(list)
            for unit, message in messages:
                inboxes[unit].append(message)
                counts.update(elements=1, bytes=len(pickle.dumps(message)))
            units = (inboxes.popitem() for _ in range(len(inboxes)))
            messages = [m for unit in units for m in run.step(name, number, len(steps), step, unit)]
    return counts
