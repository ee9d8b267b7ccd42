"""What `ablate` and `anneal` compare: a config for each arm, with the baseline first."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count, product
from pathlib import Path

from crawlmill.errors import UserError
from trainer.checkpoint import Checkpoint
from trainer.config.loading import load_config, with_settings
from trainer.config.schema import Config
from trainer.data.corpus import list_shards
from trainer.data.packing import round_up
from trainer.data.stream import GROUP_ROWS
from trainer.experiments.folder import changed, tokens_of
from trainer.files import name_corpora
from trainer.pretrained.origin import find_origin
from trainer.progress import Progress
from trainer.run import Run
from trainer.schedule import Segment, learning_rate, plan

ANNEAL_SHARE_OF_RUN = 0.1
WARMUP_SHARE = 0.2
NEW = "anneal-candidate"


def ablation_arms(
    corpora: Sequence[str], configs: Sequence[str], settings: Sequence[str], out: Path
) -> dict[str, Config]:
    """Each corpus with each config."""
    if len(corpora) * len(configs) < 2:
        raise UserError("name two corpora, or one corpus and two --config")
    names, arms = [], []
    for corpus, config in product(corpora, configs):
        arms.append(load_config(config, settings, [corpus], out))
        list_shards(arms[-1].data.corpora)
        parts = [*arms[-1].data.corpora] * (len(corpora) > 1)
        names.append(
            "-".join(parts + [Path(config).name.removesuffix(".yaml")] * (len(configs) > 1))
        )
    if len(budgets := {tokens_of(arm) for arm in arms}) > 1:
        raise UserError(
            f"the configs train on {sorted(budgets)} tokens; a fair test needs one number"
        )
    if any(arm.tokenizer != arms[0].tokenizer for arm in arms):
        raise UserError("the configs differ in `tokenizer`; a fair test needs one")
    if start := arms[0].train.init_from:
        arms = [changed(arm, tokenizer={"name": str(find_origin(start).tokenizer)}) for arm in arms]
    return dict(zip(_distinct(names), arms, strict=True))


def annealing_arms(
    run: Run,
    step: int | None,
    candidates: Sequence[str],
    share: float,
    tokens: int | None,
    settings: Sequence[str],
) -> dict[str, Config]:
    """A control on the checkpoint's own mix, and that mix with `share` of each candidate."""
    if not 0 < share < 1:
        raise UserError(f"--share must lie between 0 and 1, such as 0.3, not {share:g}")
    control = with_settings(_control(run, step, tokens), settings)
    [segment], data = plan(control), control.data
    # The run's sources keep to its own corpora, or they would draw on the candidate too.
    sources = {
        name: source.model_copy(update={"corpus": source.corpus or tuple(data.corpora)})
        for name, source in data.known_sources.items()
    }
    mix = {name: (1 - share) * part for name, part in segment.shares.items()} | {NEW: share}
    names, arms = ["control"], [control]
    for candidate in candidates:
        [(name, location)] = name_corpora([candidate]).items()
        list_shards({name: location})
        own = {
            "corpora": data.corpora | {NEW: location},
            "sources": sources | {NEW: {"corpus": NEW}},
        }
        names.append(name)
        arms.append(changed(control, data=own, anneal={"mix": mix}))
    return dict(zip(_distinct(names), arms, strict=True))


def _control(run: Run, step: int | None, tokens: int | None) -> Config:
    """Goes on as the run would have: with its optimizer's state, on text that it has not seen."""
    config, folder = run.config(), run.model(step).absolute()
    if step is None and run.steps and not Checkpoint.read(folder).progress.averaged:
        folder = run.checkpoint(run.steps[-1]).absolute()  # the same weights, with the optimizer
    has_optimizer = (folder / "optimizer").is_dir()
    checkpoint = Checkpoint.read(folder)
    progress = checkpoint.progress
    reached = [record for record in progress.stages if record.steps][-1]
    segment = next(segment for segment in plan(config) if segment.name == reached.name)
    # After a decay to 0, the rate is that of the middle of the main phase.
    rate = learning_rate(config, segment, progress.step, reached.steps) or config.optimizer.lr / 2
    wanted = tokens or max(int(ANNEAL_SHARE_OF_RUN * progress.tokens), 10 * segment.batch_tokens)
    warmup = 0 if has_optimizer else math.ceil(WARMUP_SHARE * wanted / segment.batch_tokens)
    seed = config.train.seed if config.data.seed is None else config.data.seed
    return changed(
        config.model_copy(update={"long_context": None, "anneal": None, "model": checkpoint.model}),
        tokenizer={"name": str(run.tokenizer.absolute())},
        data={"seed": seed, "skip": _unseen_from(config, progress, segment)},
        train={
            "init_from": str(folder),
            "steps": 0,
            "ramp": (),
            "dropout": 0,
            "seq_len": segment.seq_len,
            "batch_tokens": segment.batch_tokens,
            "init_optimizer": has_optimizer,
        },
        anneal={
            "tokens": wanted,
            "mix": segment.mix,
            "lr": rate,
            "checkpoints": 1,
            "warmup_steps": warmup,
        },
    )


def _unseen_from(config: Config, progress: Progress, segment: Segment) -> dict[str, int]:
    """By source, the position after which the run has read nothing."""
    positions = Counter(config.data.skip) + Counter(progress.drawn)
    for source, drawn in progress.record(segment.name).drawn.items():
        # Rows are shuffled in groups, and the run has seen a part of the one that it is in.
        group_end = round_up(drawn, GROUP_ROWS * segment.seq_len)
        planned = 0 if segment.is_gated else math.ceil(segment.shares[source] * segment.tokens)
        positions[source] += max(0, min(group_end, planned) - drawn)
    return dict(positions)


def _distinct(names: Iterable[str]) -> list[str]:
    """As names of folders."""
    taken: list[str] = []
    for name in (re.sub(r"[^\w.=-]+", "_", name) for name in names):
        numbered = (f"{name}-{number}" if number > 1 else name for number in count(1))
        taken.append(next(each for each in numbered if each not in taken))
    return taken
