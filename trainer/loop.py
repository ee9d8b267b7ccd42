"""The training loop. Its rates are in schedule.py, its measures in gates.py."""

import math
import signal
import time
from contextlib import closing

from trainer import gates
from trainer.errors import RunStopped
from trainer.metrics import Metrics
from trainer.model.dropout import StepDropout
from trainer.objectives.base import Objective
from trainer.parallel.launch import stop_signals
from trainer.schedule import dropout_rate, learning_rate, plan
from trainer.state import TrainingState


def run_schedule(objective: Objective, state: TrainingState) -> None:
    """Takes the steps that are left."""
    config, engine, progress = state.config, state.engine, state.progress
    with stop_signals() as signals, closing(Metrics(state, objective.reported)) as metrics:
        for segment in plan(config):
            if (record := progress.record(segment.name)).done:
                continue
            state.enter(segment)
            gates.enter(objective, state, segment)
            with closing(objective.steps(segment, progress)) as steps:
                while not record.done:
                    started, step, data = time.perf_counter(), progress.step + 1, next(steps)
                    lr = learning_rate(config, segment, step, record.steps + 1)
                    dropout = StepDropout(dropout_rate(config, step), config.train.seed, step)

                    part = engine.backward(data.batches, dropout, objective.loss, objective.count)
                    grad_norm = float(state.optimizer.clip_gradients())
                    totals = metrics.over_ranks(part, data, signalled=bool(signals))
                    _require_finite(step, totals.loss, grad_norm)
                    state.optimizer.step(lr)
                    record.add_step(data.drawn)

                    row = metrics.row(segment, data, totals, lr, grad_norm, started)
                    metrics.log(row | gates.measure(objective, state, segment))
                    if totals.signalled or state.is_due(segment):
                        metrics.sync()
                        state.save(segment)
                    if totals.signalled:
                        raise _signalled(step)
                    gates.require_budget_left(segment, record)


def _require_finite(step: int, loss: float, grad_norm: float) -> None:
    if not math.isfinite(loss + grad_norm):
        raise RunStopped(
            f"step {step:,} has loss {loss:g} and gradient norm {grad_norm:g}; stopped before "
            "it reached the weights or a checkpoint. A lower optimizer.lr usually helps",
            status=1,
        )


def _signalled(step: int) -> RunStopped:
    return RunStopped(
        f"stopped by a signal, with a checkpoint of step {step:,}; run the same command to resume",
        status=128 + signal.SIGTERM,
    )
