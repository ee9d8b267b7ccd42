"""Builds the panel, from the data to its file."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from classifiers.building import lines
from classifiers.building.coverage import by_translations, by_verdicts
from classifiers.building.examples import Example, training_examples, translations
from classifiers.building.hosts import host_model
from classifiers.building.line_examples import training_pages
from classifiers.building.names import COLUMNS, HEADS
from classifiers.building.network import Kind, answer, fit_network
from classifiers.building.table import Lessons, Settings, balanced, common_pairs, labels_of, rows_of
from classifiers.building.teacher import taught
from classifiers.building.vocabulary import Matrix, aligned, joined, vocabulary
from classifiers.panel.lines import LineModel
from classifiers.panel.model import CHOICES
from classifiers.panel.reading import LAYOUT, SHAPE
from crawlmill.atomic import new_file
from crawlmill.terminal import say

ALIGNMENT = 3.0
TRAINING_SENTENCES = 96
"""Of the 176 translated ones. The rest show which languages the panel handles."""
STEPS = {
    "quality": Settings(penalty=1.2, meaning=0.8, pairs=1),
    "topic": Settings(penalty=0.6, meaning=0.9, pairs=0.7),
    "format": Settings(penalty=1, meaning=0.8, pairs=0.9),
    "junk fault safety domain": Settings(penalty=0.2, meaning=0.8, pairs=0.8, logistic=True),
}
VERDICT_MASS = 0.3
"""Of a verdict's topic, beside WebOrganizer's, which define the topics."""
LENT_MASS = 0.1
"""Lent scores teach words well, but a page's shape is better learned from known ones."""
PENALTIES = {"score": 0.01, "choice": 0.03, "chance": 0.0015}
OWN_PENALTY = 1e-4
"""On a network's weights: a head's own sums cost little, so it strays from them only for cause."""
FALSE_ALARMS = {"junk": 0.04, "adult": 0.0065, "gambling": 0.001}
"""The share of good texts, by weights that never saw them, that get a chance over one half."""
ORGANIZED = "labels/topic-format"
_CALIBRATION = ("labels/registers", "labels/inspected", ORGANIZED, "pages/")
_INPUTS = [*COLUMNS, *SHAPE, *LAYOUT]
_WITH_LAYOUT = ("quality", "junk", "fault")
"""The other networks read none, since most of their texts have lost it."""


class Network(NamedTuple):
    hidden: Matrix
    output: Matrix


def build(data: Path, manuals: list[Path], folder: Path, without: Collection[str] = ()) -> None:
    """Builds the model of lines too, which shares the panel's pieces and cuts some examples."""
    sentences = translations(data)
    known = {name: each[:TRAINING_SENTENCES] for name, each in sentences.items()}
    words = aligned(vocabulary(), known, ALIGNMENT)
    say("learning which lines are boilerplate")
    lines.build(training_pages(data, manuals), words, folder / "lines.npz")
    examples = training_examples(
        data, manuals, known, LineModel(folder / "lines.npz", words.splitter)
    )
    examples = [e for e in examples if e.language not in without]
    say(f"reading {len(examples):,} examples")
    readings, truth = words.read([e.text for e in examples]), labels_of(examples)
    pairs = common_pairs(readings)
    rows = rows_of(readings, len(words.pieces), pairs)
    lessons = Lessons(examples, rows, words.meanings(readings), len(words.pieces))
    score = COLUMNS.index("score")
    masses = {"topic": np.where([e.source == ORGANIZED for e in examples], 1, VERDICT_MASS)}
    truth[:, score], masses["quality"] = taught(lessons, truth[:, score], STEPS["quality"])
    parts = []
    for heads, settings in STEPS.items():
        say(f"weighing words for {heads}")
        parts.append(lessons.learn(truth[:, _columns(*heads.split())], settings, masses.get(heads)))
    table, shared, sums = map(np.hstack, zip(*parts, strict=True))
    table[: len(words.pieces)] += words.vectors @ shared
    inputs = np.hstack([sums, [reading.page for reading in readings]])
    say("training the networks")
    masses["quality"][masses["quality"] < 1] *= LENT_MASS
    network = _merged(list(networks(examples, inputs, truth, masses)), inputs.shape[1])
    _calibrate(network, examples, inputs, truth)

    weights = np.ascontiguousarray(table[:, _columns("quality", "topic")])
    shown = {
        name: rows_of(words.read(each[TRAINING_SENTENCES:]), len(words.pieces), pairs) @ weights
        for name, each in sentences.items()
    }
    handled = by_translations(shown) | by_verdicts(examples, answer(inputs, *network))
    about = {"labels": HEADS, "languages": sorted(handled)}
    steps = np.abs(table).max(axis=0).astype(np.float64) / 127
    with new_file(folder / "panel.npz") as file:
        np.savez(
            file,
            allow_pickle=False,
            about=np.frombuffer(json.dumps(about).encode(), np.uint8),
            pieces=np.frombuffer(joined(words.pieces).encode(), np.uint8),
            pairs=pairs,
            table=np.ascontiguousarray(np.rint(table / steps), np.int8),
            steps=steps,
            **network._asdict(),
            **host_model(data),
        )


def _columns(*heads: str) -> list[int]:
    owners = [head for head, labels in HEADS.items() for _ in labels]
    return [column for column, head in enumerate(owners) if head in heads]


def networks(
    examples: list[Example], inputs: Matrix, truth: Matrix, masses: dict[str, Matrix]
) -> Iterator[Network]:
    """One for each head, or for each of a head's labels where they do not exclude each other."""
    groups: list[tuple[str, Kind, list[int]]] = [("quality", "score", _columns("quality"))]
    for head in list(HEADS)[1:]:
        if head in CHOICES:
            groups.append((head, "choice", _columns(head)))
        else:
            groups += [(head, "chance", [column]) for column in _columns(head)]
    for head, kind, columns in groups:
        mass, wanted = masses.get(head, np.ones(len(truth))), truth[:, columns]
        known = ~np.isnan(wanted[:, 0])
        if kind == "chance":
            mass = balanced(examples, wanted[:, 0])
        elif kind == "choice":  # a text with no fault says nothing of which is the likeliest
            known = (wanted := np.nan_to_num(wanted)).sum(axis=1) > 0
        is_read = np.isin(_INPUTS, LAYOUT, invert=True) | (head in _WITH_LAYOUT)
        penalty = np.full(len(_INPUTS), PENALTIES[kind])
        penalty[columns] = OWN_PENALTY
        layers = fit_network(
            inputs[known][:, is_read], wanted[known], mass[known], kind, penalty[is_read]
        )
        unread = is_read.cumsum()[~is_read]
        yield Network(*(np.insert(layer, unread, 0, axis=0) for layer in layers))


def _merged(parts: list[Network], width: int) -> Network:
    from scipy.linalg import block_diag

    outputs = [part.output for part in parts]
    direct, biases = (np.hstack([o[rows] for o in outputs]) for rows in (slice(width), [-1]))
    output = np.vstack([direct, block_diag(*(o[width:-1] for o in outputs)), biases])
    hidden = np.hstack([part.hidden for part in parts])
    return Network(np.ascontiguousarray(hidden), np.ascontiguousarray(output))


def _calibrate(network: Network, examples: list[Example], inputs: Matrix, truth: Matrix) -> None:
    is_real = np.array([example.source.startswith(_CALIBRATION) for example in examples])
    answers = answer(inputs, *network)
    for label, share in FALSE_ALARMS.items():
        column = COLUMNS.index(label)
        good = answers[is_real & (truth[:, column] == 0), column]
        network.output[-1, column] -= np.quantile(good, 1 - share)
