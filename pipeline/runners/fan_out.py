"""A job of independent units, which the workers list themselves, so that the graph stays small."""

from collections.abc import Callable, Iterable
from typing import Any

Function = Callable[[Any], Iterable[Any]]


def fan_out(label: str, seeds: list[Any], units: Function, work: Function, pipeline: Any) -> None:
    import apache_beam as beam  # only now, when the runner has loaded it quietly

    from pipeline.engine.graph import Work

    _ = (
        pipeline
        | "Start" >> beam.Create(seeds)
        | "List" >> Work(None, units)
        | "Spread" >> beam.Reshuffle()
        | label.title() >> Work(label, work)
    )
