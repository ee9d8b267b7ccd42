"""What a job will give and cost, from running it on a sample."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crawlmill import storage
from crawlmill.errors import UserError
from pipeline.engine.inline import run_inline
from pipeline.engine.job import Job, job_path
from pipeline.inputs.files import FileSlice, Inputs
from pipeline.inputs.sampling import sampled
from pipeline.output.manifest import Manifest, require_manifest, shown_stages
from pipeline.output.report.render import BYTES_PER_TOKEN, summary_path
from pipeline.output.tables import read_table
from pipeline.phases import phases

SAMPLE_BYTES = 24 * 2**20


class Estimate(NamedTuple):
    share: float
    """Of the input's bytes, in the sample."""
    read: float
    removed: dict[str, dict[str, float]]
    """By stage and reason."""
    unseen_copies: float
    """Near-duplicates whose other copies lie outside the sample."""
    kept: float
    tokens: float
    cpu_seconds: float
    shuffled_bytes: float
    corpus_bytes: float
    work_bytes: float


def estimate(job: Job, inputs: Inputs) -> Estimate:
    """It writes only to a temporary folder. Earlier corpora are left out."""
    with tempfile.TemporaryDirectory(prefix="crawlmill-") as folder:
        slices = sampled(inputs, SAMPLE_BYTES, Path(folder))
        size = sum(piece.slice.end - piece.slice.start for piece in slices)
        if inputs.size and not size:
            raise UserError("no file starts within the sample; try one with --first 1")
        _run(job, f"{folder}/warm-up", inputs, slices[: len(slices) // 64])  # loads the models
        start = time.process_time()
        manifest = _run(job, out := f"{folder}/sample", inputs, slices)
        seconds, share = time.process_time() - start, min(size / inputs.size, 1) if size else 1

        summary, counts = storage.read_json(summary_path(out)), manifest["counts"]
        text_bytes = summary["extracted_bytes"] - sum(summary["lost_bytes"].values())
        tables = [read_table(f"{out}/{s['path']}", ["cluster_size"]) for s in manifest["shards"]]
        sizes = np.concatenate([[], *(table["cluster_size"] for table in tables)])
        distinct = _distinct_share(sizes, share)
        stored = {path: Path(path).stat().st_size for path in storage.walk(out)}
    work = sum(size for path, size in stored.items() if path.startswith(f"{out}/work/"))
    tables_bytes = sum(size for path, size in stored.items() if "/part-" in path)
    return Estimate(
        share,
        counts["read"] / share,
        {
            stage: {reason: count / share for reason, count in reasons.items()}
            for stage, reasons in shown_stages(manifest).items()
        },
        counts["kept"] * (1 - distinct) / share,
        counts["kept"] * distinct / share,
        text_bytes * distinct / BYTES_PER_TOKEN / share,
        seconds / share,
        sum(manifest["cost"]["shuffled_bytes"].values()) / share,
        tables_bytes * distinct / share,
        work / share,
    )


def _run(job: Job, out: str, inputs: Inputs, slices: Sequence[FileSlice]) -> Manifest:
    job = replace(job, out=out, sample=tuple(slices), against=(), takedown=None)
    storage.write_json(job_path(out), inputs.as_json())
    for one in chain(*phases(job).values()):
        run_inline(one)
    return require_manifest(out)


def _distinct_share(sizes: NDArray[np.floating], share: float) -> float:
    """Of the clusters that scaling the sample up would count, the share that are different ones.

    This is Shlosser's estimate of the number of classes in a population.
    """
    if share == 1 or not (singles := np.count_nonzero(sizes == 1)):
        return share
    missed = ((1 - share) ** sizes).sum() / (sizes * share * (1 - share) ** (sizes - 1)).sum()
    return float((len(sizes) + singles * missed) * share / len(sizes))
