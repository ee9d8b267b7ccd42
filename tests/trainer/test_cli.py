import json
import re
import subprocess
import sys

import pytest

from tests.trainer.support import SMALL, STAGED, documents, invoke, metrics, write_corpus
from trainer.run import Run


def python(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


def test_the_commands_load_at_once_and_a_dry_run_needs_no_beam():
    result = python(
        "import sys, trainer.cli\n"
        "assert not {'torch', 'tokenizers', 'numpy', 'pydantic'} & sys.modules.keys()\n"
        "arguments = ['pretrain', '--config', '1b', '--dry-run']\n"
        "trainer.cli.app(arguments, standalone_mode=False)\n"
        "assert not {'apache_beam', 'pipeline'} & sys.modules.keys()"
    )
    assert result.returncode == 0, result.stderr
    assert "1,235,814,400" in result.stdout and "which fits 80 GB" in result.stdout


def test_without_the_train_extra_a_command_says_so(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from trainer.cli import app; app()"
    result = python(code, "generate", str(tmp_path), "Hello")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "train extra" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["pretrain", "--out", "run"], "--data DIR"),
        (["pretrain", "--data", "."], "--out RUN"),
        (["pretrain", "--data", "none", "--out", "run"], "does not exist"),
        (["pretrain", "--data", ".", "--out", "run"], "no manifest.json"),
        (["pretrain", "--data", ".", "--out", "s3://bucket/run"], "mounted file system"),
        (["pretrain", "--data", ".", "--out", "run", "--config", "8b"], "none that ships"),
        (["generate", ".", "Hello"], "not a training run"),
        (["export", "none", "--out", "model"], "not a training run"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = invoke(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr
    assert not any(tmp_path.iterdir())


def test_the_default_config_trains_on_a_single_short_document(tmp_path):
    corpus, run = write_corpus(tmp_path / "corpus", documents(1)), Run(tmp_path / "run")
    result = invoke("pretrain", "--data", corpus, "--out", run.path, "--set", "train.steps=3")
    assert result.stdout.splitlines() == ["trained 3 steps on 3,072 tokens", f"model: {run.final}"]
    assert "no document is held out" in result.stderr
    assert metrics(run, "tokens") == [1024, 2048, 3072]


def test_generated_text_is_inert_in_the_terminal(staged_run):
    result = invoke("generate", staged_run.path, "\x1b[2J[bold]\x9b", "--temperature", 50)
    assert result.stdout.startswith(r"\x1b[2J[bold]\x9b")
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f]", result.stdout)
    assert invoke("generate", staged_run.path, "河" * 500).exit_code == 2


def test_the_realised_mix_is_the_plan_that_mix_shows(corpus, tmp_path):
    options = ["--config", STAGED, "--set", "train.batch_tokens=3200", "--set", "train.ramp=[]"]
    options += ["--set", "long_context=null"]
    plan = json.loads(invoke("mix", corpus, *options, "--json").stdout)["sources"]
    assert invoke("pretrain", "--data", corpus, "--out", tmp_path, *options).exit_code == 0
    last = metrics(Run(tmp_path))[-1]
    for name, use in plan.items():
        assert last[f"tokens/{name}"] == pytest.approx(use["planned"], rel=0.01)
        assert use["repeated"] == max(0, use["planned"] - use["available"])
    assert plan["general"]["repeated"] > 0 == plan["multilingual"]["repeated"]


def test_an_empty_source_is_an_error(tmp_path):
    corpus = write_corpus(tmp_path, [row for row in documents(99) if row["domain"] != "math"])
    result = invoke("mix", corpus, "--config", SMALL, "--set", "data.mix=llama3")
    assert result.exit_code == 2
    assert "the source 'math' is empty" in result.stderr
