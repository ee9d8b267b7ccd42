"""What a job tells of itself in `work/status/`, for anyone who can read its folder.

The markers of the phases, not these files, decide what is committed.
"""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from crawlmill import storage
from crawlmill.storage.lease import this_process
from pipeline.engine.workers import explain

HEARTBEAT_SECONDS = 15


class Count(NamedTuple):
    done: int
    total: int
    step: str
    """Such as `3/14`, in a pass of several steps."""


def state_path(out: str) -> str:
    return f"{out}/work/status/state.json"


@dataclass(frozen=True)
class Journal:
    out: str
    key: str
    """The job's fingerprint. Counts carry over between the runs that share it."""
    run: str

    @property
    def _folder(self) -> str:
        return f"{self.out}/work/status"

    def _of_pass(self, name: str) -> str:
        return f"{self._folder}/{self.key}/{name}"

    def claim(self) -> None:
        storage.write_json(f"{self._folder}/owner.json", self.run)

    @contextmanager
    def kept(self, runner: str, phases: dict[str, list[str]]) -> Iterator[None]:
        """Takes the folder over from any earlier run, and keeps this one's state up to date."""
        self.claim()
        for path in storage.children(self._folder):
            if not path.endswith((".json", self.key)):
                storage.remove(path)
        facts = this_process() | {"key": self.key, "run": self.run, "started": time.time()}
        facts |= {"runner": runner, "phases": phases}
        stop = threading.Event()

        def write(state: str, error: str | None = None) -> None:
            with suppress(OSError):  # such as the full disk that failed the job
                if self.owner() == self.run:
                    now = {"state": state, "error": error, "seen": time.time()}
                    storage.write_json(state_path(self.out), facts | now)

        def beat() -> None:
            while not stop.wait(HEARTBEAT_SECONDS):
                write("running")

        write("running")
        thread = threading.Thread(target=beat, daemon=True)
        thread.start()
        outcome: tuple[str, str | None] = ("interrupted", None)
        try:
            yield
            outcome = ("submitted", None)  # a manifest says when it has finished
        except Exception as error:
            outcome = ("failed", explain(error))
            raise
        finally:
            stop.set()
            thread.join()
            write(*outcome)

    def owner(self) -> str | None:
        with suppress(FileNotFoundError):
            return storage.read_json(f"{self._folder}/owner.json")
        return None

    def record_plan(self, name: str, units: Collection[int]) -> None:
        folder = self._of_pass(name)
        done = {int(path.rpartition("/")[2]) for path in storage.walk(f"{folder}/done")}
        for unit in done.intersection(units):
            storage.remove(f"{folder}/done/{unit}")
        storage.remove(f"{folder}/steps")
        storage.write_json(f"{folder}/total.json", len(done.union(units)))

    def record_step(self, name: str, number: int, count: int) -> None:
        storage.touch(f"{self._of_pass(name)}/steps/{number:04d}-{count}")

    def record_done(self, name: str, unit: int) -> None:
        storage.touch(f"{self._of_pass(name)}/done/{unit}")

    def is_done(self, name: str, unit: int) -> bool:
        """Whether the unit was committed after the pass was last planned."""
        return storage.is_file(f"{self._of_pass(name)}/done/{unit}")

    def count(self, name: str) -> Count | None:
        """None until the pass has been planned."""
        folder = self._of_pass(name)
        try:
            total = storage.read_json(f"{folder}/total.json")
        except FileNotFoundError:
            return None
        latest = max(storage.walk(f"{folder}/steps"), default="").rpartition("/")[2]
        done = sum(1 for _ in storage.walk(f"{folder}/done"))
        return Count(done, total, latest.lstrip("0").replace("-", "/"))

    def record_failure(self, name: str, unit: int, error: Exception) -> None:
        failure = {"pass": name, "unit": unit, "error": explain(error), **this_process()}
        storage.write_json(f"{self._folder}/failures-{self.run}/{name}-{unit}.json", failure)

    def failures(self) -> list[dict[str, Any]]:
        paths = storage.walk(f"{self._folder}/failures-{self.run}")
        return list(storage.read_all_json(path for path in paths if path.endswith(".json")))
