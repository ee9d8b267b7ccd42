"""Where a Beam pipeline runs."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from crawlmill import storage
from crawlmill.errors import UserError
from crawlmill.terminal import printable
from pipeline.engine.attempt import Attempt
from pipeline.engine.progress import ProgressBars
from pipeline.runners.base import Backend, Build, Watch
from pipeline.runners.dataflow import Dataflow
from pipeline.runners.direct import Direct
from pipeline.runners.flink import Flink

BACKENDS: dict[str, type[Backend]] = {"direct": Direct, "flink": Flink, "dataflow": Dataflow}


@dataclass(frozen=True)
class Runner:
    name: str = "direct"
    workers: int | None = None
    """Units at a time; by default one for each core or Flink slot. On Dataflow, machines."""
    beam_options: tuple[str, ...] = ()
    show_progress: bool = False

    def __post_init__(self) -> None:
        if self.name not in BACKENDS:
            raise UserError(f"unknown runner {self.name!r}; choose one of {', '.join(BACKENDS)}")
        if self.workers is not None and self.workers < 1:
            raise UserError("--workers must be at least 1")

    @cached_property
    def backend(self) -> Backend:
        return BACKENDS[self.name](self.workers, self.beam_options)

    def check(self, paths: Sequence[str] = ()) -> None:
        """Raises `UserError` unless a job that reads and writes these paths can start."""
        self.backend.check_paths(paths)

    def say(self, message: str) -> None:
        if self.show_progress:
            print(printable(message), file=sys.stderr)

    @contextmanager
    def scratch(self, folder: str) -> Iterator[str | None]:
        """A folder that all workers can use while the job runs, if they share a disk."""
        if self.backend.is_distributed:
            yield None
        elif not storage.is_local(folder):
            with tempfile.TemporaryDirectory(prefix="crawlmill-") as temporary:
                yield temporary
        else:
            storage.remove(folder)
            Path(folder).mkdir(parents=True)
            try:
                yield folder
            finally:
                storage.remove(folder)

    def run(self, build: Build, run: Attempt | None = None) -> None:
        """Calls `build` with a new Beam pipeline, and runs that to its end.

        With the `run` that the pipeline belongs to, a cluster's progress is shown too.
        """
        backend = self.backend
        with ProgressBars(self.show_progress) as progress:
            backend.run(build, Watch(progress, run))
