"""Training steps of our model and of transformers' Llama, on the same weights and tokens.

A step is forward, loss, backward, clipping and a fused AdamW update. transformers is run both ways
that people use it: with position ids that keep packed documents apart, as we do, and with a plain
causal mask, which is less work. The ratio is taken against the faster.
"""

import time
from collections.abc import Callable, Sequence

import numpy as np
import torch
from transformers import LlamaConfig, LlamaForCausalLM

from trainer.config.schema import Config
from trainer.data.packing import Batch, Piece, pack
from trainer.export import architecture
from trainer.model.llama import Llama
from trainer.optimizer import Optimizer
from trainer.parallel.cluster import Cluster
from trainer.parallel.engine import Engine
from trainer.parallel.layout import Layout
from trainer.pretrained.weights import public_name

Step = Callable[[Sequence[Batch]], float]

LR = 1e-4


def web_like_batches(config: Config, count: int) -> list[Batch]:
    """Random tokens in documents of log-normal length, median 600 and mean about 1,000."""
    draw = np.random.default_rng(0)
    length = config.train.seq_len
    tokens = min(config.train.batch_tokens, config.runtime.micro_batch_tokens)
    batches = []
    left = 0
    for _ in range(count):
        pieces = []
        for _ in range(tokens // length):
            room = length
            while room:
                left = left or 1 + int(draw.lognormal(np.log(600), 1.0))
                taken = min(left, room)
                pieces.append(Piece.of(draw.integers(config.model.vocabulary, size=taken + 1)))
                left, room = left - taken, room - taken
        batches.append(pack(pieces, tokens))
    return batches


def our_step(config: Config, cluster: Cluster) -> Step:
    engine = Engine(config.model, config.runtime, Layout(), cluster)
    engine.model.initialise(seed=0)
    optimizer = Optimizer(engine.model, config.optimizer, dtype=cluster.dtype)

    def step(batches: Sequence[Batch]) -> float:
        loss = engine.backward(batches)
        optimizer.clip_gradients()
        optimizer.step(LR)
        return float(loss)

    return step


def transformers_step(config: Config, cluster: Cluster, masked: bool, pass_tokens: int) -> Step:
    """`pass_tokens` lets it take smaller passes than ours, since it holds all their logits."""
    length, device = config.train.seq_len, cluster.device
    settings = LlamaConfig(**architecture(config.model, length), use_cache=False)
    with torch.device("meta"):
        ours = Llama(config.model)
    ours.to_empty(device=device).initialise(seed=0)
    with device:
        model = LlamaForCausalLM(settings)
    model.load_state_dict({public_name(k): v for k, v in ours.state_dict().items()}, strict=False)
    optimizer = torch.optim.AdamW(model.parameters(), LR, config.optimizer.betas, fused=True)

    def step(batches: Sequence[Batch]) -> float:
        total, tokens = torch.zeros((), device=device), sum(b.real_tokens for b in batches)
        for batch in batches:
            columns = torch.from_numpy(np.stack([batch.inputs, batch.positions, batch.targets]))
            for part in columns.to(device).split(pass_tokens, dim=1):
                inputs, positions, targets = part.reshape(3, -1, length)
                with torch.autocast(
                    device.type, torch.bfloat16, enabled=cluster.dtype == torch.bfloat16
                ):
                    loss = model(
                        input_ids=inputs,
                        position_ids=positions if masked else None,
                        labels=targets,
                        shift_labels=targets.contiguous(),
                        num_items_in_batch=tokens,
                    ).loss
                loss.backward()
                total += loss.detach()
        torch.nn.utils.clip_grad_norm_(model.parameters(), config.optimizer.clip_norm, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        return float(total)

    return step


def timed(step: Step, batches: Sequence[Batch], device: torch.device) -> float:
    """Tokens a second over one step."""
    started = time.perf_counter()
    step(batches)
    if device.type == "cuda":
        torch.cuda.synchronize()
    return sum(batch.real_tokens for batch in batches) / (time.perf_counter() - started)
