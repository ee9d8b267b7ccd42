"""What users bring, through a whole job."""

import json
import shutil
import tarfile
import textwrap
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline import curate as whole_job
from pipeline.inputs.files import find_inputs
from pipeline.phases import reading
from pipeline.recipe import Recipe
from pipeline.recipe_files import load_recipe
from pipeline.runners import Runner
from pipeline.sample.warc import response
from tests.support.pdfs import column, pdf
from transforms.extract import Extract
from transforms.page import PageReader

PROSE = "The river floods the meadow each spring, and the farmers move their sheep uphill."


def curate(inputs, out, recipe):
    return whole_job.curate(inputs, out, recipe, Runner(workers=1))


def only(*stages, settings=()):
    return load_recipe("default", list(settings), only=list(stages))


def all_text(out):
    files = [f for f in out.rglob("*") if f.is_file() and "work" not in f.relative_to(out).parts]
    return "".join(
        str(pq.read_table(f).to_pylist()) if f.suffix == ".parquet" else f.read_text()
        for f in files
    )


def test_files_that_differ_in_fields_and_types_lose_nothing(tmp_path, write_jsonl, rows_of):
    rows = [
        {"id": "a", "text": PROSE, "dump": "CC-1", "tags": ["a"], "tokens": "12", "license": "MIT"},
        {
            "id": "b",
            "text": PROSE,
            "tokens": "many",
            "date": "soon",
            "metadata": {"by": ["x@gmail.com"]},
        },
    ]
    table = {"id": ["c"], "text": [PROSE], "dump": [7], "tokens": [3.0], "raw": [b"\xff"]}
    table |= {"price": [Decimal("1.50")], "odd": [float("nan")], "secret_sauce": ["x"]}
    table["seen"] = pa.array([{"at": 1}], pa.struct([("at", pa.timestamp("ns"))]))
    pq.write_table(pa.table(table), tmp_path / "b.parquet")
    files = [write_jsonl(tmp_path / "a.jsonl", rows), tmp_path / "b.parquet"]
    settings = [
        "read.typed={dump: string, tokens: int32, tags: 'list[string]'}",
        "read.drop=secret_sauce",
    ]
    curate(files, out := tmp_path / "out", only("pii", settings=settings))

    found = [
        (r["dump"], r["tokens"], r["license"], json.loads(r["metadata"] or "{}"))
        for r in rows_of(out)
    ]
    seen = {"at": "1970-01-01 00:00:00.000000001"}
    assert found == [
        ("CC-1", 12, "MIT", {}),
        (None, None, None, {"tokens": "many", "date": "soon", "metadata": {"by": ["[EMAIL]"]}}),
        ("7", 3, None, {"raw": "/w==", "price": "1.50", "odd": "nan", "seen": seen}),
    ]
    curate([out], again := tmp_path / "again", only("pii"))
    assert rows_of(again) == rows_of(out)


def test_a_corpus_is_read_by_its_manifest(sample_corpus, tmp_path, rows_of):
    shutil.copytree(sample_corpus, corpus := tmp_path / "corpora/one")
    shutil.copy(next(corpus.glob("data/*/*.parquet")), corpus / "data/stray.parquet")
    shards = sorted(str(path) for path in corpus.glob("data/*/*.parquet"))
    for name in ("one", "", "*", "one/*", "**/*.parquet", "one/manifest.json"):
        assert [f.path for f in find_inputs([f"{corpus.parent}/{name}"]).files] == shards
    curate([corpus], out := tmp_path / "out", only("pii"))
    assert rows_of(out) == rows_of(sample_corpus)


def test_a_corpus_of_format_1_loses_only_its_local_paths(tmp_path, rows_of):
    with tarfile.open(Path(__file__).parents[2] / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    curate([tmp_path / "corpus"], out := tmp_path / "out", only("pii"))
    for old, new in zip(rows_of(tmp_path / "corpus"), rows_of(out), strict=True):
        assert new["source"] == old.pop("source").rpartition("/")[2]
        assert all(new[name] == value for name, value in old.items())


def test_the_output_has_no_local_path_and_confirms_no_guess(tmp_path, write_jsonl, rows_of):
    def curated(name, phone):
        (folder := tmp_path / name / "crawl").mkdir(parents=True)
        (folder / "notes.txt").write_text("")
        (folder / "a page.html").write_text(f"<p>{PROSE}")
        row = {"text": f"{PROSE} Ring {phone}.", "url": f"http://a.org/?tel={phone}", "date": "?"}
        write_jsonl(folder / "a.jsonl", [row])
        curate([folder], out := tmp_path / f"{name}-out", only("pii", "url_dedup"))
        assert str(tmp_path) not in all_text(out)
        return rows_of(out), rows_of(out, "keys")

    rows, keys = curated("one", "415-867-5309")
    assert (rows, keys) == curated("other", "415-867-5310")
    assert ("file:///a%20page.html", "a page.html") in [(r["url"], r["source"]) for r in rows]


def test_captures_of_a_redacted_url_are_told_from_other_urls(tmp_path, write_jsonl, rows_of):
    rows = [
        {
            "id": id,
            "text": f"{PROSE} {id}",
            "url": f"http://a.org/?to={name}@gmail.com",
            "date": day,
        }
        for id, name, day in [
            ("old", "ann", 10**9),
            ("new", "ann", 2 * 10**9),
            ("other", "bob", 10**9),
        ]
    ]
    curate(
        [write_jsonl(tmp_path / "a.jsonl", rows)], out := tmp_path / "out", only("pii", "url_dedup")
    )
    assert len({row["url"] for row in rows_of(out)}) == 2
    assert [(row["id"], row["duplicate_of"]) for row in rows_of(out, "removed")] == [("old", "new")]


class Title(PageReader):
    def columns(self):
        return {"title": str, "modified": datetime}

    def read_page(self, document, page):
        if title := page.tree.css_first("title"):
            document.columns["title"] = title.text()
        if page.headers.get("last-modified"):
            document.columns["modified"] = datetime(2020, 1, 1, tzinfo=UTC)


def test_a_stage_sees_html_and_headers_and_its_columns_are_redacted(tmp_path, rows_of):
    body = f"<title>By ann@gmail.com</title><p>{PROSE}".encode()
    (tmp_path / "a.warc").write_bytes(
        response("http://a.org/", body, headers={"Last-Modified": "x"})
    )
    recipe = only("pii").model_copy(update={"custom": {"title": Title()}})
    curate([tmp_path / "a.warc"], tmp_path / "out", recipe)
    [row] = rows_of(tmp_path / "out")
    assert (row["title"], row["modified"].year) == ("By [EMAIL]", 2020)


def test_pdfs_as_files_and_in_a_crawl(tmp_path, rows_of):
    data = pdf(column(50, 80, textwrap.wrap(PROSE, 50)))
    (folder := tmp_path / "in").mkdir()
    (folder / "paper.PDF").write_bytes(data)
    (folder / "half.pdf").write_bytes(data[:300])
    served = response("http://a.org/a.pdf", data, headers={"Content-Type": "application/pdf"})
    (folder / "a.warc").write_bytes(served)
    curate([folder], out := tmp_path / "out", only("pii"))
    assert [row["text"] for row in rows_of(out)] == [PROSE, PROSE]
    assert [row["reason"] for row in rows_of(out, "removed")] == ["cut_off"]


def crash_on_poison(data, max_chars):
    from tests.pipeline.resilience.test_poison import crash

    return crash() if b"poison" in data else data


def test_a_pdf_that_crashes_its_parser_costs_itself(monkeypatch):
    from pipeline.engine.poison import carefully

    monkeypatch.setattr("transforms.pdf.read.pdf_content", crash_on_poison)
    with carefully():
        found = reading._contents({0: reading.Pdf(b"poison"), 1: reading.Pdf(b"sound")}, Extract())
    assert found[0].reason == "parser_crashed" and found[1] == b"sound"


@pytest.mark.parametrize("name", ["text", "language", "two words"])
def test_a_typed_column_needs_a_free_name(name):
    with pytest.raises(ValueError, match="is taken, or is no name"):
        Recipe(read={"typed": {name: "string"}})
