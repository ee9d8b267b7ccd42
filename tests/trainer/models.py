"""Models in one process, and their counterparts in transformers."""

import numpy as np
import torch

from trainer.checkpoint import Checkpoint, load_into, weights
from trainer.config.model import ModelConfig
from trainer.config.schema import RuntimeConfig
from trainer.data.packing import Piece
from trainer.model.attention import PerDocument
from trainer.parallel.cluster import Cluster
from trainer.parallel.engine import Engine
from trainer.parallel.layout import Layout

CONFIG = ModelConfig(
    layers=2, dim=64, ffn_dim=96, heads=4, kv_heads=2, vocab_size=128, init_std=0.1
)


def new_engine(config=CONFIG, device="cpu", dtype=torch.float32, **runtime):
    cluster = Cluster(torch.device(device), dtype)
    engine = Engine(config, RuntimeConfig(**runtime), Layout(), cluster)
    engine.model.initialise(seed=0)
    return engine


def saved_engine(folder):
    engine = new_engine(Checkpoint.read(folder).model)
    load_into(weights(engine.model), folder / "model")
    return engine


def random_pieces(lengths, seed=0):
    draw = np.random.default_rng(seed)
    return [Piece.of(draw.integers(CONFIG.vocab_size, size=length + 1)) for length in lengths]


def logits(model, batch):
    attend = PerDocument(batch.lengths)
    tokens, positions = torch.from_numpy(batch.inputs), torch.from_numpy(batch.positions)
    return model.hidden(tokens, positions, [attend] * len(model.layers)) @ model.output_weight.T
