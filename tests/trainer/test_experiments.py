import json
import random
import shlex
import sys

import numpy as np
import pytest

from tests.trainer.support import SMALL, documents, invoke, metrics, small_config, write_corpus
from trainer.config.loading import load_config
from trainer.experiments import target as targets
from trainer.experiments.arms import annealing_arms
from trainer.experiments.comparison import Comparison
from trainer.experiments.intervals import difference
from trainer.pretrain import pretrain
from trainer.run import Run

SHORT = ["--config", SMALL, "--set=train.steps=30", "--set=eval.tokens=32"]


def as_json(*arguments):
    result = invoke(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def shuffled(rows):
    draw = random.Random(0)
    return [r | {"text": " ".join(draw.sample(w := r["text"].split(" "), len(w)))} for r in rows]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_target(path, kind=None):
    """Texts too short to share a long run of tokens with a corpus, and one that is copied."""
    rows = [row for row in documents(300, seed=9) if kind in (None, row["domain"])]
    short = [
        {"text": " ".join(row["text"].split(" ")[:6])} for row in rows if row["text"].isascii()
    ]
    return write_lines(path, [*short, max(documents(400), key=lambda row: len(row["text"]))])


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    return write_target(tmp_path_factory.mktemp("target") / "target.jsonl")


@pytest.fixture(scope="module")
def salad(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpora") / "salad", shuffled(documents(400)))


def test_intervals_hold_the_truth_as_often_as_they_say():
    draw, weights, missed = np.random.default_rng(0), np.ones(50), 0
    for _ in range(1000):
        arms = [draw.normal(size=(3, 1)) + draw.normal(size=50) * 3 for _ in range(2)]
        found = difference(arms[0] + 2, arms[1], weights)
        missed += not found.low <= 2 <= found.high
    assert 20 < missed < 75


def test_ablate_tells_a_worse_corpus_from_the_same_one(corpus, salad, target, tmp_path):
    question = {"context": "def return", "choices": [" self.value", " import"], "answer": 0}
    choices = write_lines(tmp_path / "quiz.jsonl", [question] * 3)
    command = [
        "ablate",
        corpus,
        salad,
        corpus,
        "--out",
        tmp_path / "out",
        "--target",
        target,
        *SHORT,
    ]
    results = as_json(*command, "--choices", choices, "--jobs=2")
    bits = results["measures"]["bits_per_byte"]
    assert (bits["salad"]["verdict"], bits["web-2"]["verdict"]) == ("worse", "no difference")
    assert len(set(bits["web"]["runs"])) == 3 and results["target"]["overlapping"] >= 1
    assert {"accuracy/quiz", "answer_nll/quiz"} < results["measures"].keys()
    assert (tmp_path / "out/results.png").is_file()
    assert len({path.read_bytes() for path in tmp_path.glob("out/**/tokenizer.json")}) == 1

    again = invoke(*command)
    assert "9 of 9 runs are done" in again.stderr and "no difference" in again.stdout
    assert "train.steps was 30 and is now 9" in invoke(*command, "--set=train.steps=9").stderr


def test_configs_are_compared_on_a_cluster(corpus, target, tmp_path):
    (slow := tmp_path / "slow.yaml").write_text(f"extends: {SMALL}\noptimizer: {{lr: 1e-6}}")
    queue = tmp_path / "a queue"
    script = f"import sys; print(*sys.argv[1:], file=open({str(queue)!r}, 'a'))"
    command = ["ablate", corpus, "--out", tmp_path / "out", "--target", target, "--seeds=2", *SHORT]
    command += ["--config", slow, "--submit", shlex.join([sys.executable, "-c", script])]
    assert [invoke(*command).exit_code for _ in range(2)] == [4, 4]
    jobs = queue.read_text().splitlines()
    assert len(jobs) == 4 and not (tmp_path / "out/runs").exists()
    for job in jobs:
        assert invoke("pretrain", *job.split()).exit_code == 0
    assert as_json(*command)["measures"]["bits_per_byte"]["slow"]["verdict"] == "worse"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--config", SMALL], "name two corpora"),
        (["--config", SMALL, "--config", "tiny"], "a fair test needs one"),
        (["missing"], "does not exist"),
    ],
)
def test_an_unfair_ablation_is_refused_before_any_work(arguments, cause, corpus, target, tmp_path):
    result = invoke("ablate", corpus, *arguments, "--out", tmp_path / "out", "--target", target)
    assert result.exit_code == 2 and cause in result.stderr and not (tmp_path / "out").exists()


def test_a_target_that_the_corpus_holds_is_refused(corpus, tmp_path):
    rows = sorted(documents(400), key=lambda row: len(row["text"].split()))
    rows = rows[:30] + [{"text": f"As they say, {row['text']}"} for row in rows[-30:]]
    held = write_lines(tmp_path / "held.jsonl", rows)
    result = invoke("ablate", corpus, corpus, "--out", tmp_path / "out", "--target", held, *SHORT)
    assert result.exit_code == 2 and "take the target from other sites" in result.stderr


def test_anneal_ranks_text_of_the_domain_above_its_shuffled_words(tmp_path):
    code = [row for row in documents(400) if row["domain"] == "code"]
    rest = write_corpus(tmp_path / "rest", [row for row in documents(400) if row not in code])
    pretrain(
        small_config(rest, "train.steps=60", "checkpoint.every=30"), run := Run(tmp_path / "run")
    )
    new = [write_corpus(tmp_path / "salad", shuffled(code)), write_corpus(tmp_path / "code", code)]
    options = ["--target", write_target(tmp_path / "t.jsonl", "code"), "--step=30", "--tokens=8e3"]
    results = as_json("anneal", run.path, *new, "--out", tmp_path / "out", *options, "--seeds=2")
    bits = results["measures"]["bits_per_byte"]
    assert bits["code"]["value"] < bits["salad"]["value"]
    assert bits["code"]["verdict"] == "better"

    rows = metrics(Run(tmp_path / "out/runs/code-seed1"))
    assert [row["lr"] for row in rows] == pytest.approx(
        np.linspace(metrics(run, "lr")[29], 0, 51)[1:]
    )
    assert rows[-1]["tokens/anneal-candidate"] == 0.3 * 8000
    assert load_config(str(tmp_path / "out/plans/code-seed1.yaml")).data.sources["all"].corpus == (
        "rest",
    )


def test_a_mix_search_finds_the_source_of_the_target(corpus, tmp_path):
    target = write_target(tmp_path / "target.jsonl", "math")
    options = ["--mix=General, math,code", "--runs=8", "--target", target, *SHORT]
    found = as_json("scaling", "sweep", "--data", corpus, "--out", tmp_path / "out", *options)
    assert found["mix"]["math"] > 0.7
    best = ["--config", tmp_path / "out/best-mix.yaml", "--out", tmp_path / "run"]
    assert invoke("pretrain", *best).exit_code == 0
    assert metrics(Run(tmp_path / "run"), "tokens/math")[-1] > 0.7 * 30 * 160


def test_a_sweep_of_budgets_writes_the_table_that_fit_reads(corpus, tmp_path):
    options = ["--budgets=2e9,4e9", "--sizes=3", "--ratio=0.3", "--config", SMALL]
    invoke(
        "scaling", "sweep", "--data", corpus, "--out", tmp_path, *options, "--set=train.steps=50"
    )
    header, *rows = (tmp_path / "runs.csv").read_text().splitlines()
    assert header == "flops,parameters,tokens,loss" and len(rows) == 6
    summaries = [Run(path).summary() for path in sorted(tmp_path.glob("runs/*"))]
    assert [row.split(",")[2:] for row in rows] == [
        [str(summary["tokens"]), str(summary["held_out_loss"])] for summary in summaries
    ]


def test_the_control_of_an_anneal_goes_on_as_the_run_would_have(tmp_path):
    corpus = write_corpus(tmp_path / "web", documents(900))
    steady = ["optimizer.final_lr_share=1", "checkpoint.every=10", "train.steps=10"]
    pretrain(small_config(corpus, *steady), run := Run(tmp_path / "run"))
    plans = Comparison("anneal", annealing_arms(run, None, [], 0.3, 320, []), 2).plans
    assert [config.data.skip for config in plans.values()] == [{"all": 1600}, {"all": 1920}]

    pretrain(plans["control-seed0"], control := Run(tmp_path / "control"))
    pretrain(small_config(corpus, *steady, "anneal.tokens=320"), whole := Run(tmp_path / "whole"))
    assert metrics(control, "loss") == metrics(whole, "loss")[10:]
    assert metrics(control, "held_out_loss") == pytest.approx(metrics(whole, "held_out_loss")[1:])


def test_an_anneal_of_averaged_weights_warms_its_new_optimizer_up(staged_run):
    control = annealing_arms(staged_run, None, [], 0.3, None, [])["control"]
    assert (control.train.init_optimizer, control.anneal.warmup_steps) == (False, 2)


@pytest.mark.parametrize("is_corpus", [True, False])
def test_a_target_too_large_to_use_whole_keeps_each_languages_share(
    is_corpus, tmp_path, monkeypatch
):
    monkeypatch.setattr(targets, "MAX_CHARACTERS", 20_000)
    monkeypatch.setattr(targets, "CANDIDATES", 600)
    rows = sorted(documents(2000), key=lambda row: row["language"])
    path = (
        write_corpus(tmp_path, rows, 2000) if is_corpus else write_lines(tmp_path / "t.jsonl", rows)
    )
    language = {row["text"]: row["language"] for row in rows}
    found = [language[text] for text in targets.read_target(str(path))]
    shares = [found.count(name) / len(found) for name in ("en", "ru", "zh")]
    assert len(found) < 300 and shares == pytest.approx([0.6, 0.2, 0.2], abs=0.1)


def test_repeats_are_announced_before_any_training(corpus, target, tmp_path):
    options = ["--config", SMALL, "--set=train.steps=3000", "--out", tmp_path / "out"]
    ablate = ["ablate", corpus, corpus, "--target", target, *options]
    said = [
        invoke("pretrain", "--data", corpus, *options, "--dry-run").stdout,
        invoke(*ablate, "--dry-run").stdout,
        invoke(*ablate, "--submit=true").stderr,
    ]
    assert all("passes over the source 'all'" in text for text in said)
    small = write_corpus(tmp_path / "small", documents(9))
    for data, is_repeated in ((small, True), (corpus, False)):
        result = invoke(
            "pretrain", "--data", data, "--config", SMALL, "--out", tmp_path / f"{is_repeated}"
        )
        assert ("passes over" in result.stderr.partition("step 1/")[0]) == is_repeated
