"""Runs the examples in the docs as they are written."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from pipeline.cli.reference import reference

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def run(tmp_path):
    def run(*command):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout

    return run


@pytest.fixture
def examples(sample_crawl, tmp_path):
    """Saves a page's code blocks under these names, beside the sample crawl."""

    def examples(page, *names):
        blocks = re.findall(r"```\w+\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
        for name, block in zip(names, blocks, strict=True):
            (tmp_path / name).write_text(block)
        shutil.copytree(sample_crawl, tmp_path / "crawl")

    return examples


def test_the_examples_of_extending(examples, run, tmp_path, write_jsonl, rows_of):
    names = ["my_filters.py", "my_recipe.yaml", "command.sh", "api.py", "own_pipeline.py", "cap.py"]
    examples("extending.md", *names)
    text = (
        "The baker opens the shop at six in the morning, when the first loaves are ready. "
        "Bread rises because yeast feeds on the sugars in flour and gives off gas that the dough "
        "traps in small bubbles. A long and cool rest improves the flavour, so most of the work is "
        "done on the evening before, and the heat of the oven then sets the crumb."
    )
    write_jsonl(tmp_path / "crawl/loud.jsonl", [{"id": "loud", "text": text.upper()}])

    assert re.search(r"shouting +1 .* too_many_capitals 1", run("sh", "command.sh"))
    [row] = (row for row in rows_of(tmp_path / "corpus", "removed") if row["stage"] == "shouting")
    assert (row["id"], row["detail"]) == ("loud", "1 > 0.4")
    assert "<h3>shouting.too_many_capitals</h3>" in (tmp_path / "corpus/report.html").read_text()
    assert run(sys.executable, "api.py") == "{'too_many_capitals': 1}\n"
    assert run(sys.executable, "own_pipeline.py") == "a too_few_words\n"

    (tmp_path / "cap.yaml").write_text("cap: {class: 'cap:HostCap', max_pages: 3}")
    run("crawlmill", "curate", "crawl", "--out", "corpus", "--recipe", "cap.yaml")
    hosts = Counter((row["url"] or "//").split("/")[2] for row in rows_of(tmp_path / "corpus"))
    assert max(hosts.values()) == 3


def test_the_examples_of_columns(examples, run, sample_corpus, tmp_path, rows_of):
    examples("columns.md", "annotate.sh", "reading.py", "reading.yaml", "timed.sh")
    assert "Flagged in `removed_by`, and kept: " in run("sh", "-e", "annotate.sh")
    rows = rows_of(tmp_path / "annotated")
    flags = {row["id"]: (row.pop("removed_by"), row.pop("removal_reason")) for row in rows}
    assert [row for row in rows if flags[row["id"]] == (None, None)] == rows_of(sample_corpus)
    removed = {
        row["id"]: (row["stage"], row["reason"]) for row in rows_of(sample_corpus, "removed")
    }
    flagged = {id: flag for id, flag in flags.items() if flag[0]}
    assert len(flagged) > 10 and flagged.items() <= removed.items()
    assert {row["removed_by"] for row in rows_of(tmp_path / "chosen")} == {None, "heuristics"}

    assert "not_selected" in run("sh", "timed.sh")
    first, *_ = rows = rows_of(tmp_path / "timed")
    assert min(row["minutes"] for row in rows) > 0.5
    assert "minutes" in run("crawlmill", "explain", "timed", first["id"])
    assert "minutes" in (tmp_path / "timed/report.html").read_text().partition("Added columns")[2]


def test_the_example_of_a_dry_run(examples, run, tmp_path):
    examples("tuning.md", "dry.sh", "explain.sh", "compare.sh")
    assert re.search(r"documents read +216\n", run("sh", "dry.sh"))
    assert not (tmp_path / "corpus").exists()


def test_the_example_of_takedown(examples, run, sample_corpus, tmp_path, rows_of):
    examples("takedown.md", "takedown.sh")
    shutil.copytree(sample_corpus, tmp_path / "corpus")
    assert "Would take down" in run("sh", "-e", "takedown.sh")
    others = [row for row in rows_of(sample_corpus) if "//nature-1." not in row["url"]]
    assert rows_of(tmp_path / "corpus") == others != rows_of(sample_corpus)


def test_the_recipe_reference_is_current():
    assert (DOCS / "reference.md").read_text() == reference(), "run `make docs`"


def test_every_link_leads_to_a_file():
    root = DOCS.parent
    folders = ("docs", "deploy", "classifiers", "transforms")
    pages = [root / "README.md", *(p for name in folders for p in (root / name).rglob("*.md"))]
    links = [(p, link) for p in pages for link in re.findall(r"\]\(([\w./-]+)[#)]", p.read_text())]
    assert len(links) > 40
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_examples_of_opt_outs(examples, run, tmp_path, write_jsonl, rows_of):
    examples("opt-outs.md", "robots.sh", "licences.sh", "title.py")
    (tmp_path / "robots").mkdir()
    rules = {"url": "https://nature-1.example/robots.txt", "text": "User-agent: CCBot\nDisallow: /"}
    write_jsonl(tmp_path / "robots/a.jsonl", [rules])
    assert "robots_txt" in run("sh", "robots.sh")
    assert not any("//nature-1." in row["url"] for row in rows_of(tmp_path / "corpus"))
    assert "other_license" in run("sh", "licences.sh")

    (tmp_path / "title.yaml").write_text("title: {class: 'title:Title'}")
    run("crawlmill", "curate", "crawl", "--out", "titled", "--recipe", "title.yaml")
    assert any(row["title"] for row in rows_of(tmp_path / "titled"))


def test_the_examples_of_input(examples, run, tmp_path, write_jsonl, rows_of):
    examples("input.md", "command.sh", "fields.yaml")
    (tmp_path / "dump").mkdir()
    row = {"content": "Some words.", "metadata": {"link": "http://a.org/"}, "dump": "CC-1"}
    write_jsonl(tmp_path / "dump/a.jsonl", [row | {"stats": {"token_count": 3}, "embedding": [1]}])
    run(
        "sh",
        "-c",
        (tmp_path / "command.sh").read_text().strip() + " --recipe fields.yaml --only pii",
    )
    [row] = rows_of(tmp_path / "corpus")
    assert (row["url"], row["dump"], row["tokens"]) == ("http://a.org/", "CC-1", 3)
    assert "embedding" not in row["metadata"]
