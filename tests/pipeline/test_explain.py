import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.tiled import renamed, write_tiled
from crawlmill import storage
from pipeline.cli.explain import explain
from pipeline.cli.takedown import takedown
from pipeline.cli.verify import problems
from pipeline.curate import curate
from pipeline.output.lookup import Tables
from pipeline.output.manifest import require_manifest
from pipeline.recipe_files import load_recipe
from pipeline.takedown.request import patterns
from tests.support.stores import offline, s3, s3_url  # noqa: F401


def told(corpus, names, **changes):
    manifest = require_manifest(str(corpus)) | changes
    return ["\n".join(explain(str(corpus), manifest, name)) for name in names]


def by_index_alone(corpus, names, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(Tables, "_scan")
        patch.delattr(storage, "walk")
        return told(corpus, names)


def test_the_index_tells_what_a_scan_does_after_each_takedown(
    sample_corpus, tmp_path, rows_of, monkeypatch
):
    corpus = shutil.copytree(sample_corpus, tmp_path / "corpus")
    rows = [*rows_of(corpus)[::12], *rows_of(corpus, "removed")[::12]]
    names = [row["url"] if n % 2 and row["url"] else row["id"] for n, row in enumerate(rows)]
    assert by_index_alone(corpus, names, monkeypatch) == told(corpus, names, index=[])
    for lost in (rows[0:6:2], rows[1:6:2]):
        list(takedown(str(corpus), patterns((), (), [row["id"] for row in lost], None), False))
    stories = by_index_alone(corpus, names, monkeypatch)
    assert stories == told(corpus, names, index=[])
    assert all("not shown: the page was taken down" in story for story in stories[:6])
    assert list(problems(str(corpus), require_manifest(str(corpus)))) == []

    shutil.copytree(sample_corpus / "index", corpus / "index", dirs_exist_ok=True)
    assert told(corpus, names[:8]) == stories[:8]
    (corpus / "index/part-00000.parquet").write_text("damaged")
    assert told(corpus, names[:2]) == stories[:2]
    list(takedown(str(corpus), patterns((), (), [rows[6]["id"]], None), False))
    assert list(problems(str(corpus), require_manifest(str(corpus)))) == []
    assert "taken down" in told(corpus, [rows[6]["id"]])[0]


def test_a_large_job_indexes_in_a_pass_of_its_own(tmp_path, write_jsonl, monkeypatch):
    text = "The ferry leaves the northern pier at nine, and it is back before the evening tide."
    rows = [{"id": f"{n}", "url": "http://A.example/?b=1&a=2", "text": text} for n in range(50)]
    rows += [
        {"id": "http://same.example/", "url": "http://same.example/", "text": "Its id is its URL"},
        {"id": "ann", "url": "http://b.example/?to=ann@gmail.com", "text": "To one reader"},
        {"id": "bob", "url": "http://b.example/?to=bob@gmail.com", "text": "To another"},
    ]
    source, out = write_jsonl(tmp_path / "in.jsonl", rows), tmp_path / "out"
    manifest = curate(
        [source], out, load_recipe("default", ["output.partitions=2"], ["url_dedup", "pii"])
    )
    names = ["http://a.example/?a=2&b=1#top", *(row["url"] for row in rows[-3:-1]), "ann"]
    many, same, hidden, ann = stories = by_index_alone(out, names, monkeypatch)
    assert stories == told(out, names, index=[])
    assert "... and 29 more\n" in many
    assert many.endswith("... and 30 more captures")
    [tagged] = told(out, [ann.partition("\n")[0]])
    assert [story.count("  source ") for story in (same, hidden, tagged)] == [1, 2, 1]
    assert list(problems(str(out), manifest)) == []


def test_a_bucket_is_neither_scanned_nor_listed(sample_corpus, s3, monkeypatch):  # noqa: F811
    for path in storage.walk(str(sample_corpus)):
        if "/dedup-" not in path and "/keys/" not in path:
            with storage.create(path.replace(str(sample_corpus), s3)) as file:
                file.write(Path(path).read_bytes())
    names = ["https://junk.example/log-0", "https://junk.example/draws-2"]
    wanted = [story.replace(str(sample_corpus), s3) for story in told(sample_corpus, names)]
    assert by_index_alone(s3, names, monkeypatch) == wanted


def test_a_page_of_a_tiled_corpus_has_its_story(sample_corpus, tmp_path, monkeypatch):
    write_tiled(sample_corpus, tmp_path, 3)
    names = [renamed("https://junk.example/log-0", 2)]
    assert by_index_alone(tmp_path, names, monkeypatch)[0].count("cut: ") >= 40


@pytest.mark.parametrize("command", ["--help", "status", "explain", "verify", "extract"])
def test_a_command_that_runs_no_job_loads_neither_beam_nor_torch(
    command, sample_crawl, sample_corpus
):
    arguments = {
        "--help": [],
        "explain": [sample_corpus, "https://junk.example/draws-2"],
        "extract": [min(sample_crawl.glob("*.warc.gz"))],
    }.get(command, [sample_corpus])
    program = (
        "import atexit, json, sys; from pipeline.cli.main import main;"
        "atexit.register(lambda: print(json.dumps(list(sys.modules)), file=sys.stderr)); main()"
    )
    line = [sys.executable, "-c", program, command, *arguments]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    unwanted = {"apache_beam", "torch", "pandas", *["pyarrow"] * (command in ("--help", "status"))}
    assert not unwanted & set(json.loads(done.stderr.splitlines()[-1]))
