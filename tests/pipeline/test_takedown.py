import json
import random
import shutil
import tarfile
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from crawlmill import storage
from crawlmill.errors import UserError
from pipeline.cli.explain import explain
from pipeline.cli.takedown import takedown
from pipeline.cli.verify import problems
from pipeline.curate import curate
from pipeline.output.manifest import require_manifest
from pipeline.recipe_files import load_recipe
from pipeline.takedown.near import Near
from pipeline.takedown.record import Record, page_of
from pipeline.takedown.request import patterns

SECRET = (
    "Marmaduke kept a lighthouse on the northern cape for thirty years, and wrote down every ship "
    "that passed. In winter the supply boat often failed to come, so he learned to grow potatoes "
    "among the rocks and to mend the lamp with what the sea brought. His notebooks are now in the "
    "town library, where historians use them to study how trade along the coast has changed."
)
URL = "https://www.keeper.example/story/"


def take_down(out, domains=(), urls=(), ids=(), listing=None, dry_run=False):
    return "\n".join(takedown(str(out), patterns(domains, urls, ids, listing), dry_run))


def files_with(text, folder):
    def decoded(path):
        return str(
            pq.read_table(path).to_pylist() if path.suffix == ".parquet" else path.read_bytes()
        )

    return [p for p in folder.rglob("*") if p.is_file() and text in decoded(p)]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def crawl(sample_crawl, tmp_path_factory, write_jsonl):
    rows = [
        {"id": "story", "url": URL, "date": "2025-01-01", "text": SECRET},
        {"id": "older", "url": URL, "date": "2024-01-01", "text": f"{SECRET} Draft."},
        {"id": "mirror", "url": "http://mirror.example/x", "text": SECRET},
        {"id": "stub", "url": "http://shop.keeper.example/", "text": "Buy Marmaduke's book"},
        {"id": "other", "url": "http://notkeeper.example/", "text": "Short"},
    ]
    own = write_jsonl(tmp_path_factory.mktemp("takedown") / "own.jsonl", rows)
    curate([sample_crawl, own], own.with_name("corpus"))
    return [sample_crawl, own]


@pytest.fixture
def corpus(crawl, tmp_path):
    return shutil.copytree(crawl[1].with_name("corpus"), tmp_path / "corpus")


def test_the_text_leaves_every_file_and_stays_out(crawl, corpus, tmp_path, rows_of, write_jsonl):
    shards = {s["language"]: s["sha256"] for s in require_manifest(str(corpus))["shards"]}
    (corpus / "tokens/v1-x").mkdir(parents=True)
    for language in ("en", "de"):
        (corpus / f"tokens/v1-x/{shards[language]}.tokens").write_text(SECRET * (language == "en"))
    before, rows = contents(corpus), [row for row in rows_of(corpus) if row["id"] != "story"]
    assert len(files_with("Marmaduke", corpus)) > 5
    assert "Would take down 1 documents" in take_down(corpus, ["Keeper.example"], dry_run=True)
    assert contents(corpus) == before

    assert "the text of 3 that" in take_down(corpus, ["Keeper.example"])
    manifest, after = require_manifest(str(corpus)), contents(corpus)
    assert (files_with("Marmaduke", corpus), rows_of(corpus)) == ([], rows)
    assert list(problems(str(corpus), manifest)) == []
    assert manifest["counts"]["stages"]["takedown"] == {"domain": 1}
    changed = [path for path in before if before[path] != after.get(path)]
    assert {p.parts[1] for p in changed if p.parts[0] in ("data", "removed", "keys")} == {"en"}
    assert [p.stem for p in changed if p.parts[0] == "tokens"] == [shards["en"]]
    assert "Marmaduke" not in "".join(explain(str(corpus), manifest, "mirror"))

    pages = [
        {"url": "http://keeper.example/new", "text": SECRET.replace(" the ", " a ")},
        {"url": "http://elsewhere.example/", "text": SECRET},
    ]
    later = curate(
        [write_jsonl(tmp_path / "later.jsonl", pages)], tmp_path / "later", against=[corpus]
    )
    assert later["counts"]["kept"] == 0
    curate(
        crawl,
        tmp_path / "reused",
        load_recipe(settings=["heuristics.min_words=1"]),
        reuse=corpus,
    )
    shutil.rmtree(corpus / "work")
    assert curate(crawl, corpus)["counts"]["stages"]["takedown"] == {"domain": 3, "copy": 1}
    assert files_with("Marmaduke", corpus) == files_with("Marmaduke", tmp_path / "reused") == []


@pytest.mark.parametrize(
    "line", ["story", "<story>", "http://keeper.example/story", "keeper.example"]
)
def test_a_list_as_people_save_it(corpus, tmp_path, line, rows_of):
    (tmp_path / "list.txt").write_text(f"\ufeff# requests\r\n\r\n {line} \r\n")
    take_down(corpus, listing=str(tmp_path / "list.txt"))
    assert files_with("lighthouse on the northern", corpus) == []


def test_no_row_that_matches_is_ruled_out_in_arrow():
    rng = random.Random(0)
    parts = [
        ["http://", "https://", "HTTP://", " http://", "", "ftp://", "http://u@"],
        ["", "www.", "shop.", "redacted-phone-aaaaaaaaaaaa."],
        [
            "a.example",
            "A.example",
            "b.co.uk",
            "é.fr",
            "xn--9ca.fr",
            "%61.example",
            "com",
            "1.2.3.4",
        ],
        ["", "", ".", ":80", ":81"],
        ["", "/", "/x", "?q=1", "#top", "/x?to=redacted-email-aaaaaaaaaaaa"],
    ]
    urls = ["".join(map(rng.choice, parts)) for _ in range(1500)]
    rows, ruled_out = pa.record_batch({"id": ["1"] * len(urls), "url": urls}), 0
    records = [Record(urls={page_of(url)}) for url in urls[:15]]
    records += (Record(domains={d}) for d in ("uk", "co.uk", "a.example", "xn--9ca.fr", "com"))
    for record in records:
        far = rows.filter(pc.invert(Near(record, ())(rows)))["url"].to_pylist()
        assert not [url for url in far if any(record.matches("1", url, 0))]
        ruled_out += len(far)
    assert ruled_out > 300


def test_a_pattern_that_matches_nothing_changes_nothing(corpus):
    before = contents(corpus)
    with pytest.raises(UserError, match=r"matches eeper\.example"):
        take_down(corpus, ["eeper.example"], [URL])
    assert contents(corpus) == before


@pytest.mark.parametrize(
    ("function", "calls"), [("write_json", 1), ("create", 12), ("move", 1), ("move", 5)]
)
def test_the_same_command_finishes_after_a_kill(corpus, monkeypatch, rows_of, function, calls):
    real, left = getattr(storage, function), iter(range(calls))

    def dying(*arguments, **options):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return real(*arguments, **options)

    kept = len(rows_of(corpus))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(storage, function, dying)
        take_down(corpus, ["keeper.example"])
    take_down(corpus, ["keeper.example"])
    manifest = require_manifest(str(corpus))
    assert (manifest["counts"]["kept"], list(problems(str(corpus), manifest))) == (kept - 1, [])
    assert files_with("Marmaduke", corpus) == []


def test_a_corpus_of_format_1_loses_a_whole_language(tmp_path, rows_of):
    with tarfile.open(Path(__file__).parents[1] / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    corpus = tmp_path / "corpus"
    gone = [row for row in rows_of(corpus) if row["language"] == "zh"]
    tokens = len(list(corpus.rglob("*.tokens")))
    take_down(corpus, ids=[row["id"] for row in gone])
    manifest = json.loads((corpus / "manifest.json").read_text())
    assert list(problems(str(corpus), manifest)) == []
    assert "zh" not in manifest["counts"]["languages"]
    assert len(list(corpus.rglob("*.tokens"))) == tokens - 1
    assert files_with(gone[0]["text"][:30], corpus) == []
