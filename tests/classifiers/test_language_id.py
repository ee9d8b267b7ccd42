import pytest

from benchmarks import language as benchmark
from classifiers import fasttext_model
from classifiers.building.language import split
from classifiers.files import SHIPPED
from classifiers.language_id import identify

MODEL = SHIPPED / "language.ftz"
ENGLISH = "The committee will publish its report on the state of the roads early next week. "
GERMAN = "Diese Seite verwendet Cookies, um Ihnen das bestmögliche Erlebnis zu bieten. "


@pytest.fixture
def model():
    return fasttext_model.load(MODEL)


def test_the_shipped_model_is_small_and_wide(model):
    assert MODEL.stat().st_size <= 10**7
    assert len(model.labels) >= 176


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (ENGLISH.upper(), "en"),
        (GERMAN * 4 + ENGLISH * 60, "en"),
        (f"</s> __label__fr {GERMAN}", "de"),
        ("今日は天気がいいので、公園まで散歩に行きました。", "ja"),
        ("12 + 34 = 46", "und"),
    ],
)
def test_identify(model, text, code):
    [(found, score)] = identify(model, [text])
    assert found == code
    assert 0 <= score <= 1


def test_accuracy_on_held_out_texts(shared_data):
    sets = split(shared_data, [])
    for examples, floor in ((sets.english_pages, 0.99), (sets.test, 0.96)):
        assert benchmark.scores(MODEL, examples)["accuracy"] >= floor
