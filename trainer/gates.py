"""When a run measures itself, and when a segment is done: at its last step, or at its gate."""

from trainer.config.schema import Gate
from trainer.errors import RunStopped
from trainer.objectives.base import Objective
from trainer.progress import SegmentRecord
from trainer.schedule import Segment
from trainer.state import TrainingState

STATUS_NOT_PASSED = 3


def enter(objective: Objective, state: TrainingState, segment: Segment) -> None:
    progress, record = state.progress, state.progress.record(segment.name)
    if segment.is_gated and progress.short_context_loss is None:
        progress.short_context_loss = objective.evaluate()["held_out_loss"]
    state.scale_rope(segment)  # only now: the loss to recover is that of the model as it was
    if record.steps >= segment.steps:  # it stopped at its budget; the gate may have changed since
        measure(objective, state, segment)
        require_budget_left(segment, record)


def measure(objective: Objective, state: TrainingState, segment: Segment) -> dict[str, float]:
    """Takes the measures that are due after a step, and marks the segment if it is done."""
    config, record = state.config, state.progress.record(segment.name)
    at_end = record.steps >= segment.steps
    gate = config.long_context.gate if config.long_context and segment.is_gated else None
    if gate and (at_end or _is_due(gate, segment, record)):
        measures = objective.evaluate() | {"needle_accuracy": objective.needle_accuracy(segment)}
        _judge(gate, measures, state, segment)
        return measures
    record.done = at_end
    return objective.evaluate() if at_end or state.progress.step % config.eval.every == 0 else {}


def require_budget_left(segment: Segment, record: SegmentRecord) -> None:
    if record.steps >= segment.steps and not record.done:
        raise RunStopped(
            f"stopped: {segment.name} used its budget without passing its gate. Resume with a "
            "larger long_context.gate.budget_tokens, or long_context.gate.on_budget=advance",
            STATUS_NOT_PASSED,
        )


def _is_due(gate: Gate, segment: Segment, record: SegmentRecord) -> bool:
    return record.steps % gate.every == 0 and record.steps * segment.batch_tokens >= gate.min_tokens


def _judge(gate: Gate, measures: dict[str, float], state: TrainingState, segment: Segment) -> None:
    record, before = state.progress.record(segment.name), state.progress.short_context_loss
    assert before is not None
    loss, needles = measures["held_out_loss"], measures["needle_accuracy"]
    limit, at_end = before * (1 + gate.loss_tolerance), record.steps >= segment.steps
    passed = loss <= limit and needles >= gate.needle_accuracy
    record.gate = "passed" if passed else "not_passed"
    record.done = passed or (at_end and gate.on_budget == "advance")
    if passed or at_end:
        state.engine.cluster.say(
            f"{segment.name} {'passed' if passed else 'used its budget and did not pass'}: "
            f"short-context loss {loss:.4f} (limit {limit:.4f}), "
            f"needle {needles:.0%} (needs {gate.needle_accuracy:.0%})"
        )
