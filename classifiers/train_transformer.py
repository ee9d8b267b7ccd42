"""Fine-tuning an encoder such as DistilRoBERTa or XLM-R."""

import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from statistics import fmean
from typing import Any

from classifiers.examples import Example
from classifiers.files import model_folder
from classifiers.transformer_model import LANGUAGES_KEY, MAX_TOKENS, device, libraries, loading
from crawlmill.atomic import drafted
from crawlmill.errors import UserError

WARMUP_SHARE = 0.1
REPORTS = 20


@dataclass(frozen=True)
class FineTuning:
    base: str
    epochs: int = 3
    learning_rate: float = 5e-5
    batch_size: int = 16
    max_tokens: int = MAX_TOKENS
    """Under 512, each epoch sees another window of each text's first 512 tokens."""
    frozen_layers: int = 0


def train_transformer(
    examples: Sequence[Example],
    out: Path,
    settings: FineTuning,
    regression: bool,
    languages: Sequence[str],
    seed: int = 0,
) -> None:
    """Writes a folder that `AutoModelForSequenceClassification` loads."""
    torch, transformers = libraries()
    torch.manual_seed(seed)
    labels = ["score"] if regression else sorted({example.label for example in examples})
    targets = [float(e.label) if regression else labels.index(e.label) for e in examples]
    folder = model_folder(settings.base)
    with loading(settings.base):
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            folder,
            id2label=dict(enumerate(labels)),
            label2id={label: number for number, label in enumerate(labels)},
            problem_type="regression" if regression else "single_label_classification",
            ignore_mismatched_sizes=True,
            dtype=torch.float32,
        )
    setattr(model.config, LANGUAGES_KEY, list(languages))
    _freeze(model, settings.frozen_layers)
    if regression:
        head = [module for module in model.modules() if isinstance(module, torch.nn.Linear)][-1]
        torch.nn.init.constant_(head.bias, fmean(targets))
    # Dropout shifts the scale of a regression's output between training and use.
    model.to(device()).train(not regression)

    texts = [example.text for example in examples]
    steps = settings.epochs * ceil(len(examples) / settings.batch_size)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trained, settings.learning_rate, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(
        optimizer, int(WARMUP_SHARE * steps), steps
    )
    is_fast_in_bfloat16 = model.device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    losses = []
    for step, (rows, inputs) in enumerate(_batches(texts, tokenizer, settings, seed), start=1):
        wanted = torch.tensor([targets[row] for row in rows], device=model.device)
        with torch.autocast(model.device.type, torch.bfloat16, enabled=is_fast_in_bfloat16):
            loss = model(**inputs.to(model.device), labels=wanted).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if step % ceil(steps / REPORTS) == 0 or step == steps:
            print(f"step {step} of {steps}: loss {fmean(losses):.4f}", file=sys.stderr)
            losses.clear()

    with drafted(out) as draft:
        model.save_pretrained(draft)
        tokenizer.save_pretrained(draft)


def _freeze(model: Any, count: int) -> None:
    if not count:
        return
    layers = getattr(getattr(model.base_model, "encoder", None), "layer", [])
    if count > len(layers):
        raise UserError(f"--frozen-layers: the model has {len(layers)} layers that can be frozen")
    for module in (model.base_model.embeddings, *layers[:count]):
        module.requires_grad_(False)


def _batches(
    texts: Sequence[str], tokenizer: Any, settings: FineTuning, seed: int
) -> Iterator[tuple[list[int], Any]]:
    rng, width = random.Random(seed), settings.max_tokens - 2

    def window(ids: list[int]) -> list[int]:
        first, *inner, last = ids
        start = rng.randint(0, max(len(inner) - width, 0))
        return [first, *inner[start : start + width], last]

    for _ in range(settings.epochs):
        order = rng.sample(range(len(texts)), len(texts))
        for start in range(0, len(order), settings.batch_size):
            rows = order[start : start + settings.batch_size]
            encoded = tokenizer(
                [texts[row] for row in rows],
                truncation=True,
                max_length=MAX_TOKENS,
                split_special_tokens=True,
            )
            windows = {"input_ids": list(map(window, encoded["input_ids"]))}
            yield rows, tokenizer.pad(windows, return_tensors="pt")
