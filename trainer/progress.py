"""Where a run stands. With the weights and the optimizer's state, this is all a resume needs."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel, Field

CHECKPOINT_VERSION = 1


class SegmentRecord(BaseModel):
    name: str
    steps: int = 0
    drawn: dict[str, int] = Field(default_factory=dict)  # tokens by source
    gate: Literal["passed", "not_passed"] | None = None
    done: bool = False

    def add_step(self, drawn: dict[str, int]) -> None:
        self.steps += 1
        self.drawn = {source: self.drawn.get(source, 0) + n for source, n in drawn.items()}


class Progress(BaseModel):
    stages: list[SegmentRecord] = Field(default_factory=list)  # as the stored JSON has it
    initial_held_out_loss: float | None = None
    short_context_loss: float | None = None  # before the first long-context segment
    averaged: list[int] = Field(default_factory=list)  # steps that go into the final model

    @property
    def step(self) -> int:
        return sum(segment.steps for segment in self.stages)

    @property
    def drawn(self) -> dict[str, int]:
        """Tokens by source, which is also the position reached in each source's stream."""
        return sum((Counter(segment.drawn) for segment in self.stages), Counter())

    @property
    def tokens(self) -> int:
        return sum(self.drawn.values())

    def record(self, name: str) -> SegmentRecord:
        for segment in self.stages:
            if segment.name == name:
                return segment
        self.stages.append(SegmentRecord(name=name))
        return self.stages[-1]
