"""No good text is lost to what stands around it in a crawl, under the default recipe."""

import json
import lzma
import random

import pytest

from pipeline.curate import curate

BAD_CAPTURES = [
    "Page not found. Sorry, we could not find what you were looking for.",
    "Please verify that you are a human to continue.",
    "Subscribe to keep reading. Already a member? Log in.",
    "You need to enable JavaScript to run this app.",
]
OLD, NEW = "2024-01-01", "2025-01-01"


@pytest.fixture(scope="module")
def good(shared_data, tmp_path_factory, write_jsonl, rows_of):
    """Real texts of three paragraphs, as the default recipe keeps them on their own."""
    with lzma.open(shared_data / "clean/c4.jsonl.xz") as file:
        texts = [json.loads(line)["text"] for line in file]
    paragraphs = ([line for line in text.split("\n") if 200 < len(line) < 600] for text in texts)
    rows = [{"text": "\n".join(lines[:3])} for lines in paragraphs if len(lines) >= 3][:300]
    folder = tmp_path_factory.mktemp("good")
    curate([write_jsonl(folder / "in.jsonl", rows)], folder / "out")
    return [row["text"] for row in rows_of(folder / "out") if {"text": row["text"]} in rows]


@pytest.fixture(scope="module")
def frames(shared_data):
    """The lines of long articles, to stand for sites' templates."""
    with lzma.open(shared_data / "clean/wikipedia.jsonl.xz") as file:
        texts = [json.loads(line)["text"] for line in file]
    return [text[:9000].split("\n") for text in texts if len(text) > 9000 and " the " in text]


def surroundings(rng, texts, frames):
    """The pages of a crawl, and the texts that must come out of it."""
    pages, wanted, texts = [], [], rng.sample(texts, len(texts))

    def take(count):
        wanted.extend(taken := [texts.pop() for _ in range(count)])
        return taken

    def add(text, url=None, date=OLD):
        url = url or f"http://site{len(pages)}.example/"
        pages.append({"id": str(len(pages)), "url": url, "date": date, "text": text})
        return url

    def recapture():
        add(rng.choice(BAD_CAPTURES), add(*take(1)), NEW)

    def replaced_but_mirrored():
        [old, new] = take(2)
        add(new, add(old), NEW)
        add(old)

    def copies():
        [text] = take(1)
        add(text, add(text), NEW)
        add(f"{text} Reposted.", date="2026-01-01")
        add(text + " buy now" * 60, date="2026-02-01")
        add(f"{text}\nporn xxx milf hentai blowjob gangbang", date="2026-03-01")

    def blog():
        posts = take(rng.randint(8, 14))
        for n, post in enumerate(posts):
            add(post)
            for _ in range(rng.randint(1, 3)):
                add("\n".join([f"Page {n}", *rng.sample(posts, rng.randint(3, 6))]), date=NEW)

    def template():
        frame = rng.choice(frames)
        for article in take(rng.choice([2, 10])):
            add("\n".join([*frame[:4], article, *frame[4:]]), date=rng.choice([OLD, NEW]))

    def chunks():
        url = add(*take(1), date=None)
        for text in take(3):
            add(text, url + rng.choice(["", "#post-7", "#/install"]), None)

    def quotations():
        [text] = take(1)
        add(text)
        for essay in take(7):
            add(f"{essay}\n{text}")

    kinds = [recapture, replaced_but_mirrored, copies, blog, template, chunks, quotations]
    while len(texts) > 14:
        rng.choice(kinds)()
    return pages, wanted


@pytest.mark.parametrize("seed", range(2))
def test_every_good_text_stays_and_every_copy_names_a_row(
    seed, good, frames, tmp_path, write_jsonl, rows_of
):
    pages, wanted = surroundings(random.Random(seed), good, frames)
    curate([write_jsonl(tmp_path / "in.jsonl", pages)], tmp_path / "out")
    data, removed = rows_of(tmp_path / "out"), rows_of(tmp_path / "out", "removed")
    assert len(wanted) > 100
    lost = [text for text in wanted if not any(text in row["text"] for row in data)]
    # A model may misjudge a page that joins unrelated texts. It would with no neighbours, too.
    misjudged = {row["id"] for row in removed if row["stage"] in ("junk", "quality")}
    assert {page["id"] for page in pages for text in lost if text in page["text"]} <= misjudged
    assert len(lost) <= 0.02 * len(wanted)
    copies = [row for row in removed if row["stage"] in ("url_dedup", "minhash", "line_dedup")]
    assert {row["stage"] for row in copies} == {"url_dedup", "minhash", "line_dedup"}
    assert {row["duplicate_of"] for row in copies} <= {row["id"] for row in data}


def test_next_months_crawl_brings_what_the_corpus_lacks(good, tmp_path, write_jsonl, rows_of):
    def crawl(name, date, pages, **options):
        rows = [
            {"id": f"{name} {n}", "url": f"http://a.example/{path}", "text": text}
            | ({} if path == "chunks" else {"date": date})
            for n, (path, text) in enumerate(pages)
        ]
        curate([write_jsonl(tmp_path / f"{name}.jsonl", rows)], tmp_path / name, **options)
        return {row["id"]: row["duplicate_of"] for row in rows_of(tmp_path / name, "removed")}

    framed = ["\n".join([*good[10:20], article]) for article in good[20:23]]
    crawl("old", OLD, [("a", BAD_CAPTURES[0]), ("chunks", good[1]), *enumerate(framed[:2])])
    pages = [("a", good[0]), ("chunks", good[1]), ("chunks", good[2]), *enumerate(framed, start=5)]
    removed = crawl("new", NEW, pages, against=[tmp_path / "old"])
    assert removed == {"new 1": "old 1", "new 3": "old 2", "new 4": "old 3"}
