"""The public transforms, against `curate`."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import apache_beam as beam
import pytest

from crawlmill.errors import UserError
from pipeline.beam import Apply, ExtractText, ReadCrawl, WriteCorpus, counters
from pipeline.curate import curate
from pipeline.output.manifest import require_manifest
from pipeline.recipe import Recipe
from pipeline.recipe_files import load_recipe
from pipeline.runners.flink_jar import BUILT_JAR
from tests.support.stores import require
from transforms.blocklist import Blocklist
from transforms.heuristics import Heuristics
from transforms.minhash import MinHash
from transforms.stage import Filter, Removal

DOCS = Path(__file__).parents[2] / "docs"
# Beam's job server listens on every interface, so it gets a network that has only loopback.
ALONE = [
    "unshare",
    "--user",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && "$@"',
    "-",
]


def example(page):
    return re.search(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def as_counters(counts):
    stages = counts["stages"].items()
    removed = {f"removed.{stage}.{why}": n for stage, own in stages for why, n in own.items()}
    return {"read": counts["read"], "kept": counts["kept"], **removed}


@pytest.fixture(scope="module")
def curated(sample_crawl, tmp_path_factory):
    """A folder with the examples, a crawl, and what `curate` makes of it, with its counters."""
    folder = tmp_path_factory.mktemp("own")
    shutil.copytree(sample_crawl, folder / "crawl")
    (folder / "crawl/more.jsonl").write_text(
        '{"url": "https://nature-1.example/robots.txt", "text": "User-agent: CCBot\\nDisallow: /"}'
    )
    (folder / "my_filters.py").write_text(example("extending.md").replace("0.3,", "0.04,"))
    (folder / "own.py").write_text(example("beam.md"))
    (folder / "own.yaml").write_text("shouting: {class: 'my_filters:Shouting'}")
    results, run = [], beam.Pipeline.run
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", list(sys.path))
        patch.setattr(beam.Pipeline, "run", lambda *a: results.append(run(*a)) or results[-1])
        curate([folder / "crawl"], folder / "curated", load_recipe(str(folder / "own.yaml")))
        del sys.modules["my_filters"]
    return folder, counters(results[-1])


def test_curate_reports_the_counts_of_its_manifest(curated):
    folder, reported = curated
    assert reported == as_counters(require_manifest(str(folder / "curated"))["counts"])
    stages = {name.split(".")[1] for name in reported if "." in name}
    assert {"opt_out", "heuristics", "shouting", "url_dedup", "minhash"} <= stages


@pytest.mark.parametrize("runner", ["FnApiRunner", "FlinkRunner"])
def test_the_example_gives_the_rows_and_counts_of_curate(curated, runner, rows_of, tmp_path):
    folder, expected = curated
    command = [sys.executable, folder / "own.py", f"--runner={runner}"]
    if runner == "FlinkRunner":
        require(shutil.which("java") and BUILT_JAR.is_file(), "Java and `make flink-jar`")
        if not shutil.which("unshare") or subprocess.run([*ALONE, "true"]).returncode:
            pytest.skip("network namespaces are not allowed here")
        command = [*ALONE, *command, "--flink_version=1.20", f"--flink_job_server_jar={BUILT_JAR}"]
        command += ["--parallelism=2", "--job_server_jvm_properties=-XX:TieredStopAtLevel=1"]
    shutil.copytree(folder / "crawl", tmp_path / "crawl")
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-5000:]
    for table in ("data", "removed"):
        assert rows_of(tmp_path / "corpus", table) == rows_of(folder / "curated", table)
    ours, theirs = (require_manifest(str(out)) for out in (tmp_path / "corpus", folder / "curated"))
    assert ast.literal_eval(done.stdout.splitlines()[-1]) == expected
    for field in ("counts", "recipe", "models"):
        assert ours[field] == theirs[field]
    words = "".join(path.read_text() for path in tmp_path.glob("words-*"))
    assert len(words.splitlines()) == len(ours["counts"]["languages"])
    assert "heuristics" in (tmp_path / "corpus/report.html").read_text()
    with pytest.raises(UserError, match="no keys for --against"):
        curate([folder / "crawl"], tmp_path / "next", against=[tmp_path / "corpus"])


def test_own_rows_pass_own_transforms_and_removed_pages_count_against_their_site(tmp_path, rows_of):
    class NoDrafts(Filter):
        def check(self, document):
            return Removal("draft") if document.body.words.count() < 3 else None

    def staff(n):
        return " ".join(f"ann{n}{k}@gmail.com" for k in range(8))

    text = "Write to ann@gmail.com or bob@gmail.com about the path " + "along the river " * 20
    rows = [{"id": f"s{n}", "url": f"https://a.org/{n}", "text": staff(n)} for n in range(5)]
    rows += [
        {"id": "profile", "url": "https://a.org/ann", "text": text},
        {"id": "page", "url": "https://b.org/", "html": f"<p>{text}</p>"},
        {"id": "other", "text": text},
        {"id": "short", "text": "To do"},
        {"id": "nothing"},
    ]
    recipe = load_recipe(settings=["select.where=url is not null"], only=["pii", "blocklist"])
    select = recipe.select.model_copy(update={"enabled": True})
    with beam.Pipeline("FnApiRunner") as pipeline:
        batches = pipeline | beam.Create(rows) | ExtractText(recipe) | Apply(recipe.pii, NoDrafts())
        batches |= beam.Reshuffle()
        batches |= Apply(recipe.blocklist, select, work=tmp_path / "work")
        batches | WriteCorpus(tmp_path / "out")
    [kept] = rows_of(tmp_path / "out")
    assert kept["id"] == "page" and "gmail" not in kept["text"]
    assert {row["id"]: row["reason"] for row in rows_of(tmp_path / "out", "removed")} == {
        **{f"s{n}": "dense_with_pii" for n in range(5)},
        **{"profile": "pii_site", "other": "not_selected"},
        **{"short": "draft", "nothing": "no_text_column"},
    }
    manifest = require_manifest(str(tmp_path / "out"))
    assert counters(pipeline.result) == as_counters(manifest["counts"])
    assert not manifest["recipe"]["minhash"]["enabled"] and "no_drafts" in manifest["recipe"]


def test_no_rows_give_an_empty_corpus(tmp_path):
    with beam.Pipeline("FnApiRunner") as pipeline:
        batches = pipeline | beam.Create([]) | ExtractText(load_recipe(only=[]))
        batches | WriteCorpus(tmp_path / "out")
    assert require_manifest(str(tmp_path / "out"))["counts"]["read"] == 0


def test_mistakes_are_refused_while_the_pipeline_is_built(sample_crawl, tmp_path):
    pipeline = beam.Pipeline("FnApiRunner")
    batches = pipeline | ReadCrawl(sample_crawl, recipe=Recipe())
    mistakes = {
        "minhash sees the whole corpus": lambda: Apply(MinHash()),
        "not a stage": lambda: Apply(Heuristics),
        "two stages have one name": lambda: Apply(Heuristics(), Heuristics(min_words=9)),
        "applied twice": lambda: batches | Apply(Heuristics()) | "B" >> Apply(Heuristics()),
        "same settings": lambda: batches | Apply(Blocklist(domains=["a.org"]), work=tmp_path),
        "first half of opt_out, blocklist, pii": lambda: batches | WriteCorpus(tmp_path),
        "holds files": lambda: WriteCorpus(sample_crawl),
        "no batches": lambda: pipeline | beam.Create(["a"]) | "C" >> Apply(Heuristics()),
        "matches no input": lambda: ReadCrawl(tmp_path / "*.warc"),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(UserError, match=message):
            mistake()
