"""Training fastText classifiers."""

import random
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from classifiers.examples import Example
from classifiers.fasttext_model import LABEL_PREFIX, as_line
from crawlmill.errors import UserError


@dataclass(frozen=True)
class Hyperparameters:
    dim: int
    epochs: int
    learning_rate: float
    char_ngrams: tuple[int, int]
    word_ngrams: int
    min_count: int
    buckets: int
    kept_rows: int
    """Words and n-grams that survive quantisation, which sets the size of the file."""


def train_fasttext(
    examples: Sequence[Example], out: Path, settings: Hyperparameters, seed: int = 0
) -> None:
    """Writes a quantised model. It uses one thread, so that a seed gives the same model again."""
    import fasttext

    if len({example.label for example in examples}) < 2:
        raise UserError("training needs examples of at least two labels")
    lines = [f"{LABEL_PREFIX}{'_'.join(e.label.split())} {as_line(e.text)}\n" for e in examples]
    random.Random(seed).shuffle(lines)  # fastText reads the file in order
    with tempfile.TemporaryDirectory() as scratch:
        data, trained = Path(scratch, "train.txt"), Path(scratch, "model.ftz")
        data.write_text("".join(lines), encoding="utf-8")
        model = fasttext.train_supervised(
            str(data),
            dim=settings.dim,
            epoch=settings.epochs,
            lr=settings.learning_rate,
            minn=settings.char_ngrams[0],
            maxn=settings.char_ngrams[1],
            wordNgrams=settings.word_ngrams,
            minCount=settings.min_count,
            bucket=settings.buckets,
            thread=1,
            seed=seed,
            verbose=0,
        )
        model.quantize(cutoff=settings.kept_rows, qnorm=True, dsub=4)
        model.save_model(str(trained))
        out.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(trained, out)
