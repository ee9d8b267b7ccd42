"""The three phases of a job, as plain functions that `pipeline.engine.graph` hands to Beam."""

from pipeline.engine.job import Job, Pass
from pipeline.phases import dedup, extract, publish, refine, shards


def phases(job: Job) -> dict[str, list[Pass]]:
    return {
        "extract": extract.passes(job),
        "dedup": dedup.passes(job),
        "refine": [*refine.passes(job), *shards.passes(job), *publish.passes(job)],
    }
