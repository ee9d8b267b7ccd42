"""Turning any classifier's outputs into one score or one label for each text."""

from collections.abc import Sequence
from math import fsum, isfinite
from pathlib import Path
from typing import Protocol

from classifiers import fasttext_model, transformer_model
from classifiers.files import model_file, model_folder
from crawlmill.errors import UserError


class Model(Protocol):
    @property
    def files(self) -> list[Path]: ...

    @property
    def labels(self) -> list[str]: ...

    @property
    def languages(self) -> tuple[str, ...]: ...

    def outputs(self, texts: Sequence[str]) -> list[dict[str, float]]: ...


def load_model(name: str) -> Model:
    """A fastText file or a transformers folder, whichever the name stands for."""
    try:
        folder = model_folder(name)
    except UserError:
        if Path(name).expanduser().is_dir():
            raise
        return fasttext_model.load(model_file(name))
    return transformer_model.load(folder)


def as_number(label: str) -> float | None:
    try:
        return float(label) if isfinite(float(label)) else None
    except ValueError:
        return None


def label_values(model: Model, label: str | None) -> dict[str, float]:
    """What each output adds to the score.

    The score is the probability of `label` if one is named. If not, it is a regression's value,
    or the expected value of labels that are numbers.
    """
    if label is not None:
        label = label.removeprefix(fasttext_model.LABEL_PREFIX)
        if label in model.labels:
            return {label: 1.0}
    elif len(model.labels) == 1:
        return {model.labels[0]: 1.0}
    elif None not in map(as_number, model.labels):
        return {name: float(name) for name in model.labels}
    raise UserError(f"name the label of good text: the model has {', '.join(model.labels[:20])}")


def scores(model: Model, texts: Sequence[str], label: str | None = None) -> list[float]:
    values = label_values(model, label)
    return [
        fsum(value * output.get(name, 0.0) for name, value in values.items())
        for output in model.outputs(texts)
    ]


def best_labels(model: Model, texts: Sequence[str]) -> list[tuple[str, float]]:
    return [
        max(output.items(), key=lambda item: item[1], default=("", 0.0))
        for output in model.outputs(texts)
    ]
