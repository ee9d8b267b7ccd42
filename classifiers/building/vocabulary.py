"""The panel's pieces of words, and a vector for each that means the same in every language."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from classifiers.files import model_folder
from classifiers.panel import scan
from classifiers.panel.reading import Reading, excerpt, read

Matrix = NDArray[Any]

ENCODERS = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
)
"""They share XLM-R's pieces."""
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
"""Lends its whole words, which the others would cut up."""
PIECES = 180_000


@dataclass
class Vocabulary:
    pieces: list[str]
    vectors: Matrix

    @cached_property
    def splitter(self) -> scan.Splitter:
        return scan.Splitter(joined(self.pieces))

    def read(self, texts: list[str]) -> list[Reading]:
        return [read(self.splitter, len(self.pieces), excerpt(text)) for text in texts]

    def meanings(self, readings: list[Reading]) -> Matrix:
        weights = [reading.weight for reading in readings]
        return marked([r.pieces for r in readings], weights, len(self.pieces)) @ self.vectors


def joined(pieces: list[str]) -> str:
    return "".join(f"{piece}\t" for piece in pieces)


def marked(columns: list[Matrix], weights: list[float], width: int) -> Any:
    """A sparse matrix whose rows have their weight in their columns."""
    lengths = list(map(len, columns))
    starts = np.cumsum([0, *lengths], dtype=np.int32)
    values = np.repeat(np.array(weights, np.float32), lengths)
    rows = sparse.csr_array((values, np.concatenate(columns), starts), (len(columns), width))
    rows.sum_duplicates()
    return rows


def _tokens(name: str) -> Any:
    return json.loads((model_folder(name) / "tokenizer.json").read_bytes())["model"]["vocab"]


def _embeddings(name: str, count: int) -> Matrix:
    from safetensors import safe_open

    with safe_open(model_folder(name) / "model.safetensors", "np") as file:
        vectors = file.get_tensor("embeddings.word_embeddings.weight")[:count]
    return vectors - vectors.mean(axis=0)


def vocabulary() -> Vocabulary:
    """Pieces that differ in case or digits become one, with the weighted mean of their vectors."""
    tokens = _tokens(ENCODERS[0])
    spellings = [re.sub(r"\d", "0", token.replace("▁", " ").lower()) for token, _ in tokens]
    chances = np.array([np.exp(score) * (score < 0) for _, score in tokens]) + 1e-30
    names, numbers = np.unique(spellings, return_inverse=True)
    merged = sparse.csr_array((chances, (numbers, np.arange(len(tokens)))))
    totals = merged.sum(axis=1)
    kept = np.sort(np.argsort(-totals - (np.char.str_len(names) == 1), kind="stable")[:PIECES])
    pieces, mix = names[kept].tolist(), (sparse.diags_array(1 / totals) @ merged)[kept]

    words = {f" {word}" for word in _tokens(ENGLISH) if re.fullmatch("[a-z]{4,}", word)}
    whole, splitter = sorted(words - set(pieces)), scan.Splitter(joined(pieces))
    parts = [splitter.split(word) for word in whole]
    of_parts = marked(parts, [len(each) ** -0.5 for each in parts], len(pieces))
    mix = sparse.vstack([mix, of_parts @ mix]).tocsr().astype(np.float32)
    blocks = [mix @ _embeddings(name, len(tokens)) for name in ENCODERS]
    return Vocabulary(pieces + whole, np.hstack([block / block.std() for block in blocks]))


def aligned(words: Vocabulary, sentences: dict[str, list[str]], strength: float) -> Vocabulary:
    """Damps the directions in which translations of one text differ, such as its language."""
    texts = [
        [" ".join(each[start : start + 4]) for start in range(0, len(each), 4)]
        for each in sentences.values()
    ]
    meanings = np.stack([words.meanings(words.read(each)) for each in texts])
    differences = (meanings - meanings.mean(axis=0)).reshape(-1, meanings.shape[-1])
    spreads, directions = np.linalg.eigh(differences.T @ differences)
    damping = (1 + strength * spreads / spreads.mean()) ** -0.5
    return Vocabulary(words.pieces, words.vectors @ (directions * damping).astype(np.float32))
