"""Loading and querying transformers classifiers. Only this needs torch, and only when called."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from crawlmill.errors import UserError

MAX_TOKENS = 512
MAX_CHARS = 16 * MAX_TOKENS
LANGUAGES_KEY = "crawlmill_languages"
PAD_TO = 64
GPU_BATCH = 32


def require_libraries() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise UserError("a transformers model needs: pip install 'crawlmill[classifiers]'")


def libraries() -> tuple[Any, Any]:
    require_libraries()
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return torch, transformers


def device() -> str:
    torch, _ = libraries()
    return "cuda" if torch.cuda.is_available() else "cpu"


@contextmanager
def loading(name: object) -> Iterator[None]:
    from safetensors import SafetensorError

    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        raise UserError(f"cannot load {name}: {' '.join(str(error).split())[:300]}") from None


class TransformerModel:
    """Reads the configuration at once, and the weights when the first text comes."""

    def __init__(self, folder: Path) -> None:
        require_libraries()
        self.folder = folder
        with loading(folder):
            config = json.loads((folder / "config.json").read_bytes())
        if not any("SequenceClassification" in name for name in config.get("architectures") or ()):
            raise UserError(f"{folder} is no classifier; fine-tune it with `classifier train`")
        self.files = sorted(
            file
            for file in folder.iterdir()
            if file.suffix in (".json", ".safetensors", ".txt", ".model")
        )
        if not any(file.suffix == ".safetensors" for file in self.files):
            raise UserError(f"{folder} has no weights in the safetensors format")
        if not any(file.name.startswith(("tokenizer", "vocab")) for file in self.files):
            raise UserError(f"{folder} has no tokenizer")
        names = config.get("id2label") or {0: "LABEL_0", 1: "LABEL_1"}  # the default is left out
        self.labels: list[str] = [names[number] for number in sorted(names, key=int)]
        self.languages: tuple[str, ...] = tuple(config.get(LANGUAGES_KEY, ()))
        self._independent = config.get("problem_type") == "multi_label_classification"

    @cached_property
    def parts(self) -> tuple[Any, Any]:
        torch, transformers = libraries()
        with loading(self.folder):
            tokenizer = transformers.AutoTokenizer.from_pretrained(self.folder)
            model = transformers.AutoModelForSequenceClassification.from_pretrained(
                self.folder, dtype=torch.float32
            )
        return tokenizer, model.to(device()).eval()

    def outputs(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """For each text, every label's probability, or the value of a regression's one label."""
        if not texts:
            return []
        torch, _ = libraries()
        tokenizer, model = self.parts
        encoded = tokenizer(
            [text[:MAX_CHARS] for text in texts],
            truncation=True,
            max_length=min(MAX_TOKENS, tokenizer.model_max_length),
            split_special_tokens=True,
        )["input_ids"]
        results: list[dict[str, float]] = [{} for _ in texts]
        for rows, size, width in _batches(encoded, model.device.type == "cuda"):
            filled = [encoded[rows[min(i, len(rows) - 1)]] for i in range(size)]
            inputs = tokenizer.pad(
                {"input_ids": filled}, padding="max_length", max_length=width, return_tensors="pt"
            )
            with torch.inference_mode():
                values = model(**inputs.to(model.device)).logits
            if len(self.labels) > 1:
                values = values.sigmoid() if self._independent else values.softmax(-1)
            for row, value in zip(rows, values.tolist(), strict=False):
                results[row] = dict(zip(self.labels, value, strict=True))
        return results


def _batches(encoded: list[list[int]], on_gpu: bool) -> Iterator[tuple[list[int], int, int]]:
    """Rows, and the shape to pad them to.

    A text's shape follows from its own length, since another shape rounds differently, and a score
    must not depend on the texts beside it. A CPU gains nothing from batches of this much work.
    """
    size, step = (GPU_BATCH, PAD_TO) if on_gpu else (1, 1)
    by_width = defaultdict(list)
    for row, ids in enumerate(encoded):
        by_width[-(-len(ids) // step) * step].append(row)
    for width, rows in by_width.items():
        for start in range(0, len(rows), size):
            yield rows[start : start + size], size, width


@cache
def load(folder: Path) -> TransformerModel:
    """The model in `folder`, read once per process."""
    return TransformerModel(folder)
