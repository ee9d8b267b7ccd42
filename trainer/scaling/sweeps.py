"""Plans the runs of a sweep, has them trained, and writes their table."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import qmc

from crawlmill.atomic import write_text
from crawlmill.errors import UserError
from crawlmill.settings import suggestion
from crawlmill.terminal import say
from trainer.config.schema import Config
from trainer.data import passes
from trainer.evaluation.choices import question_sets
from trainer.experiments.folder import ExperimentFolder, Launcher, changed, tokens_of
from trainer.experiments.scores import BITS_PER_BYTE, Exam
from trainer.experiments.target import read_target, unseen
from trainer.scaling import family, mixing
from trainer.scaling.isoflop import MIN_SIZES
from trainer.scaling.runs import BASE_CONFIG, write_runs
from trainer.schedule import plan

Plans = dict[str, tuple[Config, dict[str, float]]]
"""By name: a run's config, and the columns that say what it is."""


def isoflop_plans(budgets: Sequence[float], sizes: int, ratio: float, base: Config) -> Plans:
    """Sizes are a factor of two apart, around the one that trains on `ratio` tokens a parameter."""
    plans: Plans = {}
    for flops in sorted(set(budgets)):
        middle = math.sqrt(flops / 6 / ratio)
        wanted = (middle * 2.0**place for place in range(-(sizes // 2), sizes - sizes // 2))
        models = dict.fromkeys(family.nearest_shape(base.model, each) for each in wanted)
        if len(models) < MIN_SIZES:
            raise UserError(
                f"at {flops:.3g} FLOPs the models would be smaller than their embeddings; "
                "use a larger budget, or a config with a smaller vocabulary"
            )
        for model in models:
            config = family.at_budget(base, model, flops)
            row = {"flops": flops, "parameters": model.parameters, "tokens": tokens_of(config)}
            plans[f"{flops:.4g}-dim{model.dim}".replace("+", "")] = config, row
    return plans


def mix_plans(sources: Sequence[str], count: int | None, base: Config) -> Plans:
    """Mixes are spread evenly over all that are possible, and a longer sweep extends a shorter."""
    known = list(base.data.known_sources)
    for name in sources:
        if name not in known:
            raise UserError(f"--mix names the unknown source {name!r}; {suggestion(name, known)}")
    if len(sources) < 2 or (count and count < mixing.min_runs(len(sources))):
        least = mixing.min_runs(max(len(sources), 2))
        raise UserError(f"a mix sweep needs two sources or more, and --runs {least} or more")
    if any(segment.mix != base.data.mix for segment in plan(base)):
        raise UserError("a mix sweep needs a config whose mix stays the same in all stages")
    points = qmc.Halton(len(sources), scramble=False).random((count or 4 * len(sources)) + 1)[1:]
    plans: Plans = {}
    for number, weights in enumerate(-np.log(points), start=1):
        mix = dict(zip(sources, (weights / weights.sum()).round(4).tolist(), strict=True))
        row = {f"{mixing.PREFIX}{name}": share for name, share in mix.items()}
        plans[f"mix-{number}"] = changed(base, data={"mix": mix}), row
    return plans


@dataclass(frozen=True)
class Sweep:
    base: Config
    planner: Callable[[Config], Plans]

    def plans(self, vocabulary: int) -> Plans:
        return self.planner(self.base.with_vocabulary(vocabulary))

    def carry_out(
        self, out: Path, target: str | None, choices: Sequence[Path], launcher: Launcher
    ) -> None:
        """The loss is bits per byte on the target, or without one the held-out loss."""
        if self.base.train.init_from:
            raise UserError("a sweep trains from scratch; leave out train.init_from")
        self.plans(self.base.tokenizer.vocab_size)  # refuses mistakes before any work
        texts, questions = read_target(target) if target else [], question_sets(choices)
        folder = ExperimentFolder(out, "sweep")
        tokenizer = folder.tokenizer([self.base])
        plans = self.plans(tokenizer.size)
        configs = {name: folder.placed(config) for name, (config, _) in plans.items()}
        longest = max(configs.values(), key=tokens_of)
        dataset = folder.dataset(longest, tokenizer)
        if not (texts or any(stream.tokens for stream in dataset.held_out.values())):
            raise UserError("no document is held out; raise data.held_out, or name a --target")
        for warning in passes.warnings("the longest run", longest, passes.counted(dataset)):
            say(warning)
        exam = Exam(
            unseen(texts, dataset.files, tokenizer, folder.path) if texts else None, questions
        )
        folder.train(configs, launcher, exam.scores)

        rows = []
        for name, (_, row) in plans.items():
            scores = {key: items.mean for key, items in exam.scores(folder.run(name)).items()}
            loss = (
                scores.pop(BITS_PER_BYTE)
                if texts
                else (folder.run(name).summary() or {})["held_out_loss"]
            )
            rows.append({**row, "loss": loss, **scores})
        base = folder.placed(self.base.with_vocabulary(tokenizer.size))
        write_text(folder.path / BASE_CONFIG, base.as_yaml())
        write_runs(folder.path, rows)
