"""One run of a job, as its workers see it: what happens around every plan and every step."""

import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from crawlmill.errors import JobFailed
from crawlmill.storage import names
from pipeline.engine import staging
from pipeline.engine.code import whole_code
from pipeline.engine.job import Job, Message
from pipeline.engine.journal import Journal
from pipeline.phases import phases

Unit = tuple[int, list[Any]]


@dataclass(frozen=True)
class Attempt:
    journal: Journal
    phases: dict[str, list[str]]
    """The names of each phase's passes."""
    code: str
    is_distributed: bool
    """Whether the runner carries the messages itself, and may repeat a unit."""
    models: Mapping[str, staging.Staged]
    packages: tuple[str, ...]
    secrets: Mapping[str, str] = field(repr=False)

    @classmethod
    def create(cls, job: Job, is_distributed: bool) -> "Attempt":
        models = staging.stage(job) if is_distributed else {}
        return cls(
            Journal(job.out, job.fingerprint, uuid.uuid4().hex),
            {name: [one.name for one in passes] for name, passes in phases(job).items()},
            whole_code(),
            is_distributed,
            models,
            staging.needed_packages(models),
            names.secrets(),
        )

    def plan(self, name: str, plan: Callable[[], Iterable[Message]], _: Unit) -> list[Message]:
        self._enter()
        messages = list(plan())
        self.journal.record_plan(name, {unit for unit, _ in messages})
        return messages

    def step(
        self, name: str, number: int, count: int, step: Callable[..., Iterable[Message]], unit: Unit
    ) -> list[Message]:
        self._enter()
        index, inbox = unit
        if number == count and self.is_distributed and self.journal.is_done(name, index):
            return []
        if index == 0 and count > 1:
            self.journal.record_step(name, number, count)
        messages = list(step(index, inbox))
        if number == count:
            self.journal.record_done(name, index)
        return messages

    def record_failure(self, name: str, unit: Unit, error: Exception) -> None:
        with suppress(OSError):  # such as the full disk that failed the unit
            if self.journal.owner() == self.journal.run:
                self.journal.record_failure(name, unit[0], error)

    def _enter(self) -> None:
        """A cluster goes on when its submitter is gone, so each unit asks whose folder it is."""
        out, owner = self.journal.out, self.journal.owner()
        if owner is None:
            raise JobFailed(f"the workers do not see {out}; use storage that all machines share")
        if owner != self.journal.run:
            raise JobFailed(f"a later run has taken over {out}")
        if self.is_distributed and self.code != whole_code():
            raise JobFailed("the workers have other code than the submitter; rebuild their image")
        if missing := [name for name in self.packages if not find_spec(name)]:
            raise JobFailed(
                f"the recipe's models need {' and '.join(missing)}, which the workers lack; "
                "build their image with the extra `classifiers`"
            )
        names.learn(self.secrets)
        staging.fetch(self.models)
