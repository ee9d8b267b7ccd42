"""What a worker knows of the job, and the names of the job's files."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from crawlmill import storage
from pipeline.engine.code import reachable_code, whole_code
from pipeline.inputs.files import FileSlice, Inputs
from pipeline.output.manifest import sha256
from pipeline.output.tables import data_schema
from pipeline.recipe import Recipe
from pipeline.takedown.record import TAKEDOWN, Record, Takedown
from transforms.stage import Filter, Phase, RowFilter, Stage

PHASES: tuple[Phase, ...] = ("extract", "judge", "dedup", "write")

SMALL_BYTES = 2**28
"""Under this, a runner would spend longer on the steps of dedup than one worker does on all."""
RELAY_BYTES, RELAY_PARTITIONS = 2**34, 10
"""From either of these on, the shuffle has two levels."""

Message = tuple[int, Any]
"""A unit's number, and something that it needs."""
COUNTS = -2
"""In place of a unit's number: the message is counts, for the runner to show."""


class Pass(NamedTuple):
    """Work that starts when the pass before it has ended.

    `plan` names the units that are not committed yet. Each step runs once for every unit that has
    messages, and gives the messages of the next step. The last step commits, and gives at most
    its `COUNTS`.
    """

    name: str
    plan: Callable[[], Iterable[Message]]
    steps: Sequence[Callable[[int, list[Any]], Iterable[Message]]]


def committed(marker: str) -> list[Message]:
    """A unit's last messages, if it has its marker: its worker may die before it has answered."""
    return [(COUNTS, storage.read_json(marker)["counters"])] if storage.is_file(marker) else []


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


class EarlierCorpus(NamedTuple):
    folder: str
    fingerprint: str
    has_same_recipe: bool
    key_bytes: int


@dataclass(frozen=True)
class Job:
    """It travels with every task, so it holds no list of files."""

    out: str
    recipe: Recipe
    models: dict[str, list[dict[str, str]]]
    input_bytes: int
    keys: dict[Phase, str]
    """For each phase, a hash of all that decides its results."""
    scratch: str | None = None
    """A folder that all workers share, to keep shuffled keys out of the runner's memory."""
    against: tuple[EarlierCorpus, ...] = ()
    homes: dict[Phase, str] = field(default_factory=dict)
    """Other outputs, whose work folders hold some phases complete."""
    takedown: Takedown | None = None
    sample: tuple[FileSlice, ...] | None = None
    """For a dry run, all that it reads."""

    @classmethod
    def create(
        cls,
        inputs: Inputs,
        out: str,
        recipe: Recipe,
        against: tuple[EarlierCorpus, ...] = (),
        taken_down: Record | None = None,
    ) -> "Job":
        digest = cache(sha256)
        for _, stage in recipe.running(RowFilter):
            stage.check_rows(data_schema(recipe.columns()).empty_table())
        listed = fingerprint(taken_down.as_json()) if taken_down else None
        takedown = Takedown(out=out, digest=listed) if listed else None

        def models(name: str, stage: Stage) -> list[dict[str, str]]:
            paths = [*stage.model_files(), *recipe.source_files(name)]
            return [{"file": path.name, "sha256": digest(str(path))} for path in paths]

        def key(phase: Phase, *others: object) -> str:
            stages = {name: stage.as_of(phase) for name, stage in recipe.stages_of(phase).items()}
            own = [
                (n, stage.model_dump(mode="json"), models(n, stage)) for n, stage in stages.items()
            ]
            return fingerprint(own, _code_of(phase, recipe), others)

        used = {name: own for name, stage in recipe.running(Stage) if (own := models(name, stage))}
        columns = [(name, str(kind)) for name, kind in recipe.columns().items()]
        keys: dict[Phase, str] = {"extract": key("extract", recipe.read.model_dump(mode="json"))}
        keys["judge"] = key("judge", keys["extract"], inputs.files, columns, against, listed)
        keys["dedup"] = key("dedup", keys["judge"], recipe.output.partitions)
        keys["write"] = key("write", keys["dedup"], recipe.as_json())
        return cls(out, recipe, used, inputs.size, keys, against=against, takedown=takedown)

    @property
    def size(self) -> int:
        """In bytes: of the input, and of the keys of earlier corpora."""
        return self.input_bytes + sum(corpus.key_bytes for corpus in self.against)

    @property
    def is_small(self) -> bool:
        """Whether one worker does all that is not done for each part or shard."""
        return self.size < SMALL_BYTES and self.recipe.output.partitions is None

    @property
    def has_relays(self) -> bool:
        if forced := self.recipe.output.partitions:
            return forced >= RELAY_PARTITIONS
        return self.size >= RELAY_BYTES

    @property
    def fingerprint(self) -> str:
        return self.keys["write"]

    def inputs(self) -> Inputs:
        return Inputs.from_json(storage.read_json(job_path(self.out)))

    def filters(self, phase: Phase) -> dict[str, Filter]:
        """A takedown acts in both phases that have filters, so that it needs no new extraction."""
        return ({TAKEDOWN: self.takedown} if self.takedown else {}) | self.recipe.filters(phase)

    def folder(self, phase: Phase) -> str:
        return f"{self.homes.get(phase, self.out)}/work/{phase}-{self.keys[phase]}"


def _code_of(phase: Phase, recipe: Recipe) -> object:
    """What a phase's module and its stages' import, short of the stages of other phases."""
    if phase == "write":
        return whole_code()

    def modules(stages: Iterable[Stage]) -> set[str]:
        return {kind.__module__ for stage in stages for kind in type(stage).__mro__}

    own = modules(recipe.stages_of(phase).values()) | {f"pipeline.phases.{phase}"}
    others = {type(stage).__module__ for stage in recipe.stages().values()} - own
    return reachable_code(own, others)


def job_path(out: str) -> str:
    return f"{out}/work/job.json"
