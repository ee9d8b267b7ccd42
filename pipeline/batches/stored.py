"""Batches as the parts of a job, so that the phases of `curate` can take them from there."""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import pyarrow as pa
from pydantic import InstanceOf

from crawlmill import storage
from pipeline.batches.batch import Batch, History
from pipeline.batches.lineage import Lineage
from pipeline.engine.counters import Counters
from pipeline.engine.job import PHASES, Job, Message, Pass, job_path
from pipeline.inputs.files import Inputs
from pipeline.output.report.sample import is_sampled
from pipeline.output.tables import REMOVED, TRACE, as_documents, data_table, part_schema, read_table
from pipeline.phases import dedup, judge
from pipeline.phases.corpus import corpus_of, index_parts
from pipeline.phases.extract import PART_ROWS, store_part
from pipeline.phases.tally import summed
from pipeline.phases.verdicts import Verdicts
from pipeline.recipe import Output, Recipe
from transforms.document import Document
from transforms.stage import Filter, Phase, Removal, Stage

PART_BYTES = 2**25
JUDGED_OUT = "judged_out"
"""The note on a document that is stored only for its keys."""

Stored = tuple[tuple[int, int], str]
"""A part's place, and its marker."""


class _JudgedOut(Filter):
    def check(self, document: Document) -> Removal | None:
        return Removal(JUDGED_OUT) if JUDGED_OUT in document.notes else None


class _Rest(Recipe):
    """It runs only `left`, and describes all that has run. So a worker needs no other class."""

    left: dict[str, InstanceOf[Stage]]
    added: dict[str, Any]
    described: dict[str, Any]

    def stages(self) -> dict[str, Stage]:
        return self.left

    def filters(self, phase: Phase) -> dict[str, Filter]:
        return {JUDGED_OUT: _JudgedOut()} if self.corpus_stages() else {}

    def columns(self, until: Literal["extract"] | None = None) -> dict[str, pa.DataType]:
        return self.added

    def as_json(self) -> dict[str, Any]:
        return self.described


def comparing_job(lineage: Lineage, stages: Mapping[str, Stage], work: str) -> Job:
    """What came before is unknown, so no run builds on the folders of another."""
    key, recipe = uuid.uuid4().hex[:20], _rest(lineage.recipe(), stages)
    return Job(f"{work}/{key}", recipe, {}, lineage.input_bytes, dict.fromkeys(PHASES, key))


def writing_job(lineage: Lineage, out: str, output: Output) -> Job:
    recipe = lineage.recipe(output)
    job = Job.create(lineage.inputs, out, recipe)
    rest = _rest(recipe, dict.fromkeys(recipe.stages(), Stage()))
    return replace(job, recipe=rest, keys=dict.fromkeys(PHASES, uuid.uuid4().hex[:20]))


def _rest(recipe: Recipe, left: Mapping[str, Stage]) -> Recipe:
    added, described = recipe.columns(), recipe.as_json()
    return _Rest(left=dict(left), added=added, described=described, output=recipe.output)


class Part:
    """Gathers the batches of one unit. Its name is new each time, so a retry overwrites nothing."""

    def __init__(self, job: Job, place: tuple[int, int]) -> None:
        self._job, self._place = job, place
        self._schema = part_schema(job.recipe.columns())
        self._tables = [data_table([], self._schema)]
        self._history = [History(REMOVED.empty_table(), TRACE.empty_table(), {"counters": {}})]
        self._rules: list[dict[str, Any]] = []
        self._size = self._rows = 0

    def takes(self, batch: Batch) -> bool:
        is_full = self._size >= PART_BYTES or self._rows >= PART_ROWS
        return batch.place[0] == self._place[0] and not is_full

    def add(self, batch: Batch) -> None:
        failed = batch.judged_out if self._job.recipe.corpus_stages() else ()
        marked = (replace(d, notes=d.notes | {JUDGED_OUT: 1}) for d in failed)
        self._tables.append(table := data_table([*batch.documents, *marked], self._schema))
        self._history += batch.history
        self._rules += batch.rules
        self._size += table.nbytes
        self._rows += len(table) + sum(len(history.ledger) for history in batch.history)

    def store(self) -> Stored:
        stem = f"{self._job.folder('extract')}/{uuid.uuid4().hex}-00000"
        ledgers, traces, results = zip(*self._history, strict=True)
        table, ledger, trace = map(pa.concat_tables, (self._tables, ledgers, traces))
        marker = {"parts": [store_part(stem, table, ledger, trace, self._rules)], **summed(results)}
        storage.write_json(f"{stem}.json", marker)
        return self._place, f"{stem}.json"


def index(job: Job, inputs: Inputs, parts: Iterable[Stored]) -> None:
    """Only the parts that the runner has passed on count: a failed bundle's are left out."""
    storage.write_json(job_path(job.out), inputs.as_json())
    index_parts(job, [marker for _, marker in sorted(parts) or [Part(job, (0, 0)).store()]])


def keys_pass(job: Job) -> Pass:
    return Pass("keys", partial(judge.plan, job), [partial(_make_keys, job)])


def _make_keys(job: Job, part: int, messages: list[None]) -> list[Message]:
    judge.judge_part(job, part, messages)
    return []  # its removals were counted when they happened


def parts(job: Job) -> range:
    return range(len(corpus_of(job).stems))


def earlier(job: Job, part: int) -> Batch:
    """All that the part holds but the documents that were still in."""
    corpus = corpus_of(job)
    stem, rules = corpus.stems[part], f"{corpus.stems[part]}-rules.parquet"
    results = storage.read_json(f"{stem}.json")
    markers = [f"{judge.stem(job, part)}.json", *(dedup.markers(job) if part == 0 else ())]
    counters = Counters([results["counters"]])
    for marker in storage.read_all_json(markers):
        for cost in ("cpu_seconds", "shuffled_bytes"):
            own = marker["counters"].get(cost, {})
            counters.merge({name: own[name] for name in own if name != JUDGED_OUT}, cost)
    ledger, trace = (read_table(f"{stem}-{kind}.parquet") for kind in ("removed", "trace"))
    refs = read_table(f"{judge.stem(job, part)}-judged-out.parquet", ["ref"])["ref"].to_numpy()
    failed = as_documents(read_table(f"{stem}.parquet").take(refs - corpus.part_refs[part]))
    return Batch(
        [],
        (part, -1),
        history=(History(ledger, trace, results | {"counters": counters.counts}),),
        judged_out=tuple(failed),
        rules=tuple(read_table(rules).to_pylist() if results["parts"][0]["rules"] else ()),
    )


def compared(job: Job, part: int) -> Iterator[Batch]:
    """The part's documents, with the verdicts carried out."""
    verdicts = Verdicts(job, part)
    for number, (refs, documents) in enumerate(judge.judged(job, part)):
        batch = Batch([], (part, number), is_sampled(part, len(parts(job))))
        recorder, ref_of = batch.recorder(), dict(zip(map(id, documents), refs, strict=True))
        yield batch.after(recorder, verdicts.applied(documents, ref_of, recorder))
