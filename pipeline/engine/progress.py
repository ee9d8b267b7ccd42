"""Progress on stderr: a bar for each pass on a terminal, and a line now and then elsewhere."""

import sys
import time
from typing import TYPE_CHECKING, Self

from crawlmill.terminal import printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

LOG_SECONDS = 30


class ProgressBars:
    def __init__(self, visible: bool = True) -> None:
        self._is_visible = visible
        self._bars = _bars() if visible and sys.stderr.isatty() else None
        self._tasks: dict[str, TaskID] = {}
        self._logged = time.monotonic()

    def __enter__(self) -> Self:
        if self._bars:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bars:
            self._bars.stop()

    def say(self, message: str) -> None:
        if self._bars:
            self._bars.console.print(printable(message), soft_wrap=True, emoji=False)
        elif self._is_visible:
            print(printable(message), file=sys.stderr)

    def update(self, label: str, done: int, total: int) -> None:
        """A label is the pass's name, followed by `step/steps` where it has several."""
        name, _, step = label.partition(" ")
        is_end = done == total and len(set(step.split("/"))) == 1
        if self._bars:
            if name not in self._tasks:
                self._tasks[name] = self._bars.add_task(label)
            self._bars.update(self._tasks[name], description=label, completed=done, total=total)
        elif is_end or time.monotonic() - self._logged > LOG_SECONDS:
            self.say(f"{name if is_end else label}: {done} of {total} units")
            self._logged = time.monotonic()


def _bars() -> "Progress":
    from rich import console, progress

    return progress.Progress(
        progress.TextColumn("{task.description:<16}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=console.Console(stderr=True, markup=False, highlight=False),
        refresh_per_second=4,
    )
