"""Pages that crash the parser's process, or would use up its memory.

Pages are parsed in the worker's own process, which costs nothing. When a worker dies, its unit is
run again `carefully`, with the parser in a process of its own. A page is blamed only if it brings
that down twice, and a harmless page does not: a stray `kill` or a broken install removes nothing.
"""

import resource
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from crawlmill.errors import JobFailed
from pipeline.engine.process import Child, Died
from pipeline.inputs.record import Html, Pdf
from transforms.stage import Removal, contained

Result = TypeVar("Result")
Page = Html | Pdf

PAGE_MEMORY_BYTES = 2 * 2**30
HARMLESS = Html("<p>A page that every parser can read.</p>")


class _Quarantine:
    def __init__(self) -> None:
        self._process: Child | None = None

    def parse(self, parser: Callable[..., Result], page: Page, harmless: Page) -> Result | Removal:
        for _ in range(2):
            try:
                return self.run(parser, [page])[0]
            except Died as death:
                removal = Removal("parser_crashed", str(death))
            except MemoryError:
                removal = Removal("out_of_memory", f"needs over {PAGE_MEMORY_BYTES >> 30} GiB")
        try:
            self.run(parser, [harmless])
        except (Died, MemoryError) as error:
            raise JobFailed(f"the parser fails on any page: {error!r}") from None
        return removal

    def run(self, parser: Callable[..., Result], pages: Sequence[Page]) -> list[Result | Removal]:
        self._process = self._process or Child()
        try:
            return self._process.call(_limited, parser, pages)
        except (Died, MemoryError):
            self.close()
            raise

    def close(self) -> None:
        if self._process:
            self._process.stop()
            self._process = None


_quarantine: ContextVar[_Quarantine | None] = ContextVar("quarantine", default=None)


@contextmanager
def carefully() -> Iterator[_Quarantine]:
    token = _quarantine.set(quarantine := _Quarantine())
    try:
        yield quarantine
    finally:
        _quarantine.reset(token)
        quarantine.close()


def guarded(
    parser: Callable[..., Result], pages: Sequence[Page], harmless: Page = HARMLESS
) -> list[Result | Removal]:
    """For each page `parser(*page)`, or the reason why it cannot be parsed."""
    quarantine = _quarantine.get()
    with suppress(Died, MemoryError):
        return (quarantine.run if quarantine else _limited)(parser, pages)
    with nullcontext(quarantine) if quarantine else carefully() as own:
        return [own.parse(parser, page, harmless) for page in pages]


def _limited(parser: Callable[..., Result], pages: Sequence[Page]) -> list[Result | Removal]:
    """An allocation fails before the kernel has to kill a process, or the whole container."""
    results = (contained(parser, *page) for page in pages)
    if sys.platform != "linux":
        return list(results)
    used = int(Path("/proc/self/statm").read_bytes().split()[5]) * resource.getpagesize()
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    limit = used + PAGE_MEMORY_BYTES
    if soft == resource.RLIM_INFINITY or limit < soft:
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
    try:
        return list(results)
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
