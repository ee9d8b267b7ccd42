import random
import shutil

import pytest

from crawlmill.errors import UserError
from pipeline.curate import curate
from pipeline.recipe_files import load_recipe
from transforms.corpus.exchange import common_keys
from transforms.document import Document, Text
from transforms.minhash import MinHash
from transforms.text.content import Content
from transforms.url_dedup import UrlDedup

WORDS = [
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
DEDUP = load_recipe(only=["url_dedup", "minhash"])


def page(name, seed, date="2025-06-01", extra=""):
    text = " ".join(random.Random(seed).choices(WORDS, k=300)) + extra
    return {"id": f"{name} {date}", "url": f"http://a.example/{name}", "date": date, "text": text}


def test_a_crawl_against_its_own_output_keeps_nothing(sample_crawl, sample_corpus, tmp_path):
    old = shutil.copytree(
        sample_corpus, tmp_path / "old", ignore=shutil.ignore_patterns("work", "data")
    )
    assert curate([sample_crawl], tmp_path / "new", against=[old])["counts"]["kept"] == 0


def test_only_new_pages_stay(tmp_path, write_jsonl, rows_of):
    old = [page(n, n) for n in range(2500)]
    curate([write_jsonl(tmp_path / "old.jsonl", old)], tmp_path / "old", DEDUP)
    new = [
        page(0, "rewritten", "2025-07-01"),
        page(1, "rewritten but older", "2025-05-01"),
        page(2, "rewritten on the same day"),
        page(3, 3, "2025-07-01", extra=" and a longer ending"),
        page("mirror", 2400, "2025-07-01"),
        page("fresh", "fresh", "2025-07-01"),
    ]
    crawl = write_jsonl(tmp_path / "new.jsonl", new)
    curate([crawl], tmp_path / "new", DEDUP, against=[tmp_path / "old"])
    assert [row["id"] for row in rows_of(tmp_path / "new")] == [
        "0 2025-07-01",
        "2 2025-06-01",
        "fresh 2025-07-01",
    ]
    removed = rows_of(tmp_path / "new", "removed")
    assert {row["reason"] for row in removed} == {"in_earlier_corpus"}
    assert [(row["stage"], row["duplicate_of"].split()[0]) for row in removed] == [
        ("url_dedup", "1"),
        ("minhash", "3"),
        ("minhash", "2400"),
    ]


def test_another_recipe_judges_rejected_pages_anew(sample_crawl, sample_corpus, tmp_path, rows_of):
    curate([sample_crawl], tmp_path, DEDUP, against=[sample_corpus])
    assert sum("junk.example/soon" in row["url"] for row in rows_of(tmp_path)) >= 1


def test_mistakes(sample_crawl, sample_corpus, tmp_path):
    with pytest.raises(UserError, match=r"need --set minhash\.bands=14"):
        curate(
            [sample_crawl],
            tmp_path,
            load_recipe(settings=["minhash.bands=9"]),
            against=[sample_corpus],
        )
    with pytest.raises(UserError, match="no finished corpus"):
        curate([sample_crawl], tmp_path, against=[sample_crawl])
    with pytest.raises(UserError, match="never changed"):
        curate([sample_crawl], sample_corpus, against=[sample_corpus])


def test_the_keys_that_corpora_store_keep_their_values():
    """Changing any of these needs a new format version, and a migration."""
    text = Text(Content("Don't move the 3.14 stones: 河流 carries them, naïvely, to the sea."))
    documents = [Document("a", text, "HTTP://a.example:80/b?utm_source=c&d=e", language="en")]
    keys = (
        common_keys(documents)
        | UrlDedup().keys(documents)
        | MinHash(bands=1, rows=2).keys(documents)
    )
    stored = {
        name: keys[name][0].as_py() for name in ("digest", "language", "url_high", "signature")
    }
    assert stored == {
        "digest": 1853112132773147657,
        "language": 14866760303850472510,
        "url_high": 10232579675665623334,
        "signature": [145475857, 37445910],
    }
