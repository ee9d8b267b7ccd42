"""The four phases of a job, as plain functions that `pipeline.engine.graph` hands to Beam."""

from pipeline.engine.inline import after_inline
from pipeline.engine.job import Job, Pass
from pipeline.phases import dedup, extract, index, judge, layout, publish, shards, tally, write


def phases(job: Job) -> dict[str, list[Pass]]:
    def joined(*passes: Pass) -> list[Pass]:
        """In a small job, the last one's planner does the others."""
        return [after_inline(list(passes[:-1]), passes[-1])] if job.is_small else list(passes)

    return {
        "extract": extract.passes(job),
        "judge": joined(*tally.passes(job), *judge.passes(job)),
        "dedup": dedup_passes(job),
        "write": [
            *write.passes(job),
            *joined(*layout.passes(job), *shards.passes(job)),
            *joined(*index.passes(job), *publish.passes(job)),
        ],
    }


def dedup_passes(job: Job) -> list[Pass]:
    passes = dedup.passes(job)
    return [after_inline(passes, Pass("dedup", list, []))] if job.is_small and passes else passes
