"""Loading and querying fastText classifiers."""

import re
import struct
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

from classifiers.bag import LANGUAGE_MARK, MARK, bag_of_words
from crawlmill.errors import UserError

LABEL_PREFIX = "__label__"
MAGIC, SUPERVISED = 793712314, 3
_HEADER = struct.Struct("<i4xi24xi28x2i")  # magic, dimensions, kind of model, words, labels

# fastText reads the prefix as a label and `</s>` as the end of the text, wherever they stand.
_NOT_TEXT = re.compile(rf"https?://\S+|{LABEL_PREFIX}|</s>|\0")


def as_line(text: str) -> str:
    """The text as the single line that fastText reads, without URLs."""
    return " ".join(_NOT_TEXT.sub(" ", text).split())


def _is_cut_off(path: Path) -> bool:
    """fastText would fill a missing matrix with noise, and read a cut dictionary without end."""
    with path.open("rb") as file:
        head, size = file.read(_HEADER.size), path.stat().st_size
        magic, dim, kind, words, labels = _HEADER.unpack(head.ljust(_HEADER.size, b"\0"))
        rows = labels if kind == SUPERVISED else words
        # Last comes the output matrix, or the centroids of its quantised rows, or of their norms.
        for shape, floats in (
            (struct.pack("<2q", rows, dim), rows * dim),
            (struct.pack("<i", dim), 256 * dim),
            (struct.pack("<4i", 1, 1, 1, 1), 256),
        ):
            if magic == MAGIC and _HEADER.size < (start := size - 16 - 4 * floats) < size:
                file.seek(start)
                if file.read(len(shape)) == shape:
                    return False
    return magic == MAGIC


class FastTextModel:
    def __init__(self, path: Path) -> None:
        import fasttext

        self.files = [path]
        try:
            if _is_cut_off(path):
                raise UserError(f"{path} is cut off; copy or download it again")
            # The public `load_model` is this call and a deprecation notice on stderr.
            self._model = fasttext.FastText._FastText(model_path=str(path))
        except (OSError, ValueError, MemoryError) as error:
            raise UserError(f"{path} is not a fastText model: {error}") from error
        if self._model.f.getArgs().model != fasttext.FastText.model_name.supervised:
            raise UserError(f"{path} holds word vectors, not a classifier")
        self.labels: list[str] = [x.removeprefix(LABEL_PREFIX) for x in self._model.get_labels()]
        self._reads_bags = self._model.get_word_id(MARK) >= 0

    @cached_property
    def languages(self) -> tuple[str, ...]:
        """The languages that it was trained for; none if it does not say."""
        words = self._model.get_words() if self._reads_bags else ()
        return tuple(w.removeprefix(LANGUAGE_MARK) for w in words if w.startswith(LANGUAGE_MARK))

    def outputs(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """For each text, every label's probability. Others' models read the text as it is."""
        if not self._reads_bags:
            return self.predict(texts, k=-1) if texts else []
        lines = [bag_of_words(text) + b"\n" for text in texts]
        found = (self._model.f.predict(line, -1, 0.0, "strict") for line in lines)
        return [{x[len(LABEL_PREFIX) :]: min(p, 1.0) for p, x in pairs} for pairs in found]

    def predict(self, texts: Sequence[str], k: int = 1) -> list[dict[str, float]]:
        """For each text, the `k` likeliest labels (-1: all) and their probabilities, best first."""
        labels, scores = self._model.predict([as_line(text) for text in texts], k=k)
        return [
            # fastText adds 1e-5 to each probability.
            {x.removeprefix(LABEL_PREFIX): min(float(p), 1.0) for x, p in zip(*pair, strict=True)}
            for pair in zip(labels, scores, strict=True)
        ]


@cache
def load(path: Path) -> FastTextModel:
    """The model at `path`, read once per process."""
    return FastTextModel(path)
