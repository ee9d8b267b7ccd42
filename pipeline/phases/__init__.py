"""The four phases of a job, as plain functions that `pipeline.engine.graph` hands to Beam."""

from pipeline.engine.inline import in_one_unit
from pipeline.engine.job import Job, Pass
from pipeline.phases import dedup, extract, judge, publish, shards, write


def phases(job: Job) -> dict[str, list[Pass]]:
    return {
        "extract": extract.passes(job),
        "judge": judge.passes(job),
        "dedup": dedup_passes(job),
        "write": [*write.passes(job), *shards.passes(job), *publish.passes(job)],
    }


def dedup_passes(job: Job) -> list[Pass]:
    return [in_one_unit(one) if job.is_small else one for one in dedup.passes(job)]
