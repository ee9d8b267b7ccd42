"""What a config would cost: counts from its numbers, and memory from a rehearsed step."""

from collections.abc import Sequence
from functools import partial

from crawlmill.terminal import say, table
from trainer.config.schema import Config
from trainer.data import passes
from trainer.data.loader import Slot
from trainer.parallel.launch import in_processes
from trainer.parallel.layout import Layout
from trainer.parallel.rehearsal import Memory, rehearse
from trainer.pretrained.origin import find_origin
from trainer.schedule import Segment, learning_rate, plan
from trainer.start import fitted_to, given_tokenizer

GIB = 2**30
FITTING = 72 * GIB  # of an 80 GB card, a tenth goes to CUDA, NCCL and fragmentation


def describe(config: Config, gpus: int) -> str:
    tokenizer = given_tokenizer(config)
    if start := config.train.init_from:
        config = fitted_to(find_origin(start), config)
    config = config.with_vocabulary(tokenizer.size if tokenizer else config.tokenizer.vocab_size)
    model, layout, segments = config.model, Layout.of(config, gpus), plan(config)
    available = passes.estimated(config, tokenizer) if config.data.corpora else None
    heaviest = heaviest_segment(config, layout)
    memory = _memory(config, layout, heaviest)
    flops = sum(model.flops(s.tokens, s.tokens * (s.seq_len + 1) / 2) for s in segments)
    optimizer, verdict = config.optimizer, "fits" if memory.peak <= FITTING else "does not fit"
    facts = {
        "parameters": f"{model.parameters:,}",
        "vocabulary": f"{model.vocabulary:,}",
        "tokens": f"{sum(segment.tokens for segment in segments):,}",
        "FLOPs": f"{flops:.3g} at most, when documents fill their sequences",
        "learning rate": f"peak {optimizer.lr:.1e} after {optimizer.warmup_steps:,} warm-up steps",
        "GPUs": f"{gpus:,} = {layout.pipeline} pipeline x {layout.replicas} replicas x "
        f"{layout.shards} shards x {layout.context} context x {layout.tensor} tensor",
        "memory per GPU": f"{memory.peak / GIB:.1f} GiB at the peak of {heaviest.name}, which "
        f"{verdict} 80 GB; {memory.at_rest / GIB:.1f} GiB between steps",
    }
    lines = [f"{name:<16}{value}" for name, value in facts.items()]
    lines += ["", _schedule(config, layout, segments)]
    if config.long_context:
        lines += [
            "",
            "Context stages are shown at their budget; each ends when it passes its gate.",
        ]
    if available:
        lines += passes.warnings("this run", config, available)
    return "\n".join(lines)


def heaviest_segment(config: Config, layout: Layout) -> Segment:
    """The one with the most tokens on a rank at a time, and then with the most keys."""

    def load(segment: Segment) -> tuple[float, int]:
        own = layout.at(segment.seq_len)
        slot = Slot(0, own.data, config.runtime.micro_batch_tokens, stages=own.pipeline)
        tokens = slot.micro_batches(segment)[1] * segment.seq_len
        return tokens / own.context, tokens

    return max(plan(config), key=load)


def _memory(config: Config, layout: Layout, segment: Segment) -> Memory:
    """In a pipeline the first rank has the most micro-batches in flight, the second the most of
    those with all their layers, and the last the logits."""
    if layout.ranks == 1:
        return rehearse(config, layout, segment, 0)
    stages = sorted({0, min(1, layout.pipeline - 1), layout.pipeline - 1})
    say(f"rehearsing a step of {segment.name} on {len(stages)} of {layout.ranks:,} ranks")
    # A process each, since torch's caches outlive a process group.
    found = in_processes(partial(_as_stage, config, layout, segment, stages), len(stages))
    return max(found, key=lambda memory: memory.peak)


def _as_stage(
    config: Config, layout: Layout, segment: Segment, stages: list[int], n: int
) -> Memory:
    return rehearse(config, layout, segment, stages[n] * layout.ranks_a_stage)


def _schedule(config: Config, layout: Layout, segments: Sequence[Segment]) -> str:
    rows, step = [], 0
    for segment in segments:
        first = learning_rate(config, segment, step + 1, 1)
        step += segment.steps
        last = learning_rate(config, segment, step, segment.steps)
        counts = (segment.steps, segment.tokens, segment.seq_len, segment.batch_tokens)
        own = layout.at(segment.seq_len)
        rows.append(
            [
                segment.name,
                *(f"{count:,}" for count in counts),
                f"{first:.1e} to {last:.1e}",
                f"{own.data} x {own.context}",
                ", ".join(f"{name} {share:.0%}" for name, share in segment.shares.items()),
            ]
        )
    header = ["stage", "steps", "tokens", "length", "batch", "lr", "data x context", "mix"]
    return table(header, rows)
