"""Interrupted runs, and the guards on a run's folder."""

import json
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from crawlmill.errors import UserError
from tests.trainer.models import saved_engine
from tests.trainer.support import (
    SMALL,
    documents,
    invoke,
    metrics,
    rewound,
    small_config,
    write_corpus,
)
from trainer.checkpoint import Checkpoint
from trainer.errors import RunStopped
from trainer.optimizer import Optimizer
from trainer.parallel.engine import Engine
from trainer.pretrain import pretrain
from trainer.run import Run

LONG = ["train.steps=120", "checkpoint.every=7"]


def interrupt(corpus, run, after_step, number, nproc=1):
    """Runs the command until it has logged a step, signals it, and returns its exit status."""
    options = [f"--data={corpus}", f"--out={run.path}", f"--config={SMALL}", f"--nproc={nproc}"]
    command = [sys.executable, "-m", "trainer", "pretrain", *options]
    with subprocess.Popen([*command, *(f"--set={setting}" for setting in LONG)]) as process:
        try:
            while (
                not run.metrics_file.exists()
                or run.metrics_file.read_text().count("\n") < after_step
            ):
                assert process.poll() is None
                time.sleep(0.01)
            process.send_signal(number)
            return process.wait(timeout=120)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def undisturbed(corpus, tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("undisturbed"))
    pretrain(small_config(corpus, *LONG), run)
    return run


def test_killed_and_resumed_twice_a_run_repeats_its_losses_exactly(corpus, undisturbed, tmp_path):
    run = Run(tmp_path)
    for step in (10, 28):
        assert interrupt(corpus, run, step, signal.SIGKILL) == -signal.SIGKILL
        assert step - 14 <= run.steps[-1] < 120
    assert invoke("pretrain", "--out", run.path).exit_code == 0
    assert metrics(run, "loss") == metrics(undisturbed, "loss")
    assert run.summary_file.read_text() == undisturbed.summary_file.read_text()


def test_sigterm_leaves_a_checkpoint_that_other_ranks_resume(corpus, undisturbed, tmp_path):
    run = Run(tmp_path)
    assert interrupt(corpus, run, 3, signal.SIGTERM, nproc=2) == 143
    assert run.steps[-1] == metrics(run, "step")[-1] < 120
    pretrain(small_config(corpus, *LONG), run)
    assert metrics(run, "loss") == pytest.approx(metrics(undisturbed, "loss"), abs=1e-4)


@pytest.mark.parametrize("step", [3, 8, 9, 11, 16, 18])
def test_a_run_resumes_exactly_in_every_stage(step, corpus, staged_run, tmp_path):
    run = rewound(staged_run, tmp_path / "run", step)
    pretrain(small_config(corpus, staged=True), run)
    assert metrics(run, "loss") == metrics(staged_run, "loss")
    assert run.summary_file.read_text() == staged_run.summary_file.read_text()


def test_three_ranks_resume_from_one(corpus, staged_run, tmp_path):
    run = rewound(staged_run, tmp_path / "run", 9)
    pretrain(small_config(corpus, staged=True), run, nproc=3)
    assert metrics(run, "loss") == pytest.approx(metrics(staged_run, "loss"), abs=1e-4)


def test_a_gradient_that_is_not_finite_never_reaches_the_weights(corpus, tmp_path, monkeypatch):
    backward, step, updates = Engine.backward, Optimizer.step, []

    def poisoned(engine, *arguments):
        loss = backward(engine, *arguments)
        if len(updates) == 3:
            engine.model.norm.weight.grad[0] = torch.inf
        return loss

    monkeypatch.setattr(Engine, "backward", poisoned)
    monkeypatch.setattr(Optimizer, "step", lambda self, lr: updates.append(step(self, lr)))
    run = Run(tmp_path)
    with pytest.raises(RunStopped, match=r"step 4 .* gradient norm inf"):
        pretrain(small_config(corpus, "checkpoint.every=1"), run)
    assert (len(updates), run.steps, metrics(run, "step")) == (3, [1, 2, 3], [1, 2, 3])


def test_a_checkpoint_is_safetensors_and_json_and_loads_without_unpickling(staged_run, monkeypatch):
    files = [path for path in staged_run.path.glob("checkpoints/**/*") if path.is_file()]
    assert {path.suffix for path in files} == {".safetensors", ".json"}
    for name in ("pickle.load", "pickle.loads", "torch.load"):
        monkeypatch.setattr(name, lambda *_, **__: pytest.fail("unpickled"))
    assert saved_engine(staged_run.final).model.norm.weight.std() > 0


def test_a_cut_off_checkpoint_is_refused(corpus, staged_run, tmp_path):
    run = rewound(staged_run, tmp_path / "run", 9)
    file = next(run.checkpoint(9).glob("optimizer/*"))
    file.write_bytes(file.read_bytes()[:-4])
    with pytest.raises(UserError, match=r"damaged: optimizer/.* cut off"):
        pretrain(small_config(corpus, staged=True), run)


def test_a_finished_run_is_left_alone_and_another_is_refused(corpus, staged_run, tmp_path):
    run = Run(shutil.copytree(staged_run.path, tmp_path / "run"))
    moved = shutil.copytree(corpus, tmp_path / "moved")
    assert pretrain(small_config(moved, staged=True), run)["steps"] == 18
    with pytest.raises(UserError, match=r"train\.seed was 0 and is now 1"):
        pretrain(small_config(corpus, "train.seed=1", staged=True), run)
    with pytest.raises(UserError, match="other shards"):
        pretrain(small_config(write_corpus(tmp_path / "new", documents(50)), staged=True), run)
    run.config_file.write_text(run.config_file.read_text().replace("seed: 0", "seed: 5"))
    assert "train.seed was 0" in invoke("pretrain", "--out", run.path).stderr
    assert metrics(run) == metrics(staged_run)


def test_a_folder_with_other_work_or_another_writer_is_refused(corpus, tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(UserError, match="holds other work"):
        pretrain(small_config(corpus), Run(tmp_path))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    with Run(tmp_path / "run").lock(), pytest.raises(UserError, match="another process"):
        pretrain(small_config(corpus), Run(tmp_path / "run"), nproc=2)


def test_a_mistake_that_stopped_the_first_step_can_be_put_right(corpus, tmp_path):
    with pytest.raises(UserError, match="'all' is empty"):
        pretrain(small_config(corpus, "data.sources.all.language=fr"), Run(tmp_path))
    assert pretrain(small_config(corpus), Run(tmp_path))["steps"] == 6


def test_a_new_run_starts_from_the_weights_of_another(corpus, undisturbed, tmp_path):
    start = [f"train.init_from={undisturbed.path}", "train.steps=0", "anneal.tokens=320"]
    with pytest.raises(UserError, match=r"model\.layers is 3, but 2"):
        pretrain(small_config(corpus, *start, "model.layers=3"), Run(tmp_path))
    summary = pretrain(small_config(corpus, *start), Run(tmp_path))
    reached = json.loads(undisturbed.summary_file.read_text())["held_out_loss"]
    assert (summary["steps"], summary["initial_held_out_loss"]) == (2, pytest.approx(reached))


def test_tensorboard_has_every_step(staged_run):
    events = EventAccumulator(str(staged_run.path / "tensorboard")).Reload()
    assert [event.value for event in events.Scalars("loss")] == pytest.approx(
        metrics(staged_run, "loss")
    )
    assert {"mfu", "tokens_per_second", "held_out_loss/code"} <= set(events.Tags()["scalars"])


def test_training_goes_on_while_a_checkpoint_of_its_own_step_is_written(
    corpus, tmp_path, monkeypatch
):
    pretrain(config := small_config(corpus, "checkpoint.every=3"), plain := Run(tmp_path / "plain"))
    run, write, seen = Run(tmp_path / "run"), Checkpoint.write, []

    def slowly(checkpoint, *arguments):
        for _ in range(3000):
            if len(metrics(run)) == 6:
                break
            time.sleep(0.01)
        seen.append((checkpoint.progress.step, len(metrics(run))))
        write(checkpoint, *arguments)

    monkeypatch.setattr(Checkpoint, "write", slowly)
    pretrain(config, run)
    assert seen[0] == (3, 6)
    for file in plain.checkpoint(3).rglob("*.safetensors"):
        torch.testing.assert_close(
            load_file(file), load_file(run.path / file.relative_to(plain.path)), atol=0, rtol=0
        )


def test_a_failed_write_stops_the_run_and_leaves_the_last_whole_one(corpus, tmp_path, monkeypatch):
    describe = Checkpoint.describe

    def until_full(checkpoint, folder):
        if checkpoint.progress.step > 2:
            raise OSError("No space left on device")
        describe(checkpoint, folder)

    monkeypatch.setattr(Checkpoint, "describe", until_full)
    with pytest.raises(OSError, match="No space"):
        pretrain(small_config(corpus, "checkpoint={every: 2, keep: 1}"), run := Run(tmp_path))
    assert run.steps == [2] and not run.final.exists()
