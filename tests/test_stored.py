"""What a release stored opens in this one.

The archive holds what 0.1.0 made of the sample crawl: a corpus with its tokens, a run and a
classifier. It is never made again; a new format version gets an archive of its own.
"""

import shutil
import tarfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from classifiers.scoring import load_model, scores
from pipeline.cli.main import app
from pipeline.curate import curate
from pipeline.sample.crawl import write_sample
from tests.trainer.support import metrics, rewound
from trainer.run import Run


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path / "stored", filter="data")
    return tmp_path / "stored"


def crawlmill(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_corpus_is_verified_explained_and_reported(stored):
    corpus = stored / "corpus"
    crawlmill("verify", corpus)
    assert "too_few_letter_words" in crawlmill("explain", corpus, "https://junk.example/draws-2")
    (corpus / "report.html").unlink()
    crawlmill("report", corpus)
    assert "too_few_letter_words" in (corpus / "report.html").read_text()


def test_a_corpus_removes_its_own_pages_from_a_later_job(stored, tmp_path):
    write_sample(tmp_path / "crawl")
    manifest = curate([tmp_path / "crawl"], tmp_path / "later", against=[stored / "corpus"])
    assert (manifest["counts"]["read"], manifest["counts"]["kept"]) == (216, 0)


def test_a_run_resumes_on_the_corpus_tokens_with_the_same_losses(stored, tmp_path):
    run = rewound(Run(stored / "run"), tmp_path / "resumed", step=3)
    shutil.rmtree(run.path / "tokens")
    crawlmill("pretrain", "--out", run.path, "--data", stored / "corpus")
    assert metrics(run, "loss") == pytest.approx(metrics(Run(stored / "run"), "loss"), abs=1e-4)
    assert not list(run.path.rglob("*.tokens"))


def test_a_final_model_scores_as_it_did(stored):
    assert "6.18" in crawlmill("evaluate", stored / "run", "--data", stored / "corpus")


def test_a_classifier_scores_as_it_did(stored):
    model = load_model(str(stored / "classifier.bin"))
    found = scores(model, ["how living things grow", "win a free prize"])
    assert found == pytest.approx([4.3127, 1.5368], abs=1e-3)
