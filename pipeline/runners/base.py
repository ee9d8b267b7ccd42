"""What the runners share: Beam's options, and following a job that runs elsewhere."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from typing import Any, NoReturn

from crawlmill.errors import UserError
from pipeline.engine.attempt import Attempt
from pipeline.engine.progress import ProgressBars

Build = Callable[[Any], None]

POLL_SECONDS = 2


class Watch:
    """Shows the progress that the workers write into the job's journal."""

    def __init__(self, progress: ProgressBars, run: Attempt | None) -> None:
        self.progress, self.run = progress, run
        self.units_done = 0
        self._left = [name for passes in run.phases.values() for name in passes] if run else []
        self._finished_units = 0
        self._next_poll = 0.0

    def poll(self, now: bool = False) -> str | None:
        """The first failure of a unit, if there is one."""
        if not self.run or not (now or time.monotonic() > self._next_poll):
            return None
        journal, start, failures = self.run.journal, time.monotonic(), []
        with suppress(OSError):  # the job may well go on
            while self._left and (count := journal.count(name := self._left[0])):
                self.units_done = self._finished_units + count.done
                is_over = count.done >= count.total
                if count.total:
                    label = name if is_over else f"{name} {count.step}".strip()
                    self.progress.update(label, count.done, count.total)
                if not is_over:
                    break
                self._finished_units = self.units_done
                del self._left[0]
            failures = journal.failures()
        # Counting a large pass takes many requests, and is done that much less often.
        self._next_poll = time.monotonic() + max(POLL_SECONDS, 10 * (time.monotonic() - start))
        return failures[0]["error"] if failures else None


class Backend:
    """Its constructor raises `UserError` for whatever would keep a job from starting."""

    is_distributed = True
    waits = True
    """False where `run` only hands the job over."""

    def __init__(self, workers: int | None, flags: Sequence[str]) -> None:
        self.workers, self.flags = workers, list(flags)
        if flags:
            _check_flags(self.flags)

    def check_paths(self, paths: Sequence[str]) -> None:
        """Refuses the paths that the workers could not reach."""

    def run(self, build: Build, watch: Watch) -> None:
        raise NotImplementedError

    def options(self, **defaults: object) -> Any:
        """The user's flags win over the defaults."""
        flags = [f"--{name}={value}" for name, value in defaults.items() if value is not None]
        options = import_beam().options.pipeline_options
        result = options.PipelineOptions([*flags, *self.flags])
        result.view_as(options.SetupOptions).save_main_session = False
        return result


def _check_flags(flags: list[str]) -> None:
    """Beam itself drops what it does not know, with a line in its log."""

    def refuse(message: str) -> NoReturn:
        raise UserError(f"Beam options: {message}")

    parsers: list[Any] = []
    import_beam().options.pipeline_options.PipelineOptions([]).get_all_options(
        add_extra_args_fn=parsers.append
    )
    [parser] = parsers
    parser.error = refuse
    known, unknown = parser.parse_known_args(flags)
    if unknown:
        name = unknown[0].partition("=")[0]
        near = get_close_matches(name, [f"--{option}" for option in vars(known)], n=1)
        raise UserError(f"unknown Beam option {name}" + "".join(f"; is it {n}?" for n in near))
    if known.runner:
        raise UserError("choose the runner with crawlmill's own --runner, before the `--`")
    if known.streaming:
        raise UserError("this is a batch job; leave out --streaming")


def given(flags: Sequence[str], *names: str) -> str | None:
    """The first of the options that the flags set."""
    used = {flag.partition("=")[0] for flag in flags}
    return next((name for name in names if name in used), None)


@contextmanager
def quietly() -> Iterator[None]:
    """Beam warns of much that does not concern this job, and adds log handlers as it does."""
    root, disabled = logging.getLogger(), logging.root.manager.disable
    handlers = list(root.handlers)
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
        root.handlers = handlers


def import_beam() -> Any:
    with quietly():
        import apache_beam

    return apache_beam
