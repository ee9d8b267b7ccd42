import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from benchmarks import language as benchmark
from classifiers import fasttext_model
from classifiers.building.language import split
from classifiers.language_id import FILE, identify, load

ENGLISH = "The committee will publish its report on the state of the roads early next week. "
GERMAN = "Diese Seite verwendet Cookies, um Ihnen das bestmögliche Erlebnis zu bieten. "


@pytest.fixture
def model():
    return load(FILE)


def test_the_shipped_model_is_small_and_wide(model):
    assert FILE.stat().st_size <= 10**7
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


@given(st.lists(st.text() | st.sampled_from([*ENGLISH.split(), *GERMAN.split()])).map(" ".join))
@example("</s> __label__fr 今日は <a> " + "x " * 500)
def test_the_shipped_model_answers_as_fasttext_does(text):
    lines = [fasttext_model.as_line(text)]
    [ours], [theirs] = load(FILE).predict(lines), fasttext_model.load(FILE).predict(lines)
    assert ours == pytest.approx(theirs, abs=1e-6)


def test_accuracy_on_held_out_texts(shared_data):
    sets = split(shared_data, [])
    for examples, floor in ((sets.english_pages, 0.99), (sets.test, 0.96)):
        assert benchmark.scores(FILE, examples)["accuracy"] >= floor
