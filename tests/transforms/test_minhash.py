import random
from datetime import UTC, datetime

import datasketch
import numpy as np
import pytest

from transforms.minhash import MinHash
from transforms.text.shingles import permutations, shingles, signature

LETTERS = "abcdefghijklmnopqrstuvwxyz"
SCRIPTS = {
    "en": (" ", ["".join(random.Random(n).choices(LETTERS, k=6)) for n in range(5000)]),
    "zh": ("", [chr(0x4E00 + n) for n in range(3000)]),
}


def jaccard(a, b):
    a, b = ({tuple(x[i : i + 5]) for i in range(len(x) - 4)} for x in (a, b))
    return len(a & b) / len(a | b)


def planted_pair(rng, vocabulary, low, high):
    while True:
        original = rng.choices(vocabulary, k=200)
        copy = list(original)
        for place in rng.sample(range(200), round(196 * (1 - low) / (1 + low) / 5 * 1.2)):
            copy[place] = rng.choice(vocabulary)
        if low <= jaccard(original, copy) <= high:
            return original, copy


@pytest.mark.parametrize("language", SCRIPTS)
@pytest.mark.parametrize(
    ("low", "high", "least", "most"), [(0.9, 0.92, 0.99, 1), (0.47, 0.5, 0, 0.005)]
)
def test_planted_pairs(language, low, high, least, most, make_document, run_corpus_stage):
    rng, (space, vocabulary), pairs = random.Random(1), SCRIPTS[language], 1000
    documents = [
        make_document(space.join(words), f"{pair}-{side}", language)
        for pair in range(pairs)
        for side, words in enumerate(planted_pair(rng, vocabulary, low, high))
    ]
    removals = run_corpus_stage(MinHash(), documents)
    assert all(id.split("-")[0] == r.duplicate_of.split("-")[0] for id, r in removals.items())
    assert least <= len(removals) / pairs <= most


def test_signatures_equal_datasketch(make_document):
    text = " ".join(random.Random(0).choices(SCRIPTS["en"][1], k=5000))
    hashes = shingles(make_document(text).body, 5)
    reference = datasketch.MinHash(
        112, hashfunc=int, permutations=permutations(112), scheme="affine32"
    )
    reference.update_batch(hashes)
    assert signature(hashes, 112).tolist() == reference.hashvalues.tolist()


def test_short_texts_match_only_their_copies(make_document, run_corpus_stage):
    texts = ["Hello world", "hello  WORLD", "Goodbye world", "?!", "...", "a + b", "a - b"]
    removals = run_corpus_stage(MinHash(), [make_document(text, text) for text in texts])
    assert {id: r.duplicate_of for id, r in removals.items()} == {"Hello world": "hello  WORLD"}


def test_languages_are_kept_apart(make_document, run_corpus_stage):
    documents = [make_document("one two three four five six", code, code) for code in ("en", "de")]
    assert run_corpus_stage(MinHash(), documents) == {}


def test_no_documents(run_corpus_stage):
    assert run_corpus_stage(MinHash(), []) == {}


@pytest.mark.parametrize(("partitions", "input_bytes"), [(1, 0), (5, 0), (3, 2**36)])
def test_the_newest_copy_survives_in_any_order(
    partitions, input_bytes, make_document, run_corpus_stage
):
    rng = random.Random(partitions)
    words = SCRIPTS["en"][1][:300]
    documents = [make_document(" ".join([*words, f"copy{n}"]), str(n)) for n in range(500)]
    newest = documents[123]
    newest.date = datetime(2024, 1, 1, tzinfo=UTC)
    rng.shuffle(documents)
    removals = run_corpus_stage(MinHash(), documents, partitions, input_bytes)
    assert [r.duplicate_of for r in removals.values()] == ["123"] * 499
    assert newest.cluster_size == 500


def paragraphs(rng, count, words=40, language="en"):
    space, vocabulary = SCRIPTS[language]
    return [space.join(rng.choices(vocabulary, k=words)) for _ in range(count)]


@pytest.mark.parametrize("language", SCRIPTS)
@pytest.mark.parametrize("partitions", [1, 4])
def test_articles_in_one_template_stay_once_each(
    language, partitions, make_document, run_corpus_stage
):
    rng = random.Random(0)
    top, bottom = paragraphs(rng, 20, 40, language), paragraphs(rng, 25, 40, language)
    articles = [paragraphs(rng, 3, 40, language) for _ in range(10)]
    pages = {
        f"{n}{copy}": [*top, *own, *bottom, copy] for n, own in enumerate(articles) for copy in "ab"
    }
    pages["empty"] = top + bottom
    documents = [make_document("\n".join(lines), id, language) for id, lines in pages.items()]
    removals = run_corpus_stage(MinHash(), documents, partitions)
    assert sorted(d.id[0] for d in documents if d.id not in removals) == list("0123456789")
    assert all(r.duplicate_of[0] == id[0] for id, r in removals.items() if id != "empty")
    assert sum(d.cluster_size for d in documents if d.id not in removals) == 21
    assert len(run_corpus_stage(MinHash(min_own_words=None), documents)) == 20


def test_edits_and_line_breaks_make_no_passage(make_document, run_corpus_stage):
    rng = random.Random(0)
    words = rng.choices(SCRIPTS["en"][1], k=900)
    documents = []
    for n in range(300):
        copy, width = [*words], rng.choice([9, 50, 900])
        for place in rng.sample(range(900), 6):
            copy[place] = f"edit{n}"
        lines = (" ".join(copy[start : start + width]) for start in range(0, 900, width))
        documents.append(make_document("\n".join(lines), str(n)))
    assert len(run_corpus_stage(MinHash(), documents)) == 299


def test_pairs_meet_in_a_bucket_that_a_template_crowds(make_document, run_corpus_stage):
    rng, vocabulary = random.Random(0), SCRIPTS["en"][1]
    template, documents = rng.choices(vocabulary, k=350), []
    for pair in range(1000):
        shared = template + rng.choices(vocabulary, k=95)
        for side in "ab":
            text = " ".join(shared + rng.choices(vocabulary, k=55))
            documents.append(make_document(text, f"{pair}-{side}"))
    values = np.array([signature(shingles(d.body, 5), 112) for d in documents])
    equal = values[::2] == values[1::2]
    is_due = equal.reshape(-1, 14, 8).all(axis=2).any(axis=1) & (equal.mean(axis=1) >= 0.72)
    found = {int(id.split("-")[0]) for id in run_corpus_stage(MinHash(), documents)}
    assert is_due.sum() > 900
    assert found >= set(np.flatnonzero(is_due))
