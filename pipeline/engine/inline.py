"""Running a pass in this process, where handing its steps to Beam would cost more than they do."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any

from pipeline.engine.job import Message, Pass


def run_inline(one: Pass) -> list[Message]:
    messages = list(one.plan())
    for step in one.steps:
        inboxes: dict[int, list[Any]] = defaultdict(list)
        for unit, message in messages:
            inboxes[unit].append(message)
        messages = [sent for unit, inbox in inboxes.items() for sent in step(unit, inbox)]
    return messages


def after_inline(earlier: list[Pass], last: Pass) -> Pass:
    """`last`, whose planner first does all of the other passes."""
    return last._replace(plan=partial(_plan_after, earlier, last))


def _plan_after(earlier: list[Pass], last: Pass) -> Iterable[Message]:
    for one in earlier:
        run_inline(one)
    return last.plan()
