"""Summing up the extract units' markers a block at a time, so that no planner reads them all."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from crawlmill import storage
from pipeline.engine.counters import Counters
from pipeline.engine.job import Job, Message, Pass
from pipeline.output.report.sample import Sample
from pipeline.phases.extract import units

BLOCK_MARKERS = 2000


def blocks(count: int) -> list[range]:
    return [range(count)[at : at + BLOCK_MARKERS] for at in range(0, count, BLOCK_MARKERS)]


def summed(markers: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """One marker with the counts and the sample of several."""
    counters, sample = Counters(), Sample()
    for marker in markers:
        counters.merge(marker["counters"])
        sample.merge(marker.get("sample"))
    return {"counters": counters.counts, "sample": sample.as_json()}


def passes(job: Job) -> list[Pass]:
    return [Pass("tally", partial(plan, job), [tally])]


def tallies(job: Job) -> dict[str, list[str]]:
    """Each block's file, and the markers that it stands for."""
    markers = [unit.marker for unit in units(job)]
    return {
        f"{job.folder('judge')}/tally/{number:04d}.json": markers[block.start : block.stop]
        for number, block in enumerate(blocks(len(markers)))
    }


def plan(job: Job) -> list[Message]:
    done = set(storage.walk(f"{job.folder('judge')}/tally"))
    return [(n, block) for n, block in enumerate(tallies(job).items()) if block[0] not in done]


def tally(_: int, messages: list[tuple[str, list[str]]]) -> list[Message]:
    [(path, paths)] = messages
    storage.write_json(path, with_all_parts(paths))
    return []


def with_all_parts(paths: Iterable[str]) -> dict[str, Any]:
    """One marker in place of several of the extract phase."""
    markers = list(storage.read_all_json(paths))
    return summed(markers) | {"parts": [part for marker in markers for part in marker["parts"]]}
