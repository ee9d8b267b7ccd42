import random

import pytest
from pydantic import ValidationError

from classifiers.examples import Example
from classifiers.train_bag import train_bag
from crawlmill.errors import UserError
from transforms.quality import Quality

LESSON = (
    "Photosynthesis is the process by which plants convert light into chemical energy. Students "
    "learn that chlorophyll absorbs sunlight, and that water and carbon dioxide form glucose."
)
SPAM = (
    "Claim your casino bonus now! Free spins, best slots and jackpot deals. Sign up today, "
    "deposit and get our exclusive promo code with free shipping. Contact us, babe!"
)


def mixed(rng, share):
    lesson, spam = LESSON.split(), SPAM.split()
    return " ".join(rng.choice(lesson if rng.random() < share else spam) for _ in range(20))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Like a published model, it has named labels and does not say what languages it knows."""
    rng, path = random.Random(0), tmp_path_factory.mktemp("model") / "model.bin"
    examples = [Example(mixed(rng, n % 2), ("cc", "hq")[n % 2]) for n in range(40)]
    train_bag(examples, path, 5, regression=False, languages=[])
    return str(path)


def test_the_default_judges_prose_in_the_languages_that_it_handles(make_document):
    documents = [
        make_document(LESSON),
        make_document(SPAM),
        make_document(SPAM, domain="code"),
        make_document(SPAM, language="dz"),
    ]
    removals = Quality(languages="dz").check_batch(documents)
    assert [r and r.reason for r in removals] == [None, "low_quality", None, None]
    lesson, spam, code, other = (d.quality_score for d in documents)
    assert (lesson - 1 > spam == code, other) == (True, None)
    assert Quality(judge_code_and_math=True).check_batch(documents)[2]


def test_thresholds_by_language(model, make_document):
    stage = Quality(model=model, label="hq", languages="en,de", min_score={"de": 0.5})
    stage.model_files()
    documents = [make_document(SPAM, language=language) for language in ("en", "de", "fr")]
    assert list(map(bool, stage.check_batch(documents))) == [False, True, False]


@pytest.mark.parametrize("partitions", [1, 5])
def test_keeps_the_top_share_of_each_language(model, make_document, run_corpus_stage, partitions):
    rng = random.Random(1)
    stage = Quality(
        model=model, label="__label__hq", languages="en,de", keep_top={"en": "10%", "default": 0.5}
    )
    languages = enumerate(["en", "de", "fr"] * 200)
    documents = [make_document(mixed(rng, 0.5), str(n), code) for n, code in languages]
    assert not any(stage.check_batch(documents))
    found = run_corpus_stage(stage, documents, partitions)
    removals = [found.get(document.id) for document in documents]
    for start, wanted in enumerate([20, 100]):
        pairs = list(zip(documents[start::3], removals[start::3], strict=True))
        kept = [d.quality_score for d, removal in pairs if not removal]
        assert wanted <= len(kept) <= wanted + 3
        assert min(kept) > max(d.quality_score for d, removal in pairs if removal)
    assert {removal.reason for removal in removals[2::3]} == {"not_scored"}


def test_the_top_share_holds_for_code_and_math_too(model, make_document, run_corpus_stage):
    rng, stage = random.Random(1), Quality(model=model, label="__label__hq", keep_top="10%")
    domains = enumerate(["general", "code", "math"] * 100)
    documents = [make_document(mixed(rng, 0.5), str(n), domain=domain) for n, domain in domains]
    stage.check_batch(documents)
    assert 30 <= len(documents) - len(run_corpus_stage(stage, documents)) <= 33


def test_mistakes_are_named_before_the_job(model):
    with pytest.raises(ValidationError, match="set min_score or keep_top"):
        Quality(model=model)
    with pytest.raises(ValidationError, match="less than or equal to 1"):
        Quality(keep_top=10)
    with pytest.raises(UserError, match=r"quality\.label: .* cc, hq"):
        Quality(model=model, min_score=0.5).model_files()
    with pytest.raises(UserError, match="trained for dz"):
        Quality(min_score={"dz": 1}).model_files()
    with pytest.raises(UserError, match="does not exist"):
        Quality(model="missing.bin", min_score=1).model_files()
