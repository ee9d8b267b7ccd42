"""What a config would cost, worked out from its numbers alone."""

from crawlmill.terminal import table
from trainer.config.schema import Config
from trainer.data import passes
from trainer.data.loader import Slot
from trainer.parallel.layout import Layout
from trainer.pretrained.origin import find_origin
from trainer.schedule import Segment, learning_rate, plan
from trainer.start import fitted_to, given_tokenizer

GIB = 2**30
LOSS_CHUNK_LOGITS = 2**29  # as trainer.model.loss has it on a GPU


def state_bytes(config: Config, layout: Layout) -> float:
    """Shards of float32 weights, gradients and moments, and the layers that FSDP holds whole."""
    model = config.model
    copies = 3 if config.optimizer.name == "lion" else 4
    sharded = 4 * copies * model.parameters / (layout.shards * layout.context * layout.tensor)
    outer = model.parameters - model.layers * model.layer_parameters
    held_layers = 2 if layout.data * layout.context > 1 else model.layers
    gathered = _width(config) * (outer + held_layers * model.layer_parameters)
    unreduced = 4 * (outer + model.layer_parameters)
    return sharded + (gathered + unreduced) / layout.tensor


def activation_bytes(config: Config, layout: Layout, segment: Segment) -> float:
    model = config.model
    slot = Slot(ranks=layout.data, micro_batch_tokens=config.runtime.micro_batch_tokens)
    tokens = slot.micro_batches(segment)[1] * segment.seq_len / layout.context
    keys = 2 * model.kv_heads * model.head_size * layout.context
    split = 2 * model.dim + 2 * model.heads * model.head_size + keys + 3 * model.ffn_dim
    layer = 2 * model.dim + split / layout.tensor  # values that a layer keeps for each token
    if config.runtime.activation_checkpointing:
        kept = model.layers * model.dim / layout.tensor + 2 * layer
    else:
        kept = (model.layers + 1) * layer
    logits = min(LOSS_CHUNK_LOGITS, tokens * model.vocabulary / layout.tensor)
    return _width(config) * tokens * kept + 8 * logits


def _width(config: Config) -> int:
    return 4 if config.runtime.precision == "float32" else 2


def describe(config: Config, gpus: int) -> str:
    tokenizer = given_tokenizer(config)
    if start := config.train.init_from:
        config = fitted_to(find_origin(start), config)
    config = config.with_vocabulary(tokenizer.size if tokenizer else config.tokenizer.vocab_size)
    model, layout, segments = config.model, Layout.of(config, gpus), plan(config)
    state = state_bytes(config, layout)
    rows, step, flops = [], 0, 0.0
    for segment in segments:
        first = learning_rate(config, segment, step + 1, 1)
        step += segment.steps
        last = learning_rate(config, segment, step, segment.steps)
        flops += model.flops(segment.tokens, segment.tokens * (segment.seq_len + 1) / 2)
        counts = (segment.steps, segment.tokens, segment.seq_len, segment.batch_tokens)
        rows.append(
            [
                segment.name,
                *(f"{count:,}" for count in counts),
                f"{first:.1e} to {last:.1e}",
                f"{(state + activation_bytes(config, layout, segment)) / GIB:.1f}",
                ", ".join(f"{name} {share:.0%}" for name, share in segment.shares.items()),
            ]
        )
    optimizer = config.optimizer
    facts = {
        "parameters": f"{model.parameters:,}",
        "vocabulary": f"{model.vocabulary:,}",
        "tokens": f"{sum(segment.tokens for segment in segments):,}",
        "FLOPs": f"{flops:.3g} at most, when documents fill their sequences",
        "learning rate": f"peak {optimizer.lr:.1e} after {optimizer.warmup_steps:,} warm-up steps",
        "GPUs": f"{gpus:,} = {layout.replicas} replicas x {layout.shards} shards x "
        f"{layout.context} context x {layout.tensor} tensor",
        "memory per GPU": f"about {state / GIB:.1f} GiB for weights, gradients and optimizer; "
        "the table adds activations",
    }
    header = ["stage", "steps", "tokens", "length", "batch", "lr", "GiB per GPU", "mix"]
    lines = [*(f"{name:<16}{value}" for name, value in facts.items()), "", table(header, rows)]
    if config.long_context:
        lines += [
            "",
            "Context stages are shown at their budget; each ends when it passes its gate.",
        ]
    if config.data.corpora:
        lines += passes.warnings("this run", config, passes.estimated(config, tokenizer))
    return "\n".join(lines)
