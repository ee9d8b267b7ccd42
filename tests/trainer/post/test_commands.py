import json

import pytest
import torch
from transformers import pipeline
from typer.testing import CliRunner

from tests.trainer import chats
from tests.trainer.models import saved_engine
from tests.trainer.support import invoke, metrics
from trainer.cli import app
from trainer.run import Run


def evaluated(*arguments):
    return json.loads(invoke("evaluate", *arguments, "--json").stdout)


def test_the_export_replies_and_stops_in_transformers_as_it_does_in_chat(tuned, tmp_path):
    summary = tuned.summary()
    assert summary["held_out_loss"] < summary["initial_held_out_loss"] / 2
    assert invoke("export", tuned.path, "--out", tmp_path).exit_code == 0
    talk, theirs = [], pipeline("text-generation", str(tmp_path))
    for text in ("river runs 7", "old mill 12"):
        talk = theirs([*talk, chats.user(text)], max_new_tokens=30, do_sample=False)
        talk = talk[0]["generated_text"]
    replies = [turn["content"] for turn in talk[1::2]]
    assert all(0 < len(reply) < 30 for reply in replies)
    for model in (tuned.path, tmp_path):
        options = ["chat", str(model), "--temperature", "0", "--precision", "float32"]
        ours = CliRunner().invoke(app, options, input="river runs 7\n\nold mill 12\n")
        assert ours.stdout.splitlines() == replies


def test_chat_drops_the_oldest_turns_and_prints_nothing_raw(base):
    options = ["chat", str(base.path), "--temperature", "50", "--max-tokens", "8"]
    result = CliRunner().invoke(app, options, input="mill\nmill\nmill\n" + "河" * 99)
    assert result.exit_code == 0
    assert "oldest messages are left out" in result.stderr
    assert "the context holds 32" in result.stderr
    assert all(line.replace("\t", "").isprintable() for line in result.stdout.split("\n"))


def test_the_defaults_train_and_the_same_command_finds_that_done(base, data, tmp_path):
    command = ["sft", base.path, "--data", data["sft"], "--out", tmp_path / "run"]
    first = invoke(*command, "--set", "post.epochs=0.2")
    assert "rows: 60 whole" in first.stderr
    assert 5 < len(metrics(Run(tmp_path / "run"))) < 20
    again = invoke(*command)
    assert (again.stdout, "already finished" in again.stderr) == (first.stdout, True)
    command[3] = chats.write_rows(tmp_path / "other.jsonl", chats.conversations(50))
    assert "its data was not this" in invoke(*command).stderr


def test_evaluate_ranks_pairs_and_checks_answers(tuned, judge, data, tmp_path):
    assert evaluated(judge.path)["held_out_accuracy"] > 0.9
    preferred = chats.trained("dpo", tuned.path, data["dpo"], tmp_path / "dpo", "train.steps=8")
    for run, method in [(judge, "reward"), (preferred, "gain"), (tuned, "likelihood")]:
        [found] = evaluated(run.path, "--preferences", data["dpo"])["preferences"].values()
        assert found["ranked_by"].startswith(method)
        assert 0.5 < found["low"] < found["accuracy"] <= found["high"] + 1e-9

    rows = [{"question": "old mill 5", "answer": f"#### {number}"} for number in range(1, 5)]
    answers = chats.write_rows(tmp_path / "answers.jsonl", rows)
    [found] = evaluated(preferred.path, "--answers", answers)["answers"].values()
    assert (found["items"], found["accuracy"], found["cut"]) == (4, 0.25, 0)
    assert (found["low"], found["high"]) == pytest.approx((0.0456, 0.6994), abs=1e-4)
    invoke("export", preferred.path, "--out", tmp_path / "hub")
    assert "0.2500" in invoke("evaluate", tmp_path / "hub", "--answers", answers).stdout


def test_average_takes_the_mean_of_runs_and_exports(tuned, data, tmp_path):
    other = chats.trained("sft", tuned.path, data["sft"], tmp_path / "other", "train.steps=2")
    invoke("export", other.path, "--out", tmp_path / "hub")
    invoke("average", tuned.path, tmp_path / "hub", other.final, "--out", tmp_path / "mean")
    a, b, mean = (
        saved_engine(r.final).model.state_dict() for r in (tuned, other, Run(tmp_path / "mean"))
    )
    torch.testing.assert_close(mean, {name: (a[name] + 2 * b[name]) / 3 for name in a})


def test_rounds_run_from_one_config_and_skip_what_is_done(base, data, tmp_path):
    chats.write_rows(tmp_path / "prompts.jsonl", chats.pairs(6))
    (config := tmp_path / "post.yaml").write_text(f"""
        rounds: 2
        conversations: {data["sft"]}
        preferences: [{data["dpo"]}]
        prompts: prompts.jsonl
        sample: {{replies: 4, max_tokens: 8}}
        reward: {{train.steps: 2}}
        sft: {{train: {{steps: 20, batch_tokens: 300}}, optimizer.lr: 1e-2}}
        dpo: [{{train.steps: 1}}, {{train: {{steps: 1, seed: 1}}}}]
    """)
    command, out = ["posttrain", base.path, "--config", config, "--out"], tmp_path / "out"
    assert invoke(*command, out).stdout == f"model: {out / 'model'}\n"
    assert (out / "model").resolve().name.startswith("dpo-average")
    kept = [len(chats.read_lines(out / f"round-{n}/samples/sft.jsonl")) for n in (1, 2)]
    assert min(kept) > 0
    assert '"4", "weight": 0' in (out / "round-1/samples/sft.jsonl").read_text()
    assert json.loads((out / "round-2/sft/data.json").read_text())["whole"] == 60 + sum(kept)

    def times():
        files = [*out.rglob("*.safetensors"), *out.rglob("work/*")]
        return {file: file.stat().st_mtime_ns for file in files}

    before = times()
    assert invoke(*command, out).exit_code == 0
    assert times() == before
    config.write_text(config.read_text().replace("reward: {train.steps: 2}", ""))
    assert "train.steps was 2" in invoke(*command, out).stderr
    assert "ranked_by" in invoke("evaluate", out / "model", "--preferences", data["dpo"]).stdout


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("sft BASE --data none.jsonl", "cannot read none.jsonl"),
        ("sft BASE --data SFT --set train.seq_len=4", "60 skipped too long"),
        ("sft BASE --data SFT --set post.epoch=1", "did you mean 'epochs'"),
        ("sft BASE --data SFT --config tiny-stages", "has one phase"),
        ("sft JUDGE --data SFT", "is a reward model"),
        ("dpo BASE --data SFT", "line 1: expected a reply in 'chosen'"),
        ("sample TUNED --prompts SFT", "--reward MODEL"),
        ("sample TUNED --prompts SFT --reward BASE", "not a reward model"),
        ("sample TUNED --prompts SFT --function final_answer", "in 'answer'"),
        ("sample TUNED --prompts SFT --function json:none", "no function 'none'"),
        ("sample TUNED --prompts SFT --reward JUDGE --device tpu", "device"),
        ("average TUNED", "at least two"),
        ("average TUNED JUDGE", "differ in their model.head"),
        ("posttrain BASE --config post.yaml", "dpo: config of the run: post: unknown key"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(
    command, cause, base, tuned, judge, data, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "post.yaml").write_text(f"conversations: {data['sft']}\ndpo: {{post.betta: 1}}")
    names = {"BASE": base.path, "TUNED": tuned.path, "JUDGE": judge.path, "SFT": data["sft"]}
    result = invoke(*(names.get(word, word) for word in command.split()), "--out", "out")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr
    assert not (tmp_path / "out").exists()
