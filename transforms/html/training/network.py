"""The extractor's network in torch, for training. `transforms/html/network.pyx` runs it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from transforms.html.features import Features
from transforms.html.network import NEARBY, ROUNDS


class Graph(NamedTuple):
    """One page, or several end to end. Fields are as in `Features`, with words as numbers."""

    blocks: Any
    boxes: Any
    size: Any
    box: Any
    parent: Any
    start: Any
    end: Any
    box_label: Any
    block_label: Any
    opening: Any
    peers: Any
    heading: Any
    words: Any
    offsets: Any
    """Where each bag begins in `words`."""
    root: Any
    """Each block's outermost box, which is its page."""


def graph(seen: Features, vocabulary: np.ndarray) -> Graph:
    """`vocabulary` is sorted. Words that it lacks are left out."""
    *same, words = (np.asarray(memoryview(getattr(seen, name))) for name in Graph._fields[:-2])
    numbers = np.searchsorted(vocabulary[:-1], words)
    known = numbers[vocabulary[numbers] == words]
    return Graph._make([*same, known, np.flatnonzero(known == 0), np.zeros_like(seen.box)])


def join(pages: list[Graph]) -> Graph:
    points_into = {
        **dict.fromkeys(("box", "parent", "root"), "boxes"),
        **dict.fromkeys(("start", "end", "peers", "heading"), "blocks"),
        **dict.fromkeys(("box_label", "block_label", "opening"), "offsets"),
        "offsets": "words",
    }
    joined = []
    for name in Graph._fields:
        arrays = [getattr(page, name) for page in pages]
        if name in points_into:
            shifts = np.cumsum([0] + [len(getattr(page, points_into[name])) for page in pages])
            arrays = [array + shift for array, shift in zip(arrays, shifts, strict=False)]
        dtype = np.float32 if arrays[0].dtype.kind == "f" else np.int64
        joined.append(torch.from_numpy(np.concatenate(arrays, dtype=dtype)))
    return Graph(*joined)


class TorchNetwork:
    def __init__(self, weights: Mapping[str, Tensor], dropout: float = 0) -> None:
        self.weights, self.dropout = weights, dropout

    def logits(self, graph: Graph) -> Tensor:
        bags = functional.embedding_bag(
            graph.words, self.weights["embedding"], graph.offsets, mode="sum"
        )
        bag_ends = torch.cat([graph.offsets[1:], graph.offsets[:1] + len(graph.words)])
        bags = bags * (bag_ends - graph.offsets)[:, None] ** -0.4
        boxes = self._layer("box", graph.boxes, _rows(bags, graph.box_label))
        own = graph.blocks, _rows(bags, graph.block_label), _rows(bags, graph.opening)
        blocks = self._layer("block", *own, self._inherit(boxes, graph))

        count = len(graph.box)
        index = torch.arange(count)
        first, last = graph.start[graph.root], graph.end[graph.root]
        before, after = torch.maximum(index - 1, first), torch.minimum(index + 1, last - 1)
        # The ranges to average over: every box, and the blocks before and after every block.
        starts = torch.cat([graph.start, torch.maximum(index - NEARBY, first), index + 1])
        ends = torch.cat([graph.end, index, torch.minimum(index + NEARBY + 1, last)])
        weight = graph.size[:, None] ** 0.5
        total_weight = _sums(weight, starts, ends) + 1
        peers_weight = torch.ones_like(weight).index_add(0, graph.peers, weight)
        for step in range(ROUNDS):
            told = self._layer(f"tell{step}", blocks)
            means = _sums(told * weight, starts, ends) / total_weight
            inside, earlier, later = means[: -2 * count], means[-2 * count : -count], means[-count:]
            around = _rows(inside, graph.parent), _rows(told, graph.start)
            boxes = self._layer(f"box{step}", boxes, inside, *around)
            peers = torch.zeros_like(told).index_add(0, graph.peers, told * weight) / peers_weight
            heard = (
                _rows(told, before),
                _rows(told, after),
                earlier,
                later,
                _rows(self._layer(f"page{step}", boxes), graph.root),
                _rows(peers, graph.peers),
                _rows(told, graph.heading),
            )
            blocks = blocks + self._layer(
                f"block{step}", blocks, *heard, self._inherit(boxes, graph)
            )
        return (blocks * self.weights["out.weight"]).sum(1) + self.weights["out.bias"]

    def _inherit(self, boxes: Tensor, graph: Graph) -> Tensor:
        parent, fading = graph.parent, self.weights["fading"]
        boxes = boxes * (parent != torch.arange(len(parent)))[:, None]
        for _ in range(4):  # each round doubles the reach
            boxes = boxes + fading * _rows(boxes, parent)
            parent, fading = parent[parent], fading * fading
        return _rows(boxes, graph.box)

    def _layer(self, name: str, *inputs: Tensor) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        # One mask for all rows: noise that differs from block to block would average out.
        mask = functional.dropout(torch.ones(len(weight), 1), self.dropout)
        return torch.addmm(bias, torch.cat(inputs, 1), weight * mask).relu()


def _sums(values: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    totals = torch.cat([values[:1] * 0, values]).cumsum(0)
    return _rows(totals, ends) - _rows(totals, starts)


def _rows(matrix: Tensor, index: Tensor) -> Tensor:
    return matrix.index_select(0, index)
