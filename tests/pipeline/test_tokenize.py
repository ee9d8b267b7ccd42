import pytest
import typer
from typer.testing import CliRunner

from pipeline.cli.tokenize import tokenize
from pipeline.convert import spread
from tests.trainer.support import documents, metrics, small_config, write_corpus
from trainer.pretrain import pretrain
from trainer.run import Run


def run_tokenize(*arguments, beam_options=()):
    app = typer.Typer()
    app.command()(tokenize)
    words = [*map(str, arguments), "--workers=2"]
    return CliRunner().invoke(app, words, catch_exceptions=False, obj=beam_options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*/*") if path.suffix != ".json"}


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path / "corpus", documents(200), shard_rows=50)


def test_the_job_writes_what_first_use_writes_and_a_run_uses_it(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(spread, "SMALL_BYTES", 0)
    first, second = Run(tmp_path / "first"), Run(tmp_path / "second")
    pretrain(small_config(corpus), first)
    assert run_tokenize(corpus, "--tokenizer", first.path).exit_code == 0
    assert contents(corpus / "tokens") == contents(first.tokens)

    lost, kept, *_ = sorted(corpus.glob("tokens/*/*.index"))
    lost.unlink()
    written = kept.stat().st_mtime_ns
    on_beam = run_tokenize(corpus, "--tokenizer", first.path, beam_options=["--job_name=again"])
    assert (on_beam.exit_code, lost.exists()) == (0, True)
    assert kept.stat().st_mtime_ns == written

    pretrain(small_config(corpus, f"tokenizer.name={first.path}", "data.first_use_bytes=1"), second)
    assert not second.tokens.exists()
    assert metrics(second, "loss") == metrics(first, "loss")


def test_a_missing_tokenizer_is_refused_before_any_work(corpus, tmp_path):
    result = run_tokenize(corpus, "--tokenizer", tmp_path / "none")
    assert result.exit_code == 2
    assert "no tokenizer.json" in result.stderr
    assert not (corpus / "tokens").exists()
