"""Continues a prompt, one token at a time, with a KV cache."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import torch
from torch import Tensor

from crawlmill.errors import UserError
from trainer.checkpoint import Checkpoint, load_into, weights
from trainer.config.schema import RuntimeConfig
from trainer.data import infilling
from trainer.model.attention import Cached
from trainer.model.llama import Llama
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

    device = pick_device(RuntimeConfig())
    with torch.device("meta"):
        model = Llama(checkpoint.model).to(pick_dtype(RuntimeConfig(), device))
    load_into(weights(model.to_empty(device=device)), folder / "model")
    tokens = sample(model, ids, min(max_tokens, room), tokenizer.size, sampling)
    new = list(takewhile(lambda token: token != tokenizer.eos, tokens))
    # Decoded with the prompt: some tokenizers drop the space that starts a text.
    return tokenizer.decode(ids + new)[len(tokenizer.decode(ids)) :]


@torch.inference_mode()
def sample(
    model: Llama, prompt: Sequence[int], count: int, vocabulary: int, sampling: Sampling
) -> Iterator[int]:
    """Yields `count` ids below `vocabulary`; the model's rows beyond it are padding."""
    device = model.output_weight.device
    generator = torch.Generator().manual_seed(sampling.seed)
    caches = [Cached(len(prompt) + count) for _ in model.layers]
    pending, done = list(prompt), 0
    for _ in range(count):
        positions_T = torch.arange(done, done + len(pending), device=device)
        hidden_TD = model.hidden(torch.tensor(pending, device=device), positions_T, caches)
        logits_V = (model.output_weight[:vocabulary] @ hidden_TD[-1]).cpu().double()
        done += len(pending)
        pending = [_choose(logits_V, sampling, generator)]
        yield pending[0]


def _choose(logits_V: Tensor, sampling: Sampling, generator: torch.Generator) -> int:
    if sampling.temperature == 0:
        return int(logits_V.argmax())
    chances, ids = (logits_V / sampling.temperature).softmax(-1).sort(descending=True)
    kept = 1 + int((chances.cumsum(0) < sampling.top_p).sum())
    return int(ids[torch.multinomial(chances[:kept], 1, generator=generator)])
