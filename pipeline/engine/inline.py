"""Running a pass in this process, where handing its steps to Beam would cost more than they do."""

from collections import defaultdict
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


def in_one_unit(one: Pass) -> Pass:
    return Pass(one.name, partial(run_inline, one), [])
