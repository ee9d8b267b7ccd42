"""Every layout repeats the losses of one process, through every stage of the schedule."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from crawlmill.errors import UserError
from tests.trainer.models import saved_engine
from tests.trainer.support import STAGED, metrics, rewound, small_config
from trainer.pretrain import pretrain
from trainer.run import Run

ONE_ROW = "runtime.micro_batch_tokens=1"
TIED = "model.tie_embeddings=true"


def assert_same_training(run, expected):
    for key in ("loss", "grad_norm", "held_out_loss", "needle_accuracy"):
        assert metrics(run, key) == pytest.approx(metrics(expected, key), abs=1e-4), key
    ours, theirs = (saved_engine(each.final).model.state_dict() for each in (run, expected))
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("nproc", "settings"),
    [
        pytest.param(1, [ONE_ROW], id="accumulation"),
        pytest.param(1, ["runtime.activation_checkpointing=true"], id="recomputation"),
        pytest.param(2, ["runtime.micro_batch_tokens=64"], id="fsdp"),
        pytest.param(2, ["parallel.replicas=2", ONE_ROW], id="hsdp"),
        pytest.param(2, ["parallel.tensor=2", "runtime.micro_batch_tokens=128"], id="tensor"),
        pytest.param(2, ["parallel.context=2", ONE_ROW], id="context"),
    ],
)
def test_a_layout_trains_as_one_process_does(nproc, settings, corpus, staged_run, tmp_path):
    run = Run(tmp_path)
    pretrain(small_config(corpus, *settings, staged=True), run, nproc)
    assert_same_training(run, staged_run)


def test_layouts_combine_on_tied_embeddings(corpus, tmp_path):
    alone, combined = Run(tmp_path / "alone"), Run(tmp_path / "combined")
    pretrain(small_config(corpus, TIED), alone)
    layout = ["parallel.tensor=2", "parallel.context=2", "runtime.activation_checkpointing=true"]
    pretrain(small_config(corpus, TIED, *layout), combined, nproc=4)
    assert_same_training(combined, alone)


SLURM = {
    "scontrol": '[ "$2" = node ] && echo "  NodeAddr=127.0.0.1 NodeHostName=a" || echo a',
    "srun": 'shift 2; SLURM_NODEID=1 "$@" & SLURM_NODEID=0 "$@" && wait $!',
}


def test_two_nodes_of_the_slurm_script_train_as_one_process_does(corpus, staged_run, tmp_path):
    for name, script in SLURM.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PYTHON": sys.executable, "NPROC": "1"}
    settings |= {"SLURM_JOB_NODELIST": "a,b", "SLURM_JOB_NUM_NODES": "2", "SLURM_CPUS_ON_NODE": "1"}
    job = [f"--data={corpus}", f"--out={tmp_path / 'run'}", "--config", STAGED]
    printed = subprocess.check_output(
        ["bash", "deploy/training/pretrain.sbatch", *job],
        cwd=Path(__file__).parents[2],
        env=os.environ | settings | {"PORT": str(port)},
        timeout=300,
    )
    assert printed.count(b"held-out loss") == 1
    assert_same_training(Run(tmp_path / "run"), staged_run)


def test_bfloat16_follows_float32_and_keeps_float32_weights(corpus, staged_run, tmp_path):
    run = Run(tmp_path)
    pretrain(small_config(corpus, "runtime.precision=bfloat16", staged=True), run)
    assert metrics(run, "loss") != metrics(staged_run, "loss")
    assert metrics(run, "loss") == pytest.approx(metrics(staged_run, "loss"), abs=0.02)
    weight = saved_engine(run.final).model.output_weight
    assert not torch.equal(weight, weight.bfloat16().float())


@pytest.mark.parametrize(
    ("nproc", "setting", "cause"),
    [
        (3, "parallel.tensor=2", "must divide the number of ranks"),
        (3, "parallel.tensor=3", "kv_heads"),
        (5, "parallel.pipeline=5", "make only 4 parts"),
    ],
)
def test_an_impossible_layout_is_refused_before_any_work(nproc, setting, cause, corpus, tmp_path):
    with pytest.raises(UserError, match=cause):
        pretrain(small_config(corpus, setting), Run(tmp_path / "run"), nproc)
    assert not (tmp_path / "run").exists()


def test_a_checkpoint_moves_into_a_pipeline_and_out_of_it(corpus, tmp_path):
    settings = [TIED, "optimizer.name=muon", "train.dropout=0.1", "checkpoint.keep=100"]
    pretrain(small_config(corpus, *settings, staged=True), alone := Run(tmp_path / "alone"))
    layout = "parallel={pipeline: 2, interleave: 2, context_tokens: 64}"
    piped = rewound(alone, tmp_path / "piped", 3)
    pretrain(small_config(corpus, *settings, layout, staged=True), piped, nproc=4)
    assert_same_training(piped, alone)
    back = rewound(piped, tmp_path / "back", 12)
    pretrain(small_config(corpus, *settings, staged=True), back)
    assert_same_training(back, alone)
