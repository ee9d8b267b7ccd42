"""Progress on stderr: a bar for each pass on a terminal, and a line now and then elsewhere."""

import time
from typing import Self

from rich import progress
from rich.console import Console

from crawlmill.terminal import printable

LOG_SECONDS = 30


class ProgressBars:
    def __init__(self, visible: bool = True) -> None:
        self._console = Console(stderr=True, quiet=not visible, markup=False, highlight=False)
        self._bars = progress.Progress(
            progress.TextColumn("{task.description:<16}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=self._console,
            disable=not self._console.is_terminal,
            refresh_per_second=4,
        )
        self._tasks: dict[str, progress.TaskID] = {}
        self._logged = time.monotonic()

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bars.stop()

    def say(self, message: str) -> None:
        self._console.print(printable(message), soft_wrap=True, emoji=False)

    def update(self, label: str, done: int, total: int) -> None:
        """A label is the pass's name, followed by `step/steps` where it has several."""
        name, _, step = label.partition(" ")
        if name not in self._tasks:
            self._tasks[name] = self._bars.add_task(label)
        self._bars.update(self._tasks[name], description=label, completed=done, total=total)
        is_end = done == total and len(set(step.split("/"))) == 1
        if not self._console.is_terminal and (
            is_end or time.monotonic() - self._logged > LOG_SECONDS
        ):
            self._console.print(f"{name if is_end else label}: {done} of {total} units")
            self._logged = time.monotonic()
