"""A finished run's scores, item by item, so that runs can be compared on the same items."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from trainer.checkpoint import Checkpoint, load_into, weights
from trainer.config.schema import RuntimeConfig
from trainer.data.packing import windows
from trainer.evaluation.choices import Question, choice_losses, choice_results
from trainer.evaluation.scoring import score
from trainer.experiments.target import Target
from trainer.files import remembered
from trainer.parallel.cluster import for_training, join
from trainer.parallel.engine import Engine
from trainer.parallel.layout import Layout
from trainer.run import Run
from trainer.tokenizer.codec import load_tokenizer

BITS_PER_BYTE = "bits_per_byte"


class Items(NamedTuple):
    """A measure is the sum of the values over the sum of the weights."""

    values: np.ndarray
    weights: np.ndarray

    @property
    def mean(self) -> float:
        return float(self.values.sum() / self.weights.sum())


@dataclass(frozen=True)
class Exam:
    target: Target | None
    choices: Mapping[str, Sequence[Question]]

    def scores(self, run: Run) -> dict[str, Items]:
        """Bits per byte, and `accuracy/NAME` and `answer_nll/NAME` for each set of questions."""
        if not (self.target or self.choices):
            return {}
        asked = {name: [q.model_dump() for q in each] for name, each in self.choices.items()}
        key = json.dumps([self.target and self.target.key, asked])
        found = remembered(run.path / "scores.json", key, partial(self._measure, run))
        sizes = {BITS_PER_BYTE: self.target.sizes} if self.target else {}
        return {
            name: Items(np.array(values), sizes.get(name, np.ones(len(values))))
            for name, values in found.items()
        }

    def _measure(self, run: Run) -> dict[str, list[float]]:
        checkpoint, tokenizer = Checkpoint.read(run.final), load_tokenizer(str(run.tokenizer))
        length, runtime, found = (
            checkpoint.context_length,
            for_training(run.config(), run.has_old_defaults),
            {},
        )
        runtime = RuntimeConfig(compile=False, precision=runtime.precision)
        with join(runtime) as cluster:
            engine = Engine(checkpoint.model, runtime, Layout(), cluster)
            load_into(weights(engine.model), run.final / "model")
            scorer = partial(score, engine)
            if self.target:
                pieces = [list(windows(document, length)) for document in self.target.documents]
                nll = scorer([piece for own in pieces for piece in own]).nll
                starts = np.cumsum([0, *map(len, pieces[:-1])])
                found[BITS_PER_BYTE] = (np.add.reduceat(nll, starts) / math.log(2)).tolist()
            for name, questions in self.choices.items():
                losses = choice_losses(scorer, tokenizer, questions, length)
                _, is_right, answer_nll = choice_results(questions, losses).T.tolist()
                found |= {f"accuracy/{name}": is_right, f"answer_nll/{name}": answer_nll}
        return found
