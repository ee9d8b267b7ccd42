"""Runs the examples in the docs as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from pipeline.cli.reference import reference

DOCS = Path(__file__).parents[2] / "docs"


def test_the_examples_of_extending(sample_crawl, tmp_path, write_jsonl, rows_of):
    def run(*command):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout

    blocks = re.findall(r"```\w+\n(.*?)```", (DOCS / "extending.md").read_text(), re.DOTALL)
    names = ["my_filters.py", "my_recipe.yaml", "command.sh", "api.py", "own_pipeline.py"]
    for name, block in zip(names, blocks, strict=True):
        (tmp_path / name).write_text(block)
    shutil.copytree(sample_crawl, tmp_path / "crawl")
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


def test_the_recipe_reference_is_current():
    assert (DOCS / "reference.md").read_text() == reference(), "run `make docs`"


def test_every_link_leads_to_a_file():
    root = DOCS.parent
    folders = ("docs", "deploy", "classifiers", "transforms")
    pages = [root / "README.md", *(p for name in folders for p in (root / name).rglob("*.md"))]
    links = [(p, link) for p in pages for link in re.findall(r"\]\(([\w./-]+)[#)]", p.read_text())]
    assert len(links) > 40
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
