"""What has been done to a collection of batches, as known while the pipeline is built."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from crawlmill.errors import UserError
from pipeline.inputs.files import Inputs
from pipeline.recipe import Output, Recipe
from transforms.stage import Editor, Filter, Screen, Stage

UNKNOWN_BYTES = 2**30
"""Taken for rows that come without a size. It sets the rounds of MinHash, never its result."""


def name_of(stage: Stage) -> str:
    """Its section's for one of ours, and `my_filter` for a `MyFilter`."""
    if not isinstance(stage, Stage):
        raise UserError(f"{stage!r} is not a stage, such as `Heuristics()`")
    ours = {type(Recipe.model_fields[name].default): name for name in Recipe.stage_names()}
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(stage).__name__)
    return ours.get(type(stage), words.lower().strip("_"))


@dataclass(frozen=True)
class Lineage:
    source: Recipe
    """Its extract phase made the batches."""
    inputs: Inputs
    input_bytes: int
    applied: Mapping[str, Stage] = field(default_factory=dict)

    @classmethod
    def of(cls, branches: Iterable[Self]) -> Self:
        """Of collections that were flattened into one."""
        first, *others = branches
        for other in others:
            if (other.source, other.applied) != (first.source, first.applied):
                raise UserError("batches can be flattened only after the same stages")
            files = {file.path: file for file in (*first.inputs.files, *other.inputs.files)}
            inputs = Inputs(list(files.values()), first.inputs.skipped + other.inputs.skipped)
            first = replace(first, inputs=inputs, input_bytes=first.input_bytes + other.input_bytes)
        return first

    def with_stages(self, stages: Mapping[str, Stage]) -> Self:
        early = self.source.stages_of("extract")
        for name, stage in stages.items():
            if name in self.applied:
                raise UserError(f"{name} is applied twice; give one another name: Apply(NAME=...)")
            is_early = isinstance(stage, Screen | Editor) or (
                isinstance(stage, Filter) and stage.phase == "extract"
            )
            known = early.get(name)
            if (is_early or known) and not (known and _begin_alike(known, stage)):
                raise UserError(
                    f"{name} starts its work during extraction, so the recipe of `ReadCrawl` or "
                    "`ExtractText` must have it too, with the same settings"
                )
        return replace(self, applied={**self.applied, **stages})

    def unfinished(self) -> list[str]:
        """The stages that began during extraction, and whose other half was not applied."""
        later = {**self.source.stages_of("judge"), **self.source.stages_of("dedup")}
        early = self.source.stages_of("extract")
        return [name for name in early if name in later and name not in self.applied]

    def recipe(self, output: Output | None = None) -> Recipe:
        """With the stages that have run, and all others off."""
        ran = {**self.source.stages_of("extract"), **self.applied}
        ours = {
            name: ran.pop(name) if name in ran else _off(getattr(self.source, name))
            for name in Recipe.stage_names()
        }
        return Recipe(read=self.source.read, output=output or Output(), custom=ran, **ours)


def _off(stage: Stage) -> Stage:
    return stage.model_copy(update={"enabled": False}) if stage.runs else stage


def _begin_alike(one: Stage, other: Stage) -> bool:
    return one.as_of("extract").model_dump() == other.as_of("extract").model_dump()
