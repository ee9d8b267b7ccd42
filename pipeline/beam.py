"""The steps of `curate` as transforms for one's own Beam pipeline. docs/beam.md shows one."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.transforms.window import GlobalWindows

from crawlmill import storage
from crawlmill.errors import UserError
from crawlmill.storage import names
from pipeline.batches import stored
from pipeline.batches.batch import Batch, filtered, read_rows, read_unit, selected
from pipeline.batches.lineage import UNKNOWN_BYTES, Lineage, name_of
from pipeline.engine import graph
from pipeline.engine.attempt import Attempt
from pipeline.engine.job import Job, Pass
from pipeline.engine.poison import carefully
from pipeline.inputs.corpus import with_their_columns
from pipeline.inputs.files import Inputs, check_columns, find_inputs, plan_units
from pipeline.output.report.sample import is_sampled
from pipeline.output.tables import data_schema
from pipeline.phases import dedup_passes, phases
from pipeline.phases.reading import BATCH_DOCUMENTS
from pipeline.recipe import Output, Recipe
from transforms.beam import copies
from transforms.corpus.exchange import CorpusStage
from transforms.stage import Filter, RowFilter, Stage

__all__ = ["Apply", "Batch", "Documents", "ExtractText", "ReadCrawl", "WriteCorpus", "counters"]


class ReadCrawl(beam.PTransform):
    """From files, folders, globs and listings to batches, by the recipe's extract phase."""

    def __init__(self, *inputs: str, recipe: Recipe | None = None) -> None:
        super().__init__()
        recipe = _checked(recipe)
        found = find_inputs([str(name) for name in inputs], read=recipe.read)
        read = with_their_columns(recipe.read, found.files, recipe.columns())
        check_columns(found.files, read, recipe.extract.max_bytes)
        self._lineage = Lineage(recipe.model_copy(update={"read": read}), found, found.size)

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection:
        read = _ExtractFn(partial(read_unit, self._lineage.source), names.secrets())
        units = begin | beam.Impulse() | "List" >> beam.FlatMap(_units, self._lineage.inputs)
        return _noted(units | beam.Reshuffle() | "Extract" >> beam.ParDo(read), self._lineage)


class ExtractText(beam.PTransform):
    """The same for a collection of dicts, which are read as the lines of a JSONL file are.

    `input_bytes` is about their size in all. Name it if that is far over a GiB.
    """

    def __init__(self, recipe: Recipe | None = None, input_bytes: int = UNKNOWN_BYTES) -> None:
        super().__init__()
        self._lineage = Lineage(_checked(recipe), Inputs([], []), input_bytes)

    def expand(self, rows: beam.PCollection) -> beam.PCollection:
        read = _ExtractFn(partial(read_rows, self._lineage.source), names.secrets())
        groups = rows | "Batch" >> beam.BatchElements(BATCH_DOCUMENTS, BATCH_DOCUMENTS)
        return _noted(groups | "Extract" >> beam.ParDo(read), self._lineage)


class Apply(beam.PTransform):
    """From batches to batches: the stages that judge a page, the corpus, and then the rows.

    Those that compare documents keep the text in the folder `work` meanwhile.
    """

    def __init__(self, *stages: Stage, work: str | None = None, **named: Stage) -> None:
        given = [*((name_of(stage), stage) for stage in stages), *named.items()]
        super().__init__(f"Apply({', '.join(name for name, _ in given)})")
        if len(dict(given)) < len(given):
            raise UserError("two stages have one name; give one another: Apply(NAME=...)")
        self._stages = {name: stage for name, stage in given if stage.runs}
        self._comparing = {n: s for n, s in self._of(CorpusStage).items() if s.needs_corpus()}
        if self._comparing and not work:
            raise UserError(f"{min(self._comparing)} sees the whole corpus, so it needs `work=DIR`")
        self._work = storage.absolute(str(work)) if work else ""
        for stage in self._stages.values():
            stage.model_files()  # a missing model fails here, not on a worker

    def _of(self, kind: type[Any]) -> dict[str, Any]:
        return {name: stage for name, stage in self._stages.items() if isinstance(stage, kind)}

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        lineage = _lineage(batches).with_stages(self._stages)
        schema = data_schema(lineage.recipe().columns())
        if filters := {n: stage for n, stage in self._of(Filter).items() if stage.phase == "judge"}:
            batches |= "Judge" >> beam.Map(_counted, filtered, filters)
        if self._comparing:
            job = stored.comparing_job(lineage, self._comparing, self._work)
            done = _run(batches, job, Inputs([], []), {"dedup": dedup_passes(job)})
            parts = done | beam.GroupByKey() | "List" >> beam.FlatMap(lambda _: stored.parts(job))
            batches = parts | beam.Reshuffle() | "Restore" >> beam.FlatMap(_restored, job)
        if last := self._of(RowFilter):
            for stage in last.values():
                stage.check_rows(schema.empty_table())
            batches |= "Select" >> beam.Map(_counted, selected, last, schema)
        return _noted(batches | "Done" >> beam.Map(lambda batch: batch), lineage)


class Documents(beam.PTransform):
    """From batches to the documents that are still in."""

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        return batches | beam.FlatMap(lambda batch: batch.documents)


class WriteCorpus(beam.PTransform):
    """Writes batches as `curate` does: shards, ledger, report and last the manifest."""

    def __init__(self, out: str, shard_size: int | str = Output().shard_size) -> None:
        super().__init__()
        self._out = out = storage.absolute(str(out))
        self._output = Output.model_validate({"shard_size": shard_size})
        if other := next((f for f in storage.walk(out) if not f.startswith(f"{out}/work/")), None):
            raise UserError(f"{out} holds files, such as {other}; choose a new or empty folder")

    def expand(self, batches: beam.PCollection) -> beam.pvalue.PDone:
        lineage = _lineage(batches)
        if unfinished := lineage.unfinished():
            raise UserError(
                f"only the first half of {', '.join(unfinished)} has run, during extraction; "
                "`Apply` each, or switch it off in the recipe"
            )
        job = stored.writing_job(lineage, self._out, self._output)
        _run(batches, job, lineage.inputs, {"write": phases(job)["write"]})
        return beam.pvalue.PDone(batches.pipeline)


def counters(result: Any) -> dict[str, int]:
    """Ours, from the result of a pipeline, each added up over all transforms."""
    totals: dict[str, int] = {}
    wanted = beam.metrics.MetricsFilter().with_namespace(graph.NAMESPACE)
    for counter in result.metrics().query(wanted)["counters"]:
        totals[counter.key.metric.name] = totals.get(counter.key.metric.name, 0) + counter.result
    return dict(sorted(totals.items()))


def _checked(recipe: Recipe | None) -> Recipe:
    recipe = recipe or Recipe()
    if recipe.output.annotate:
        raise UserError("output.annotate works only in `curate`")
    for stage in recipe.stages_of("extract").values():
        stage.model_files()
    return recipe


def _noted(batches: beam.PCollection, lineage: Lineage) -> beam.PCollection:
    vars(batches)["crawlmill_lineage"] = lineage
    return batches


def _lineage(batches: Any) -> Lineage:
    """It looks back through the user's transforms to the last of ours."""
    if known := getattr(batches, "crawlmill_lineage", None):
        return known
    if not (batches.producer and batches.producer.inputs):
        raise UserError("these are no batches: begin with `ReadCrawl` or `ExtractText`")
    return Lineage.of(map(_lineage, batches.producer.inputs))


def _units(_: bytes, inputs: Inputs) -> Iterator[Any]:
    units = plan_units(inputs)
    return ((n, pieces, is_sampled(n, len(units))) for n, pieces in enumerate(units))


def _counted(batch: Any, work: Callable[..., Batch], *arguments: Any) -> Any:
    return _reported(work(replace(batch, documents=copies(batch.documents)), *arguments))


def _reported(batch: Batch) -> Batch:
    graph.count(batch.history[-1].results["counters"])
    return batch


def _restored(part: int, job: Job) -> Iterator[Any]:
    yield stored.earlier(job, part)
    yield from map(_reported, stored.compared(job, part))


def _run(batches: Any, job: Job, inputs: Inputs, later: dict[str, list[Pass]]) -> Any:
    """Stores the batches, and runs phases on them. Only the parts' names are shuffled."""
    run = replace(Attempt.create(job, is_distributed=False), is_distributed=True)  # stages no model

    def index(element: Any) -> tuple[int, Any]:
        run.journal.claim()
        stored.index(job, inputs, filter(None, element[1]))
        return graph.BATON, None

    keyed = tuple[int, Any]
    parts = batches | "Store" >> beam.ParDo(_StoreFn(job)).with_output_types(keyed)
    begin = batches.pipeline | "Begin" >> beam.Create([(graph.BATON, None)]).with_output_types(
        keyed
    )
    gathered = (parts, begin) | beam.Flatten() | "Gather" >> beam.GroupByKey()
    indexed = gathered | "Index" >> beam.Map(index)
    return indexed | graph.RunPhases({"keys": [stored.keys_pass(job)], **later}, run)


class _ExtractFn(beam.DoFn):
    """The parser runs in a process of its own, so that no page brings Beam's worker down."""

    def __init__(self, read: Callable[[Any], Iterable[Batch]], secrets: Mapping[str, str]) -> None:
        super().__init__()
        self._read, self._secrets = read, secrets

    def start_bundle(self) -> None:
        names.learn(self._secrets)
        self._open = ExitStack()
        self._open.enter_context(carefully())

    def process(self, element: Any) -> Iterator[Any]:
        yield from map(_reported, self._read(element))

    def finish_bundle(self) -> None:
        self._open.close()


class _StoreFn(beam.DoFn):
    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def start_bundle(self) -> None:
        self._part: stored.Part | None = None

    def process(self, batch: Any) -> Iterator[Any]:
        if self._part and not self._part.takes(batch):
            yield graph.BATON, self._part.store()
            self._part = None
        self._part = self._part or stored.Part(self._job, batch.place)
        self._part.add(batch)

    def finish_bundle(self) -> Iterator[Any]:
        if self._part:
            yield GlobalWindows.windowed_value((graph.BATON, self._part.store()))
