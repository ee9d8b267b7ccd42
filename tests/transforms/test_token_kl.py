import json
import random

import pytest

from crawlmill.errors import UserError
from transforms.token_kl import TokenKl

VOCABULARY = [f"w{n}x" for n in range(3000)]
WEIGHTS = [1 / (n + 1) for n in range(3000)]
STAGE = TokenKl(min_language_tokens=10_000)


def ordinary(seed, length=250):
    return " ".join(random.Random(seed).choices(VOCABULARY, WEIGHTS, k=length))


def odd(seed, length=250):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("qzjkvbnm", k=7)) for _ in range(length))


@pytest.fixture
def corpus(make_document):
    return [
        *(make_document(ordinary(n, (40, 250, 2000)[n % 3]), str(n)) for n in range(240)),
        make_document(odd(1), "gibberish"),
        make_document(odd(2, 50), "short gibberish"),
        make_document("w2900x w2901x w2902x " * 60, "stuffed"),
        make_document(f"{ordinary(0, 60)}\n```\n{odd(3)}\n```", "marked code"),
        make_document(odd(4), "math", domain="math"),
        make_document(odd(5), "rare language", language="fo"),
        make_document("река течёт через луг каждую весну " * 30, "other script"),
    ]


def removed(stage, documents):
    return {d.id for d, gone in zip(documents, stage.check_batch(documents), strict=True) if gone}


def test_removes_outliers_alone(corpus, run_corpus_stage):
    assert set(run_corpus_stage(STAGE, corpus)) == {"gibberish", "short gibberish", "stuffed"}


def test_a_flood_of_near_copies_is_not_the_norm(corpus, make_document, run_corpus_stage):
    flood = [make_document(f"{odd(9)} {odd(n, 2)}", "copy") for n in range(3000)]
    removals = run_corpus_stage(STAGE, corpus + flood)
    assert set(removals) - {"copy"} == {"gibberish", "short gibberish", "stuffed"}


def test_length_does_not_matter(corpus, run_corpus_stage):
    run_corpus_stage(STAGE, corpus)
    for start in range(3):
        assert abs(sum(d.measures[0].value for d in corpus[start:240:3]) / 80) < 0.1


def test_values_depend_on_neither_partitions_nor_order(corpus, run_corpus_stage):
    run_corpus_stage(STAGE, corpus, partitions=1)
    run_corpus_stage(STAGE, corpus[::-1], partitions=7)
    assert all(d.measures[0] == d.measures[1] for d in corpus[:243])


def test_no_documents(run_corpus_stage):
    assert run_corpus_stage(STAGE, []) == {}


def test_a_reference_takes_the_place_of_the_corpus(tmp_path, corpus):
    rows = (json.dumps({"text": ordinary(-n), "language": "eng"}) for n in range(300, 500))
    (path := tmp_path / "reference.jsonl").write_text("\n".join(rows))
    stage = TokenKl(reference=str(path), min_language_tokens=10_000)
    assert stage.model_files() == [path]
    assert not stage.needs_corpus()
    assert removed(stage, corpus) == {"gibberish", "short gibberish", "stuffed"}
    with pytest.raises(UserError, match="at most 50000 words"):
        TokenKl(reference=str(path), min_language_tokens=10**6).model_files()
