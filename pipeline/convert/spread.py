"""A job of one unit a shard. On one machine it needs no Beam, which takes a second to load."""

from collections.abc import Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from pipeline.engine.progress import ProgressBars
from pipeline.engine.workers import Workers, available_cores

if TYPE_CHECKING:
    from pipeline.runners import Runner
    from pipeline.runners.fan_out import Function

SMALL_BYTES = 2**22
"""Shards of less than this in all are done about when workers would have started."""


@dataclass(frozen=True)
class Spread:
    """The fields are those of a `Runner`."""

    runner: str = "direct"
    workers: int | None = None
    beam_options: tuple[str, ...] = ()
    show_progress: bool = False

    @cached_property
    def _on_beam(self) -> "Runner | None":
        if self.runner == "direct" and not self.beam_options:
            return None
        from pipeline.runners import Runner

        return Runner(self.runner, self.workers, self.beam_options, self.show_progress)

    def check(self, paths: Sequence[str]) -> None:
        if self._on_beam:
            self._on_beam.check(paths)

    def run(
        self, label: str, seeds: list[Any], units: "Function", work: "Function", size: int
    ) -> None:
        """`units` lists a seed's unfinished units. `size` is that of all shards."""
        if self._on_beam:
            from pipeline.runners.fan_out import fan_out

            self._on_beam.run(partial(fan_out, label, seeds, units, work))
            return
        waiting = [unit for seed in seeds for unit in units(seed)]
        workers = Workers(count := min(self.workers or available_cores(), len(waiting)))
        try:
            if count < 2 or size < SMALL_BYTES:
                results = (list(work(unit)) for unit in waiting)
            else:
                futures = [workers.submit(work, unit) for unit in waiting]
                results = (future.result() for future in as_completed(futures))
            with ProgressBars(self.show_progress) as progress:
                for done, _ in enumerate(results, start=1):
                    progress.update(label, done, len(waiting))
        finally:
            workers.stop()
