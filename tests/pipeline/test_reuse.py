"""Which phases a change makes a job redo."""

import shutil
import subprocess
import sys

import pytest

from pipeline.engine import code
from pipeline.engine.job import PHASES, Job
from pipeline.inputs.files import Inputs
from pipeline.recipe_files import load_recipe

KEYS = """
from pipeline.engine.job import Job
from pipeline.inputs.files import Inputs
from pipeline.recipe import Recipe
print(*Job.create(Inputs([], []), "out", Recipe()).keys.values())
"""


def keys(*settings):
    return list(Job.create(Inputs([], []), "out", load_recipe(settings=settings)).keys.values())


def first_redone(before, after):
    return next((p for p, a, b in zip(PHASES, before, after, strict=True) if a != b), None)


@pytest.mark.parametrize(
    ("setting", "one", "other", "phase"),
    [
        ("blocklist.domains", "a.org", "b.org", "extract"),
        ("pii.max_density", 0.1, 0.2, "judge"),
        ("quality.min_score", 1, 2, "judge"),
        ("dirty_words.max_share", 0.1, 0.2, "judge"),
        ("minhash.bands", 14, 20, "judge"),
        ("blocklist.max_site_share", 0.4, 0.6, "dedup"),
        ("token_kl.max_divergence", 2, 3, "dedup"),
        ("minhash.min_similarity", 0.7, 0.8, "dedup"),
        ("line_dedup.max_count", 6, 9, "dedup"),
        ("quality.keep_top", "10%", "30%", "write"),
        ("output.shard_size", "1GB", "2GB", "write"),
    ],
)
def test_a_setting_redoes_the_phase_that_reads_it(setting, one, other, phase):
    assert first_redone(keys(f"{setting}={one}"), keys(f"{setting}={other}")) == phase


def test_an_edit_redoes_the_phase_that_runs_the_code(tmp_path):
    for package in code.PACKAGES:
        shutil.copytree(code.ROOT / package, tmp_path / package)

    def current():
        return subprocess.check_output([sys.executable, "-c", KEYS], cwd=tmp_path).split()

    before = current()
    for files, phase in (
        (["pipeline/output/report/templates/report.html", "pipeline/output/card.py"], "write"),
        (
            ["transforms/heuristics.py", "transforms/dirty_words.py", "transforms/minhash.py"],
            "judge",
        ),
        (["transforms/html/walk.pyx"], "extract"),
    ):
        for name in files:
            with (tmp_path / name).open("a") as file:
                file.write("# edited\n")
        assert first_redone(before, before := current()) == phase


def test_a_new_version_of_the_parser_redoes_the_extraction(monkeypatch):
    before, version = keys(), code._version
    monkeypatch.setattr(code, "_version", lambda name: version(name) + "1" * (name == "selectolax"))
    assert first_redone(before, keys()) == "extract"


def test_every_library_of_the_extraction_has_its_version():
    found = code.reachable_code(
        ["pipeline.phases.extract", "transforms.pii", "transforms.language"]
    )
    assert {"selectolax", "fastwarc", "fasttext"} <= found.keys()
    assert "absent" not in found.values()
