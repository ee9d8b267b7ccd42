"""Under every layout, eager or compiled, each gradient and each update is that of one process.

The layouts of a number of ranks share one launch. Compiling takes minutes on many ranks, so it is
left to two, and stops short of generating kernels. `COMPILE_ALL=inductor` does all of it.
"""

import os
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from torch.distributed.tensor import DTensor

from tests.trainer.models import CONFIG, random_pieces
from trainer.config.schema import OptimizerConfig, RuntimeConfig
from trainer.data.packing import pack
from trainer.evaluation.scoring import score
from trainer.optimizer import Optimizer
from trainer.parallel.cluster import Cluster, join
from trainer.parallel.engine import Engine
from trainer.parallel.launch import launch
from trainer.parallel.layout import Layout
from trainer.parallel.parts import layer_ranges

TIED = {"tie_embeddings": True}
LENGTHS = [[20, 12], [5, 9, 11], [32], [3], [16, 16], [7, 25], [1, 30], []]
LOSSES = {
    "summed": lambda output, _: output.summed_loss(z_loss=0.01),
    "by token": lambda output, _: (output.token_losses() * torch.arange(32)).sum().div(99).sin(),
    "rewards": lambda output, _: (output.rewards() * torch.arange(32)).sum().div(99).sin(),
}
BACKEND = os.environ.get("COMPILE_ALL")

# A layout, changes to the model, and a loss.
CASES = {
    2: [
        (Layout(shards=2), {}, "summed"),
        (Layout(replicas=2), {}, "summed"),
        (Layout(tensor=2), {"qk_norm": True}, "summed"),
        (Layout(context=2), {}, "summed"),
        (Layout(pipeline=2), TIED, "summed"),
        (Layout(pipeline=2, interleave=2), TIED, "by token"),
    ],
    4: [
        (Layout(pipeline=2, shards=2), TIED, "summed"),
        (Layout(pipeline=2, replicas=2), {}, "summed"),
        (Layout(pipeline=2, tensor=2), TIED, "summed"),
        (Layout(pipeline=2, context=2), {}, "summed"),
        (Layout(pipeline=4), TIED, "summed"),
        (Layout(tensor=2, context=2), {"kv_heads": 1, "qk_norm": True}, "by token"),
        (Layout(tensor=2, context=2), {"head": "score", **TIED}, "rewards"),
    ],
    8: [(Layout(pipeline=2, tensor=2, context=2), TIED, "summed")],
}


def one_step(cluster, layout, changes, loss, compiled):
    """The loss, the scores, and this rank's parameters' whole gradients and values after Muon."""
    runtime = RuntimeConfig(compile=compiled, micro_batch_tokens=32)
    engine = Engine(CONFIG.model_copy(update=changes), runtime, layout, cluster)
    engine.model.initialise(seed=0)
    settings = OptimizerConfig(name="muon", lr=1e-2, eps=1e-3, clip_norm=0.1)
    optimizer = Optimizer(engine.model, settings, engine.pipeline)
    batches = [pack(random_pieces(lengths, seed), 32) for seed, lengths in enumerate(LENGTHS)]

    def whole(prefix, pick):
        tensors = {f"{prefix} {name}": pick(p) for name, p in engine.model.named_parameters()}
        return {
            k: (t.full_tensor() if isinstance(t, DTensor) else t).clone()
            for k, t in tensors.items()
        }

    part = engine.backward(batches[engine.slot.rank :: engine.slot.ranks], loss=LOSSES[loss])
    found = {"loss": cluster.sum(part), **whole("gradient of", lambda p: p.grad)}
    found["norm"] = optimizer.clip_gradients()
    optimizer.step(settings.lr)
    found |= whole("new", lambda p: p.detach())
    if loss != "rewards":
        found["scores"] = torch.from_numpy(score(engine, random_pieces([9, 30, 4])).nll)
    return {name: value.numpy() for name, value in found.items()}


def differences(ranks, rendezvous):
    torch.compiler.set_stance(force_backend=BACKEND or "aot_eager")
    wrong = []
    with join(RuntimeConfig(device="cpu", precision="float32"), rendezvous) as cluster:
        alone = Cluster(cluster.device, cluster.dtype)
        for layout, changes, loss in CASES[ranks]:
            expected = cluster.on_first(partial(one_step, alone, Layout(), changes, loss, False))
            for compiled in (False, True) if ranks == 2 or BACKEND else (False,):
                own = one_step(cluster, layout, changes, loss, compiled)
                found = cluster.spread(lambda _, own=own: own, range(ranks))
                assert set().union(*found) == expected.keys()
                wrong += [
                    f"{layout}, compiled {compiled}: {name}"
                    for each in found
                    for name, value in each.items()
                    if np.abs(value - expected[name]).max() > 1e-4 * np.abs(expected[name]).max()
                ]
    return wrong[:20]


@pytest.mark.parametrize("ranks", CASES)
def test_every_layout_takes_the_step_of_one_process(ranks):
    assert launch(partial(differences, ranks), ranks) == []


def test_the_first_and_last_stages_hold_a_layer_less():
    assert [len(part) for part in layer_ranges(126, 16)] == [7, *[8] * 14, 7]
    for layers in range(1, 20):
        for parts in range(1, layers + 3):
            assert [n for part in layer_ranges(layers, parts) for n in part] == [*range(layers)]


def test_long_sequences_turn_shards_into_context_ranks():
    layout = Layout(shards=128, tensor=8, pipeline=16, context_tokens=8192)
    assert [layout.at(n).context for n in (4096, 8192, 49_152, 131_072)] == [1, 1, 8, 16]
    assert layout.at(131_072) == replace(layout, shards=8, context=16)
