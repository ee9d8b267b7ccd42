"""Continues prompts with a KV cache, many at a time. R counts the replies still being drawn."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import torch
import xxhash
from torch import Tensor

from crawlmill.errors import UserError
from trainer.checkpoint import Checkpoint, load_into, weights
from trainer.config.model import ModelConfig
from trainer.config.schema import RuntimeConfig
from trainer.data import infilling
from trainer.model.kv_cache import KvCache
from trainer.model.llama import Llama
from trainer.parallel import machine
from trainer.parallel.cluster import pick_device, pick_dtype
from trainer.run import Run
from trainer.tokenizer.codec import load_tokenizer


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.8  # 0 always takes the likeliest token
    top_p: float = 0.95
    seed: int = 0


def generate(
    run: Run, step: int | None, prompt: str, suffix: str | None, max_tokens: int, sampling: Sampling
) -> str:
    """The new text alone. It ends at EOS, at `max_tokens`, or with the model's context."""
    folder = run.model(step)
    checkpoint = Checkpoint.read(folder)
    tokenizer = load_tokenizer(str(run.tokenizer))
    if suffix is None:
        ids = [tokenizer.bos, *tokenizer.encode(prompt).tolist()]
    elif any(fim.rate for fim in run.config().data.fim.values()):
        ids = [tokenizer.bos, *infilling.prompt(prompt, suffix, tokenizer)]
    else:
        raise UserError(f"--suffix needs a run that was trained with data.fim; {run.path} was not")
    room = checkpoint.context_length + 1 - len(ids)
    if room < 1:
        raise UserError(
            f"the prompt has {len(ids)} tokens; the context holds {checkpoint.context_length}"
        )
    if checkpoint.model.head == "score":
        raise UserError(f"{run.path} is a reward model, which writes no text")

    load_into(weights(model := empty_model(checkpoint.model, RuntimeConfig())), folder / "model")
    tokens = sample(model, ids, min(max_tokens, room), tokenizer.size, sampling)
    new = list(takewhile(lambda token: token != tokenizer.eos, tokens))
    # Decoded with the prompt: some tokenizers drop the space that starts a text.
    return tokenizer.decode(ids + new)[len(tokenizer.decode(ids)) :]


def empty_model(config: ModelConfig, runtime: RuntimeConfig) -> Llama:
    if (device := pick_device(runtime)).type == "cpu":
        machine.keep_freed_memory()
    with torch.device("meta"):
        return Llama(config).to(pick_dtype(runtime, device)).to_empty(device=device)


def sample(
    model: Llama, prompt: Sequence[int], count: int, vocabulary: int, sampling: Sampling
) -> Iterator[int]:
    """Yields `count` ids below `vocabulary`; the model's rows beyond it are padding."""
    return (step[0] for step in sample_many(model, [prompt], [count], vocabulary, sampling))


@torch.inference_mode()
def sample_many(
    model: Llama,
    prompts: Sequence[Sequence[int]],
    limits: Sequence[int],
    vocabulary: int,
    sampling: Sampling,
    copies: int = 1,
    stops: Collection[int] = (),
) -> Iterator[dict[int, int]]:
    """Yields the next token of each reply that has not reached a stop or its prompt's limit.

    Prompt p has the replies from `p * copies` on. Each has random numbers of its own, so the
    rest of the batch does not change it.
    """
    device, lengths = model.output_weight.device, list(map(len, prompts))
    keys = [xxhash.xxh3_64_intdigest(np.array(prompt, np.int64).tobytes()) for prompt in prompts]
    draws = [np.random.default_rng([sampling.seed, key, n]) for key in keys for n in range(copies)]
    replies = list(range(len(draws)))
    like = model.output_weight[:0]
    is_wide = model.config.positions == "alibi"  # its scores are too large for bfloat16
    cache = KvCache(lengths, copies, like.float() if is_wide else like)

    tokens_T = torch.tensor([token for prompt in prompts for token in prompt], device=device)
    positions_T = torch.cat([torch.arange(length, device=device) for length in lengths])
    hidden_TD = model.hidden(tokens_T, positions_T, [cache.prefill] * len(model.layers))
    hidden_RD = hidden_TD[(np.cumsum(lengths) - 1).tolist()].repeat_interleave(copies, dim=0)
    for count in range(1, max(limits) + 1):
        logits_RV = hidden_RD @ model.output_weight[:vocabulary].T
        chosen = choose(logits_RV, sampling, [draws[reply] for reply in replies])
        yield (step := dict(zip(replies, chosen.tolist(), strict=True)))

        goes_on = [step[r] not in stops and count < limits[r // copies] for r in replies]
        if not (rows := sum(goes_on)):
            return
        if rows < len(replies):
            holes = [row for row in range(rows) if not goes_on[row]]
            sources = [row for row in range(rows, len(replies)) if goes_on[row]]
            cache.move(sources, holes, rows)
            moved = dict(zip(holes, sources, strict=True))
            replies = [replies[moved.get(row, row)] for row in range(rows)]
        tokens_R = torch.tensor([step[reply] for reply in replies], device=device)
        hidden_RD = model.hidden(tokens_R, *cache.step())


def choose(logits_RV: Tensor, sampling: Sampling, draws: Sequence[np.random.Generator]) -> Tensor:
    """Nucleus sampling without a sort, which would cost more than a small model does.

    A token is in the nucleus if the likelier ones sum to less than `top_p`. A row that draws one
    outside it draws again among the likelier ones.
    """
    if not (sampling.temperature and sampling.top_p):
        return logits_RV.argmax(-1)
    shifted_RV = logits_RV.float() - logits_RV.amax(-1, keepdim=True)
    chances_RV = shifted_RV.div_(max(sampling.temperature, 1e-30)).softmax(-1)
    chosen_R = chances_RV.new_empty(len(draws), dtype=torch.int64)
    rows = torch.arange(len(draws), device=chosen_R.device)
    while len(rows):
        sums_RV = chances_RV.cumsum(-1)
        shares_R1 = sums_RV.new_tensor([[1 - draws[row].random()] for row in rows.tolist()])
        picked_R1 = torch.searchsorted(sums_RV, shares_R1 * sums_RV[:, -1:])
        chosen_R[rows] = picked_R1[:, 0]
        if sampling.top_p == 1:
            break
        chances_RV.masked_fill_(chances_RV <= chances_RV.gather(1, picked_R1), 0)
        is_outside_R = chances_RV.sum(-1) >= sampling.top_p
        rows, chances_RV = rows[is_outside_R], chances_RV[is_outside_R]
    return chosen_R
