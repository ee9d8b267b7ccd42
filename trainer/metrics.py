"""Reports each step to metrics.jsonl, TensorBoard and the terminal."""

import json
import os
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from crawlmill.terminal import say
from trainer.data.loader import StepData
from trainer.run import Run
from trainer.schedule import Segment, plan
from trainer.state import TrainingState

LINE_SECONDS = 5

# Dense bfloat16 TFLOP/s from the data sheets. The first name found in the device's name counts.
PEAK_TFLOPS = {
    "H100 PCIe": 756,
    "H100 NVL": 835,
    "H200 NVL": 835,
    "H100": 989,
    "H200": 989,
    "A100": 312,
}


def peak_flops(device: torch.device, dtype: torch.dtype) -> float:
    """What MFU is a share of: the data sheet's figure, or else the speed of a large matmul."""
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
        listed = [tflops for model, tflops in PEAK_TFLOPS.items() if model in name]
        if listed and dtype == torch.bfloat16:
            return listed[0] * 1e12
        return _matmul_flops(8192, device, dtype, time.perf_counter)
    # One thread on its own clock: other load on the machine must not lower the peak.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return threads * _matmul_flops(384, device, dtype, time.thread_time)
    finally:
        torch.set_num_threads(threads)


def _matmul_flops(
    size: int, device: torch.device, dtype: torch.dtype, clock: Callable[[], float]
) -> float:
    matrix = torch.ones(size, size, device=device, dtype=dtype)
    (matrix @ matrix)[0, 0].item()
    started, done = clock(), 0
    while (seconds := clock() - started) < 0.05:
        (matrix @ matrix)[0, 0].item()
        done += 2 * size**3
    return done / seconds


class Totals(NamedTuple):
    """Of a step, over all ranks."""

    means: list[float]
    attended_pairs: float
    signalled: bool

    @property
    def loss(self) -> float:
        return self.means[0]


class Metrics:
    """Every rank takes part in the sums, and rank 0 writes."""

    def __init__(self, state: TrainingState, names: Sequence[str]) -> None:
        self._state, self._names, self._cluster = state, names, state.engine.cluster
        device, dtype = self._cluster.device, self._cluster.dtype
        tflops = state.config.runtime.peak_tflops
        self._peak = self._cluster.size * (tflops * 1e12 if tflops else peak_flops(device, dtype))
        steps = sum(segment.steps for segment in plan(state.config))
        self._log = _Log(state.run, state.progress.step, steps) if not self._cluster.rank else None

    def over_ranks(self, part: Tensor, data: StepData, signalled: bool) -> Totals:
        pairs = sum(batch.attended_pairs for batch in data.batches)
        own = [*part.expand(len(self._names)).tolist(), pairs, signalled]
        *means, pairs, signals = self._cluster.sum(torch.tensor(own, dtype=torch.float64)).tolist()
        share = self._state.engine.layout.data / self._cluster.size  # others counted the same rows
        return Totals(means, pairs * share, signals > 0)

    def row(
        self,
        segment: Segment,
        data: StepData,
        totals: Totals,
        lr: float,
        grad_norm: float,
        started: float,
    ) -> dict[str, Any]:
        seconds, tokens = time.perf_counter() - started, sum(data.drawn.values())
        progress, model = self._state.progress, self._state.config.model
        return {
            "step": progress.step,
            **dict(zip(self._names, totals.means, strict=True)),
            "lr": lr,
            "tokens": progress.tokens,
            "stage": segment.name,
            "seq_len": segment.seq_len,
            "batch_tokens": tokens,
            "grad_norm": grad_norm,
            "tokens_per_second": tokens / seconds,
            "mfu": model.flops(tokens, totals.attended_pairs) / seconds / self._peak,
            **{f"tokens/{name}": count for name, count in progress.drawn.items()},
        }

    def log(self, row: dict[str, Any]) -> None:
        if self._log:
            self._log.write(row)

    def sync(self) -> None:
        if self._log:
            self._log.sync()

    def close(self) -> None:
        if self._log:
            self._log.close()


class _Log:
    def __init__(self, run: Run, step: int, total_steps: int) -> None:
        """Drops what was logged after `step`: the run is about to take those steps again."""
        self._file = run.metrics_file.open("a+b")
        self._file.seek(0)
        kept = 0
        for line in self._file:
            if not line.endswith(b"\n") or json.loads(line)["step"] > step:
                break
            kept += len(line)
        self._file.truncate(kept)
        self._board = SummaryWriter(str(run.path / "tensorboard"), purge_step=step + 1)
        self._total_steps = total_steps
        self._next_line = 0.0

    def write(self, row: dict[str, Any]) -> None:
        self._file.write(json.dumps(row).encode() + b"\n")
        self._file.flush()
        for key, value in row.items():
            if key != "step" and not isinstance(value, str):
                self._board.add_scalar(key, value, row["step"])
        if "held_out_loss" in row or time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + LINE_SECONDS
            say(self._line(row))

    def sync(self) -> None:
        """Makes the log as durable as the checkpoint that follows."""
        os.fsync(self._file.fileno())
        self._board.flush()

    def close(self) -> None:
        self._file.close()
        self._board.close()

    def _line(self, row: dict[str, Any]) -> str:
        line = (
            f"step {row['step']:,}/{self._total_steps:,}  {row['stage']}  loss {row['loss']:.4f}  "
            f"lr {row['lr']:.2e}  {row['tokens_per_second']:,.0f} tokens/s  MFU {row['mfu']:.0%}"
        )
        if "held_out_loss" in row:
            line += f"  held-out loss {row['held_out_loss']:.4f}"
        if "needle_accuracy" in row:
            line += f"  needle {row['needle_accuracy']:.0%}"
        scores = (f"  {key} {row[key]:.1%}" for key in row if key.startswith("accuracy/"))
        return line + "".join(scores)
