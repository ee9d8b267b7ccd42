from datetime import UTC, datetime

import pytest

from transforms.url_dedup import UrlDedup, normalise_url


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("HTTP://Example.COM", "http://example.com/"),
        ("https://example.com:443/a#top", "https://example.com/a"),
        ("https://example.com/a?utm_source=x&id=1&FBCLID=2", "https://example.com/a?id=1"),
        ("https://example.com/?b=2&a=1", "https://example.com/?a=1&b=2"),
        ("https://bücher.example/ü/%7e", "https://xn--bcher-kva.example/%c3%bc/~"),
    ],
)
def test_same_page(a, b):
    assert normalise_url(a) == normalise_url(b) is not None


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("/a?id=1", "/a?id=2"),
        ("/a?ref=main", "/a?ref=dev"),
        ("/a?x=1&x=2", "/a?x=2&x=1"),
        ("/a?q=why?", "/a?q=why"),
        ("/a", "/A"),
        ("/a#post-7", "/a#post-8"),
        ("/#/install", "/#/usage"),
        ("/a%2Fb", "/a/b"),
        (":8080/", "/"),
    ],
)
def test_different_pages(a, b):
    assert normalise_url(f"http://example.com{a}") != normalise_url(f"http://example.com{b}")


def test_the_newest_capture_wins(make_document, run_corpus_stage):
    dates = {"old": datetime(2020, 1, 1, tzinfo=UTC), "new": datetime(2024, 1, 1, tzinfo=UTC)}
    documents = [
        make_document("the longest text", "old", url="http://a.example/#x", date=dates["old"]),
        make_document("text", "new", url="http://A.example", date=dates["new"]),
        make_document("a text without a date", "undated", url="http://a.example/"),
        make_document("text", "other", url="http://a.example/?page=2", date=dates["old"]),
    ]
    removals = run_corpus_stage(UrlDedup(), documents)
    assert {id: r.duplicate_of for id, r in removals.items()} == {"old": "new"}


@pytest.mark.parametrize("url", [None, "", "n/a", "http://[broken", "http://a.example:port/"])
def test_documents_without_a_real_url_all_stay(url, make_document, run_corpus_stage):
    documents = [make_document(f"text {n}", str(n), url=url) for n in range(3)]
    assert run_corpus_stage(UrlDedup(), documents) == {}


@pytest.mark.parametrize("date", [None, datetime(2024, 1, 1, tzinfo=UTC)])
def test_texts_that_no_date_tells_apart_all_stay(date, make_document, run_corpus_stage):
    pages = {"a": "first chunk", "b": "second chunk", "c": "first chunk"}
    documents = [
        make_document(text, id, url=f"http://a.example/?utm_source={id}", date=date)
        for id, text in pages.items()
    ]
    removals = run_corpus_stage(UrlDedup(), documents)
    assert [{id, removal.duplicate_of} for id, removal in removals.items()] == [{"a", "c"}]
