"""Trains the extractor's model."""

import random
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from transforms.html.network import ROUNDS
from transforms.html.training.examples import COPIES, Example
from transforms.html.training.network import Graph, TorchNetwork, graph, join

SHARES = {
    "none": 0.5,
    "shortened": 0.1,
    "thinned": 0.2 / COPIES,
    "furnished": 0.2 / COPIES,
    "transplanted": 0.2 / COPIES,
    "crowded": 0.1,
    "followed": 0.05,
    "parted": 0.1,
    "bare": 0.2,
}
"""How much of each variation an epoch sees."""

Scale = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Settings:
    embedding: int = 16
    box_width: int = 32
    block_width: int = 48
    message_width: int = 16
    """Boxes and blocks may have any multiple of 16."""
    min_sites: int = 20
    """A word is in the vocabulary if this many sites use it."""
    epochs: int = 15
    pages_per_step: int = 8
    learning_rate: float = 6e-3
    weight_decay: float = 0.1
    dropout: float = 0.15
    word_dropout: float = 0.6
    jitter: float = 0.45
    """Each standardised number is shifted by about this much, alike on a whole page."""
    f1_weight: float = 0.7
    repeats: int = 3
    seed: int = 0


def train(examples: list[Example], settings: Settings) -> dict[str, np.ndarray]:
    """The arrays of a model file."""
    torch.set_num_threads(1)
    torch.manual_seed(settings.seed)
    rng, noise = random.Random(settings.seed), np.random.default_rng(settings.seed)
    real = [example for example in examples if example.variation == "none"]
    vocabulary = _vocabulary(real, settings.min_sites)
    scales = {
        "block": _scale([example.seen.blocks for example in real]),
        "box": _scale([example.seen.boxes for example in real]),
    }
    pools: dict[str, list[tuple[Graph, Example]]] = {variation: [] for variation in SHARES}
    for example in examples:
        pair = _standardised(graph(example.seen, vocabulary), scales), example
        pools[example.variation] += [pair] * (settings.repeats if example.is_scarce else 1)
    order = []
    for _ in range(settings.epochs):
        epoch = []
        for variation, pool in pools.items():
            epoch += rng.sample(pool, int(SHARES[variation] * len(pool)))
        order += rng.sample(epoch, len(epoch))
    steps = len(order) // settings.pages_per_step

    weights = _initial_weights(order[0][0], len(vocabulary), settings)
    fading = torch.linspace(0, 1, settings.box_width) ** 0.5
    network = TorchNetwork(weights | {"fading": fading}, settings.dropout)
    optimizer = torch.optim.AdamW(weights.values(), weight_decay=settings.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, settings.learning_rate, total_steps=steps, pct_start=0.1, cycle_momentum=False
    )
    for step in range(steps):
        batch = order[step * settings.pages_per_step : (step + 1) * settings.pages_per_step]
        pages = [_disturbed(page, settings, noise) for page, _ in batch]
        loss = _loss(network.logits(join(pages)), [example for _, example in batch], settings)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimizer.step()
        schedule.step()
    arrays = {name: weight.detach().numpy().copy() for name, weight in network.weights.items()}
    for name, (mean, spread) in scales.items():
        first_rows = arrays[f"{name}.weight"][: len(mean)]
        first_rows /= spread[:, None]
        arrays[f"{name}.bias"] -= mean @ first_rows
    return arrays | {"vocabulary": vocabulary}


def _scale(matrices: list[memoryview]) -> Scale:
    rows = np.concatenate(matrices, dtype=float)
    return rows.mean(0), 1.5 * rows.std(0) + 0.05


def _standardised(page: Graph, scales: dict[str, Scale]) -> Graph:
    """Training sees centred numbers. The first layers take over the centring afterwards."""
    blocks, boxes = (
        ((numbers - scales[name][0]) / scales[name][1]).astype(np.float32)
        for name, numbers in (("block", page.blocks), ("box", page.boxes))
    )
    return page._replace(blocks=blocks, boxes=boxes)


def _vocabulary(examples: list[Example], min_sites: int) -> np.ndarray:
    by_site = defaultdict(list)
    for example in examples:
        by_site[example.site].append(example.seen.words)
    used = [np.unique(np.concatenate(words)) for words in by_site.values()]
    words, sites = np.unique(np.concatenate(used), return_counts=True)
    return words[sites >= min_sites]


def _initial_weights(page: Graph, vocabulary: int, settings: Settings) -> dict[str, Tensor]:
    words, box, block = settings.embedding, settings.box_width, settings.block_width
    message = settings.message_width
    layers = {
        "box": (page.boxes.shape[1] + words, box),
        "block": (page.blocks.shape[1] + 2 * words + box, block),
    }
    for step in range(ROUNDS):
        layers[f"tell{step}"] = block, message
        layers[f"box{step}"] = box + 3 * message, box
        layers[f"page{step}"] = box, message
        layers[f"block{step}"] = block + 7 * message + box, block
    weights = {
        "embedding": torch.randn(vocabulary, words) * 0.02,
        "out.weight": torch.randn(block) * 0.1,
        "out.bias": torch.zeros(1),
    }
    for name, (inputs, outputs) in layers.items():
        weights[f"{name}.weight"] = torch.randn(inputs, outputs) * 0.5 / inputs**0.5
        weights[f"{name}.bias"] = torch.zeros(outputs)
    return {name: weight.requires_grad_() for name, weight in weights.items()}


def _disturbed(page: Graph, settings: Settings, noise: np.random.Generator) -> Graph:
    """Some pages lose nearly all their words, as a page in another language or style would."""
    share = 0.9 if noise.random() < 0.15 else settings.word_dropout
    # A word goes from the whole page, or its other uses would give it away.
    dropped = noise.random(page.words.max() + 1) < share
    dropped[0] = False
    words = page.words[~dropped[page.words]]
    blocks, boxes = (
        numbers + settings.jitter * noise.standard_normal(numbers.shape[1], np.float32)
        for numbers in (page.blocks, page.boxes)
    )
    return page._replace(
        blocks=blocks, boxes=boxes, words=words, offsets=np.flatnonzero(words == 0)
    )


def _loss(logits: Tensor, batch: list[Example], settings: Settings) -> Tensor:
    """Cross-entropy in which every page counts the same, and a smooth form of the word F1."""
    page = torch.from_numpy(np.repeat(np.arange(len(batch)), [len(e.words) for e in batch]))
    words = torch.from_numpy(np.concatenate([e.words for e in batch])).float()
    wanted = torch.from_numpy(np.concatenate([e.wanted for e in batch])).float()

    def per_page(values: Tensor) -> Tensor:
        return torch.zeros(len(batch)).index_add(0, page, values)

    weight = words**0.6
    entropy = functional.binary_cross_entropy_with_logits(
        logits, wanted / words.clamp(min=1), weight, reduction="none"
    )
    kept = logits.sigmoid()
    f1 = 2 * per_page(kept * wanted) / (per_page(kept * words + wanted) + 1e-6)
    return (per_page(entropy) / (per_page(weight) + 1e-6) - settings.f1_weight * f1).mean()
