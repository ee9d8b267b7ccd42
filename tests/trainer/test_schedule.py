import json
from itertools import pairwise

import pytest
import torch

from crawlmill.errors import UserError
from tests.trainer.models import saved_engine
from tests.trainer.support import invoke, metrics, small_config
from trainer.checkpoint import Checkpoint
from trainer.config.loading import load_config
from trainer.errors import RunStopped
from trainer.pretrain import pretrain
from trainer.run import Run
from trainer.schedule import is_milestone, learning_rate, main_rate, plan

STOP = "long_context.gate.on_budget=stop"


def test_the_405b_schedule_is_the_papers():
    config = load_config("llama3-405b")
    first, second, third, *long, anneal = plan(config)
    assert [(s.seq_len, s.batch_tokens >> 20) for s in (first, second, third)] == [
        (4096, 4),
        (8192, 8),
        (8192, 16),
    ]
    assert first.tokens == pytest.approx(252e6, abs=first.batch_tokens)
    assert first.tokens + second.tokens == pytest.approx(2.87e12, abs=second.batch_tokens)
    assert first.steps + second.steps + third.steps == 1_200_000
    assert first.shares == {"general": 0.5, "math": 0.25, "code": 0.17, "multilingual": 0.08}
    rates = [learning_rate(config, third, step, 1) for step in (4000, 8000, 604_000, 1_200_000)]
    assert rates == pytest.approx([4e-5, 8e-5, 4.04e-5, 8e-7])
    assert (len(long), long[-1].seq_len, anneal.seq_len) == (6, 131_072, 131_072)
    assert sum(stage.tokens for stage in long) == pytest.approx(800e9, rel=0.01)
    assert anneal.tokens == pytest.approx(40e6, abs=anneal.batch_tokens)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("train.seq_len=100", "multiple of seq_len"),
        ("long_context.lengths=64", "below the main phase"),
    ],
)
def test_an_impossible_schedule_is_refused(setting, cause):
    with pytest.raises(UserError, match=cause):
        plan(load_config("tiny-stages", [setting]))


def test_a_run_goes_through_every_stage(staged_run):
    rows = metrics(staged_run)
    assert [row["step"] for row in rows] == list(range(1, 19))
    assert [(row["stage"], row["seq_len"]) for row in rows] == [
        *[("main", 32)] * 4,
        *[("main-2", 64)] * 4,
        *[("context-99", 99)] * 3,
        *[("context-132", 132)] * 3,
        *[("anneal", 132)] * 4,
    ]
    assert all(b["tokens"] - a["tokens"] == b["batch_tokens"] for a, b in pairwise(rows))
    assert [row["lr"] for row in rows[-5:]] == pytest.approx([3e-4, 2.25e-4, 1.5e-4, 0.75e-4, 0])
    summary = json.loads(staged_run.summary_file.read_text())
    assert summary["held_out_loss"] < summary["initial_held_out_loss"] - 1
    assert [stage["gate"] for stage in summary["stages"]].count("not_passed") == 2
    assert summary["stages"][-1]["drawn"] == {"code": 4 * 132, "math": 8 * 132}
    scaling = [Checkpoint.read(staged_run.checkpoint(step)).model.rope_scaling for step in (8, 9)]
    assert scaling[0] is None and scaling[1].original_length == 64


def test_the_final_model_is_the_average_of_the_annealing_checkpoints(corpus, tmp_path):
    run = Run(tmp_path)
    anneal = "anneal={tokens: 960, checkpoints: 3, lr: 0.01}"
    pretrain(small_config(corpus, anneal, "checkpoint={every: 1, keep: 1, milestones: 0}"), run)
    assert run.steps == [8, 10, 12]
    parts = [saved_engine(run.checkpoint(step)).model.state_dict() for step in run.steps]
    final = saved_engine(run.final).model.state_dict()
    torch.testing.assert_close(final, {name: sum(p[name] for p in parts) / 3 for name in final})
    assert not torch.equal(final["norm.weight"], parts[-1]["norm.weight"])


def test_a_stage_that_passes_its_gate_ends_early(corpus, tmp_path):
    config = small_config(corpus, STOP, "long_context.gate.needle_accuracy=0", staged=True)
    stages = pretrain(config, Run(tmp_path))["stages"]
    assert [(stage["steps"], stage["gate"]) for stage in stages[2:4]] == [(2, "passed")] * 2


def test_a_stage_whose_short_context_loss_has_not_recovered_does_not_pass(corpus, tmp_path):
    wrecking = ["long_context.lr=0.5", "long_context.gate.needle_accuracy=0"]
    with pytest.raises(RunStopped, match="context-99 used its budget"):
        pretrain(small_config(corpus, STOP, *wrecking, staged=True), Run(tmp_path))


def test_a_run_stops_at_its_budget_until_told_to_go_on(corpus, staged_run, tmp_path):
    run = Run(tmp_path)
    for _ in range(2):
        with pytest.raises(RunStopped, match="context-99 used its budget") as stop:
            pretrain(small_config(corpus, STOP, staged=True), run)
        assert (stop.value.status, run.steps[-1], run.final.exists()) == (3, 11, False)
    pretrain(small_config(corpus, staged=True), run)
    assert metrics(run, "loss") == metrics(staged_run, "loss")


def test_wsd_warms_up_stays_and_falls():
    settings = (
        "optimizer={lr: 1, warmup_steps: 20, decay: wsd, decay_share: 0.25, final_lr_share: 0}"
    )
    config = load_config("tiny", ["train.steps=100", settings])
    assert [main_rate(config, step) for step in (10, 20, 80, 90, 100)] == [0.5, 1, 1, 0.5, 0]


def test_milestones_stay_beside_the_newest_checkpoints(corpus, tmp_path):
    settings = ["train.steps=11", "checkpoint={every: 1, milestones: 3}"]
    pretrain(small_config(corpus, *settings), run := Run(tmp_path))
    assert run.steps == [4, 8, 10, 11]
    assert is_milestone(load_config("1b"), 12_000)  # as the docs have it


def test_benchmark_scores_are_logged_with_the_held_out_loss(corpus, tmp_path):
    question = {"context": "def return", "choices": [" self.value", " река"], "answer": 0}
    (quiz := tmp_path / "quiz.jsonl").write_text(json.dumps(question))
    run = Run(tmp_path / "run")
    pretrain(small_config(corpus, "eval.every=3", f"eval.choices={quiz}"), run)
    [found] = json.loads(invoke("evaluate", run.path, "--choices", quiz, "--json").stdout)[
        "choices"
    ].values()
    assert len(metrics(run, "accuracy/quiz")) == 2
    assert metrics(run, "answer_nll/quiz")[-1] == pytest.approx(found["answer_nll"])
