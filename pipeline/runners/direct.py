"""The local runner: Beam runs in this process, and opens no port."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from crawlmill.errors import JobFailed, UserError
from pipeline.engine.process import absent
from pipeline.engine.workers import (
    available_cores,
    explain,
    is_forked_ahead,
    shared_pool,
    workers_of,
)
from pipeline.runners.base import Backend, Build, Watch, given, import_beam

CONNECTORS = ("pandas", "pymongo", "bson", "apache_beam.io.aws", "apache_beam.io.gcp.bigquery")
"""Half of Beam's import goes to these, which it can do without."""
SAMPLER = "apache_beam.runners.worker.statesampler_fast"
"""It times Beam's steps in a thread that sleeps for 200 ms, and each step waits for it to wake."""


class Direct(Backend):
    is_distributed = False

    def __init__(self, workers: int | None, flags: Sequence[str]) -> None:
        super().__init__(workers, flags)
        if flag := given(flags, "--flink_master", "--region"):
            runner = "flink" if "flink" in flag else "dataflow"
            raise UserError(f"{flag} needs --runner {runner}, before the `--`")
        if flag := given(flags, "--direct_num_workers", "--direct_running_mode"):
            raise UserError(f"in place of {flag}, use --workers, before the `--`")

    def run(self, build: Build, watch: Watch) -> None:
        size = self.workers or available_cores()
        with shared_pool(size) as pool:
            workers = workers_of(pool)
            workers.progress = watch.progress
            unused = (*CONNECTORS, SAMPLER) if is_forked_ahead() else ()
            if watch.run:
                workers.start(size)  # they load their models while this process gets Beam ready
            with absent(*unused):
                beam, options = import_beam(), self.options()
            options.view_as(beam.options.pipeline_options.TypeOptions).pipeline_type_check = False
            # Named outright, since `DirectRunner` would first try to download Prism.
            pipeline = beam.Pipeline("FnApiRunner", options)
            build(pipeline)
            try:
                with _muted("apache_beam"):  # it would log a unit's failure, with the traceback
                    pipeline.run().wait_until_finish()
            except Exception as error:
                if isinstance(error.__context__, KeyboardInterrupt):  # Beam has changed its type
                    raise KeyboardInterrupt from None
                if isinstance(workers.error, OSError | MemoryError):
                    raise JobFailed(explain(workers.error)) from None
                if workers.error:
                    raise workers.error from None
                raise


@contextmanager
def _muted(name: str) -> Iterator[None]:
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
