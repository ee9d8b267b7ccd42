"""The four phases of a job, as plain functions that `pipeline.engine.graph` hands to Beam."""

from pipeline.engine.inline import in_one_unit
from pipeline.engine.job import Job, Pass
from pipeline.phases import dedup, extract, judge, publish, shards, write

SMALL_INPUT_BYTES = 2**28
"""Under this, the local runner would spend longer on the steps of dedup than one worker does."""


def phases(job: Job) -> dict[str, list[Pass]]:
    return {
        "extract": extract.passes(job),
        "judge": judge.passes(job),
        "dedup": dedup_passes(job) if job.scratch else dedup.passes(job),
        "write": [*write.passes(job), *shards.passes(job), *publish.passes(job)],
    }


def dedup_passes(job: Job) -> list[Pass]:
    is_small = job.input_bytes < SMALL_INPUT_BYTES
    return [in_one_unit(one) if is_small else one for one in dedup.passes(job)]
