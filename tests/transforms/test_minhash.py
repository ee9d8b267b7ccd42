import random
from datetime import UTC, datetime

import datasketch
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


@pytest.mark.parametrize(("nodes", "input_bytes"), [(1, 0), (5, 0), (3, 2**36)])
def test_the_newest_copy_survives_in_any_order(nodes, input_bytes, make_document, run_corpus_stage):
    rng = random.Random(nodes)
    words = SCRIPTS["en"][1][:300]
    documents = [make_document(" ".join([*words, f"copy{n}"]), str(n)) for n in range(500)]
    newest = documents[123]
    newest.date = datetime(2024, 1, 1, tzinfo=UTC)
    rng.shuffle(documents)
    removals = run_corpus_stage(MinHash(), documents, nodes, input_bytes)
    assert [r.duplicate_of for r in removals.values()] == ["123"] * 499
    assert newest.cluster_size == 500
