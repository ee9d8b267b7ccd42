import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit

from benchmarks.judging import head_figures
from classifiers.building.coverage import by_verdicts
from classifiers.building.examples import Example, labelled, written
from classifiers.building.labels import GOOD, SAFE, SOUND, VERDICT_SCORE, with_verdict
from classifiers.building.linear import Features, fit
from classifiers.building.names import COLUMNS, HEADS
from classifiers.building.network import answer, fit_network
from classifiers.building.sources import TEST_ONE_IN, held_out, written_pages
from classifiers.files import SHIPPED
from classifiers.panel import model
from classifiers.panel.reading import excerpt


@given(st.text(st.characters()))
def test_any_text_gets_every_label(text):
    opinion = model.shipped().opinion(text)
    assert {head: list(values) for head, values in opinion.items()} == HEADS
    assert 0 <= opinion["quality"]["score"] <= 5
    assert sum(opinion["topic"].values()) == pytest.approx(1, abs=0.01)


def test_a_long_text_costs_no_more_and_is_read_beyond_its_start():
    seen = excerpt("a" * 2400 + "b" * 10**6)
    assert (len(seen.text), seen.text.count("b")) == (3402, 1000)


def test_the_shipped_models_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 25e6


@pytest.mark.parametrize("logistic", [False, True])
def test_the_regressions_reach_their_optimum(logistic):
    rng = np.random.default_rng(0)
    own = sparse.random_array((200, 30), density=0.1, rng=rng, dtype=np.float32).tocsr()
    features = Features(own, rng.normal(size=(200, 3)).astype(np.float32) / 3)
    targets = (rng.random((200, 2)) < 0.3).astype(np.float32)
    mass = rng.random((200, 2), np.float32)
    weights = fit(features, targets, mass, 0.5, logistic)
    guesses = expit(features.times(weights)) if logistic else features.times(weights)
    assert features.transposed_times(mass * (targets - guesses)) == pytest.approx(
        0.5 * weights, abs=1e-3
    )


def test_a_network_takes_its_inputs_as_they_are():
    inputs = np.random.default_rng(0).normal(50, 10, (300, 2))
    truth = np.abs(inputs[:, :1] - 50) / 10
    layers = fit_network(inputs, truth, np.ones(300), "score", np.full(2, 1e-5))
    assert np.abs(answer(inputs, *layers) - truth).mean() < 0.1


def test_no_test_site_is_trained_on(shared_data):
    examples = zip(range(3000), labelled(shared_data, random.Random(0)), strict=False)
    assert not any(held_out(example.origin, TEST_ONE_IN) for _, example in examples)


def test_no_written_test_page_is_trained_on():
    kept_out = [text for *_, texts in written_pages(held_out=True) for text in texts]
    trained = "\n".join(example.text for example in written(random.Random(0)))
    assert len(kept_out) > 200
    assert [text for text in kept_out if text in trained] == []


@pytest.mark.parametrize(
    ("own", "faults", "expected"),
    [
        ({}, [], GOOD),
        ({}, None, {}),
        ({}, ["no_content"], SAFE | {"junk": 1, "no_content": 1}),
        (SOUND, ["no_content"], GOOD),
        (SOUND, ["gambling"], {"adult": 0, "gambling": 1}),
        ({"junk": 1}, [], SAFE | {"junk": 1}),
    ],
)
def test_a_verdict_yields_to_people_unless_it_finds_something_unsafe(own, faults, expected):
    labels = with_verdict(own, {"faults": faults, "score": 1.5, "topic": None})
    assert labels == expected | {VERDICT_SCORE: 1.5}


def test_a_language_counts_as_handled_if_it_is_ranked_and_its_sound_texts_stay():
    scores = np.random.default_rng(0).random(60)
    cases = {"fair": (scores, -1), "blind": (scores[::-1], -1), "harsh": (scores, 1)}
    examples = [
        Example("", "", "labels/language", language, {VERDICT_SCORE: score, "junk": 0})
        for language in cases
        for score in scores
    ]
    answers = np.zeros((len(examples), len(COLUMNS)))
    answers[:, COLUMNS.index("score")] = np.concatenate([each for each, _ in cases.values()])
    answers[:, COLUMNS.index("junk")] = np.repeat([junk for _, junk in cases.values()], 60)
    assert by_verdicts(examples, answers) == {"fair"}
    assert by_verdicts(examples[:40], answers[:40]) == set()


def test_the_heads_on_held_out_texts(shared_data):
    figures = head_figures(shared_data, model.shipped())
    floors = {"edu-quality": 0.81, "edu-english": 0.67, "edu-multilingual": 0.7}
    floors |= {"topic": 0.8, "format": 0.65, "flagged: machine-made": 0.72}
    floors |= {"flagged: labels/language, junk": 0.42, "flagged: labels/topic-format, adult": 0.85}
    assert {name: figures[name] for name in floors if figures[name][0] < floors[name]} == {}
    assert figures["flagged: labels/language, sound"][0] < 0.04
