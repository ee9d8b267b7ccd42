"""The job as Beam transforms. It is one graph, the same on every runner."""

from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, as_completed
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.metrics import Metrics
from apache_beam.transforms.window import GlobalWindows

from pipeline.engine.attempt import Attempt
from pipeline.engine.gather import GatherFn, is_on_flink
from pipeline.engine.job import COUNTS, Job, Pass
from pipeline.engine.workers import UnitFailed, current_pool, workers_of
from pipeline.phases import phases

Function = Callable[[Any], Iterable[Any]]
FailureHandler = Callable[[Any, Exception], None]

BATON = -1
"""The key of one message that goes through every step. A pass gives no other, and it wakes the
next planner. So the graph is one chain, of which a cluster runs one link at a time."""
NAMESPACE = "crawlmill"


def count(counts: dict[str, Any]) -> None:
    """Adds a unit's counts to Beam's counters: `read`, `kept` and `removed.STAGE.REASON`."""
    amounts = {"read": counts.get("read", 0), "kept": sum(counts.get("languages", {}).values())}
    for stage, reasons in counts.get("removed", {}).items():
        amounts |= {f"removed.{stage}.{reason}": amount for reason, amount in reasons.items()}
    for name, amount in amounts.items():
        if amount:
            Metrics.counter(NAMESPACE, name).inc(amount)


class RunPhases(beam.PTransform):
    """It starts once the baton has come, and passes it on when all is committed."""

    def __init__(self, phases: dict[str, list[Pass]], run: Attempt) -> None:
        super().__init__()
        self._phases = phases
        self._run = run

    def expand(self, done: beam.PCollection) -> beam.PCollection:
        for name, passes in self._phases.items():
            done |= name.title() >> _RunPhase(passes, self._run)
        return done


class Curate(RunPhases):
    """Runs a job's phases, less the `finished` ones, whose steps cost time even when empty."""

    def __init__(self, job: Job, run: Attempt, finished: Collection[str] = ()) -> None:
        super().__init__({n: own for n, own in phases(job).items() if n not in finished}, run)

    def expand(self, begin: Any) -> beam.PCollection:
        return super().expand(begin | "Begin" >> beam.Impulse() | beam.Map(_baton))


class _RunPhase(beam.PTransform):
    def __init__(self, passes: list[Pass], run: Attempt) -> None:
        super().__init__()
        self._passes = passes
        self._run = run

    def expand(self, done: beam.PCollection) -> beam.PCollection:
        for one in self._passes:
            done |= one.name >> _RunPass(one, self._run)
        return done


class _RunPass(beam.PTransform):
    """Every step follows a shuffle, which waits for the step before and spreads out the units."""

    def __init__(self, one: Pass, run: Attempt) -> None:
        super().__init__()
        self._pass = one
        self._run = run

    def expand(self, done: beam.PCollection) -> beam.PCollection:
        name, plan, steps = self._pass
        failed = partial(self._run.record_failure, name)
        planner = _PlanFn(None, partial(self._run.plan, name, plan), failed)
        messages = done | "Plan" >> _Step(planner)
        for number, step in enumerate(steps, start=1):
            label = name if len(steps) == 1 else f"{name} {number}/{len(steps)}"
            function = partial(self._run.step, name, number, len(steps), step)
            messages |= f"Step {number}" >> _Step(_StepFn(label, function, failed), number > 1)
        return messages


class _Step(beam.PTransform):
    def __init__(self, work: "_WorkFn", has_keys: bool = False) -> None:
        """`has_keys` says that the messages are dedup's, and not just the names of units."""
        super().__init__()
        self._work = beam.ParDo(work).with_output_types(tuple[int, Any])
        self._has_keys = has_keys

    def expand(self, messages: beam.PCollection) -> beam.PCollection:
        is_large = self._has_keys and is_on_flink(messages.pipeline)
        grouped = messages | (beam.ParDo(GatherFn()) if is_large else beam.GroupByKey())
        return grouped | "Work" >> self._work


def _baton(_: object = None) -> tuple[int, Any]:
    return BATON, None


class Work(beam.ParDo):
    """A `FlatMap` for coarse units of work, which run in worker processes.

    `function` must be picklable by reference, and safe to run again on the same element.
    `progress` labels it in the progress bar. `failed` is told of an element that fails for good.
    """

    def __init__(
        self, progress: str | None, function: Function, failed: FailureHandler | None = None
    ) -> None:
        super().__init__(_WorkFn(progress, function, failed))


class _WorkFn(beam.DoFn):
    def __init__(
        self, progress: str | None, function: Function, failed: FailureHandler | None
    ) -> None:
        super().__init__()
        self._progress = progress
        self._function = function
        self._failed = failed
        self._pool = current_pool()

    def start_bundle(self) -> None:
        self._workers = workers_of(self._pool)
        self._pending: dict[Future[list[Any]], Any] = {}

    def process(self, element: Any) -> Iterator[Any]:
        future = self._workers.submit(self._function, element)
        if self._pool.size:
            self._pending[future] = element
        else:
            yield from self._result(future, element)

    def finish_bundle(self) -> Iterator[Any]:
        total = len(self._pending)
        for done, future in enumerate(as_completed(self._pending), start=1):
            results = self._result(future, self._pending.pop(future))
            yield from map(GlobalWindows.windowed_value, results)
            if self._progress:
                self._workers.progress.update(self._progress, done, total)

    def _result(self, future: Future[list[Any]], element: Any) -> list[Any]:
        try:
            return future.result()
        except Exception as error:
            self._workers.error = error
            if self._failed:
                self._failed(element, error)
            raise UnitFailed.by(error) from error


class _PlanFn(_WorkFn):
    def process(self, element: Any) -> Iterator[Any]:
        yield from super().process(_baton())
        yield _baton()


class _StepFn(_WorkFn):
    def process(self, element: Any) -> Iterator[Any]:
        unit, messages = element
        yield from [_baton()] if unit == BATON else super().process((unit, list(messages)))

    def _result(self, future: Future[list[Any]], element: Any) -> list[Any]:
        messages = super()._result(future, element)
        for unit, message in messages:
            if unit == COUNTS:
                count(message)
        return [message for message in messages if message[0] != COUNTS]
