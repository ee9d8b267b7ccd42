import json
import random
import shutil
from collections import Counter

import duckdb
import pyarrow.parquet as pq
import pytest

from benchmarks import crawls
from crawlmill.errors import UserError
from pipeline.curate import curate
from pipeline.output.tables import DATA, REMOVED
from pipeline.recipe_files import load_recipe
from pipeline.runners import Runner


def modified(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_every_record_is_accounted_for(sample_corpus, rows_of):
    data, removed = rows_of(sample_corpus), rows_of(sample_corpus, "removed")
    counts = json.loads((sample_corpus / "manifest.json").read_text())["counts"]
    assert (
        len({row["id"] for row in data + removed}) == len(data + removed) == counts["read"] == 216
    )
    listed = {(s, why): n for s, reasons in counts["stages"].items() for why, n in reasons.items()}
    assert Counter((row["stage"], row["reason"]) for row in removed) == listed
    assert Counter(row["language"] for row in data) == counts["languages"]


def test_the_sample_loses_its_junk_and_duplicates(sample_corpus, rows_of):
    data, removed = rows_of(sample_corpus), rows_of(sample_corpus, "removed")
    assert {row["language"] for row in data} == {"en", "de", "es", "ru", "zh"}
    assert not [r for r in data if any(x in r["url"] for x in ("junk.", "mirror.", "utm_"))]
    assert not [row for row in data if "pass it on to a friend" in row["text"]]
    assert len(data) >= 160
    kept = {row["id"]: row for row in data}
    copies = [row for row in removed if row["stage"] == "minhash"]
    assert [kept[row["duplicate_of"]]["cluster_size"] for row in copies] == [2] * 12


def test_math_and_code_survive(sample_corpus, rows_of):
    marked = [
        row["text"][span["start"] : span["end"]]
        for row in rows_of(sample_corpus)
        for span in row["spans"]
    ]
    assert marked.count(r"$x = \frac{-b \pm \sqrt{b^2 - 4ac}}{2a}$") > 6
    assert sum("\n        if items[middle] < target:\n" in text for text in marked) > 6


def test_pyarrow_duckdb_and_datasets_open_the_output(sample_corpus, rows_of, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_DATASETS_OFFLINE", "1")
    import datasets

    languages = Counter(row["language"] for row in rows_of(sample_corpus))
    assert pq.read_table(sample_corpus / "data").schema == DATA
    assert pq.read_table(sample_corpus / "removed").schema == REMOVED
    query = f"select language, count(text) from '{sample_corpus}/data/*/*.parquet' group by 1"
    assert dict(duckdb.sql(query).fetchall()) == languages
    for config, expected in ((None, languages), ("zh", {"zh": languages["zh"]})):
        loaded = datasets.load_dataset(str(sample_corpus), config, cache_dir=str(tmp_path))
        assert Counter(loaded["train"]["language"]) == expected


def test_workers_and_file_order_change_nothing(sample_crawl, sample_corpus, rows_of, tmp_path):
    def without_source(rows):
        return [row | {"source": None} for row in rows]

    files = sorted(sample_crawl.iterdir(), reverse=True)
    renamed = [shutil.copy(file, tmp_path / f"{n}.warc.gz") for n, file in enumerate(files)]
    curate(renamed, tmp_path / "out", runner=Runner(workers=1))
    for table in ("data", "removed"):
        ours, theirs = rows_of(tmp_path / "out", table), rows_of(sample_corpus, table)
        assert without_source(ours) == without_source(theirs)


def test_many_parts_partitions_and_shards(tmp_path, write_jsonl, rows_of):
    """Large enough for slices, several partitions, and duplicates that lie far apart."""
    rng = random.Random(0)
    words = [
        "the",
        "a",
        "river",
        "stone",
        "carries",
        "holds",
        "moves",
        "cold",
        "small",
        "old",
        "water",
        "forest",
        "under",
        "of",
        "and",
    ]
    texts = [" ".join(rng.choices(words, k=200)) for _ in range(4500)]
    rows = [{"id": n, "text": f"{text}\nfooter"} for n, text in enumerate(texts + texts[:500])]
    recipe = load_recipe(settings=["output.shard_size=200kB"], only=["minhash", "line_dedup"])
    manifest = curate([write_jsonl(tmp_path / "in.jsonl", rows)], tmp_path / "out", recipe)
    assert sorted(row["text"] for row in rows_of(tmp_path / "out")) == sorted(texts)
    pairs = [(int(r["id"]), int(r["duplicate_of"])) for r in rows_of(tmp_path / "out", "removed")]
    assert sorted(map(sorted, pairs)) == [[n, n + 4500] for n in range(500)]
    *full, _ = (shard for shard in manifest["shards"] if shard["language"] == "en")
    assert [shard["path"] for shard in full[:2]] == [
        f"data/en/part-0000{n}.parquet" for n in (0, 1)
    ]
    assert all(140_000 < shard["bytes"] < 260_000 for shard in full)


def test_an_input_without_documents(tmp_path, caplog):
    (tmp_path / "empty.warc").touch()
    manifest = curate([tmp_path / "empty.warc"], tmp_path / "out")
    assert (manifest["counts"]["read"], manifest["shards"]) == (0, [])
    assert pq.read_table(tmp_path / "out/removed").num_rows == 0
    assert "the corpus is empty: the input holds no documents" in caplog.text


def test_the_same_job_again_touches_nothing(sample_crawl, sample_corpus):
    before = modified(sample_corpus)
    assert curate([sample_crawl], sample_corpus)["counts"]["read"] == 216
    assert modified(sample_corpus) == before


def test_other_work_is_never_overwritten(sample_crawl, sample_corpus, tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "a web app"}')
    for out, message in ((tmp_path, "other files"), (sample_corpus, "other input files")):
        before = modified(out)
        with pytest.raises(UserError, match=message):
            curate([sample_crawl / "sample-0.warc.gz"], out)
        assert modified(out) == before


def test_a_new_recipe_redoes_only_its_phases(
    sample_crawl, sample_corpus, rows_of, tmp_path, capsys
):
    recipe, talking = load_recipe(settings=["heuristics.min_words=120"]), Runner(show_progress=True)
    curate([sample_crawl], tmp_path / "fresh", recipe)
    assert 0 < len(rows_of(tmp_path / "fresh")) < len(rows_of(sample_corpus))

    shutil.copytree(sample_corpus, tmp_path / "again")
    [extracted] = (tmp_path / "again/work").glob("extract-*")
    before, original = modified(extracted), modified(sample_corpus)
    curate([sample_crawl], tmp_path / "again", recipe, talking)
    curate([sample_crawl], tmp_path / "second", recipe, talking, reuse=sample_corpus)
    assert capsys.readouterr().err.count("Reusing the finished work of: extract\n") == 2
    assert (modified(extracted), modified(sample_corpus)) == (before, original)
    for out in ("again", "second"):
        for table in ("data", "removed"):
            assert rows_of(tmp_path / out, table) == rows_of(tmp_path / "fresh", table)


def test_no_file_for_upload_names_a_local_folder(sample_crawl, sample_corpus, tmp_path):
    (listed := tmp_path / "words.txt").write_text("gadzooks")
    recipe = load_recipe(settings=[f"dirty_words.lists={listed}"])
    curate([sample_crawl], tmp_path / "out", recipe, against=[sample_corpus], reuse=sample_corpus)
    shutil.rmtree(tmp_path / "out/work")
    for path in modified(tmp_path / "out"):
        content = pq.read_table(path).to_pylist() if path.suffix == ".parquet" else path.read_text()
        assert str(tmp_path.parent) not in str(content), path


def test_reuse_needs_the_same_extraction(sample_crawl, sample_corpus, tmp_path):
    with pytest.raises(UserError, match="no work to reuse"):
        curate(
            [sample_crawl],
            tmp_path,
            load_recipe(settings=["language.keep=en"]),
            reuse=sample_corpus,
        )


def test_the_web_crawl(shared_data, tmp_path):
    crawls.write_crawl(tmp_path / "web", crawls.page_sets(shared_data))
    counts = curate([tmp_path / "web"], tmp_path / "out")["counts"]
    assert counts["kept"] + counts["removed"] == 1402
    assert counts["kept"] > 900
    assert not any("error" in reasons for reasons in counts["stages"].values())
