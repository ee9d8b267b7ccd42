"""Trains each arm with several seeds, and sets it against the first."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crawlmill.atomic import write_json
from crawlmill.terminal import say, table
from trainer import plots
from trainer.config.schema import Config
from trainer.data import passes
from trainer.evaluation.choices import question_sets
from trainer.experiments import intervals
from trainer.experiments.folder import ExperimentFolder, Launcher, changed, describe, tokens_of
from trainer.experiments.scores import Exam, Items
from trainer.experiments.target import read_target, unseen
from trainer.schedule import plan, planned_tokens
from trainer.tokenizer.choice import named_tokenizer
from trainer.tokenizer.codec import load_tokenizer


@dataclass(frozen=True)
class Comparison:
    kind: str
    arms: Mapping[str, Config]
    seeds: int

    def runs_of(self, arm: str) -> dict[str, Config]:
        """Where the order of the data is that of a parent run, each seed takes its next stretch."""
        config, runs = self.arms[arm], {}
        planned = planned_tokens(plan(config)) if config.data.seed is not None else {}
        most = planned_tokens(plan(next(iter(self.arms.values()))))
        for number in range(self.seeds):
            skip = config.data.skip | {
                source: config.data.skip.get(source, 0) + number * math.ceil(most.get(source, own))
                for source, own in planned.items()
            }
            seed = config.train.seed + number
            runs[f"{arm}-seed{seed}"] = changed(config, train={"seed": seed}, data={"skip": skip})
        return runs

    @property
    def plans(self) -> dict[str, Config]:
        return {name: config for arm in self.arms for name, config in self.runs_of(arm).items()}

    def describe(self) -> str:
        """The runs, and the sources that they would repeat."""
        lines = [describe(self.plans)]
        for arm, config in self.arms.items():
            available = passes.estimated(config, named_tokenizer(config))
            lines += passes.warnings(arm, self._worst_case(arm), available)
        return "\n".join(lines)

    def _worst_case(self, arm: str) -> Config:
        """Its last run, which reads furthest into the sources that a parent has read from."""
        *_, config = self.runs_of(arm).values()
        skip = {source: config.data.skip[source] for source in self.arms[arm].data.skip}
        return changed(config, data={"skip": skip})

    def carry_out(
        self, out: Path, target: str, choices: Sequence[Path], launcher: Launcher
    ) -> dict[str, Any]:
        texts, questions = read_target(target), question_sets(choices)
        folder, configs = ExperimentFolder(out, self.kind), list(self.arms.values())
        inherited = configs[0].train.init_from and configs[0].tokenizer.name
        tokenizer = load_tokenizer(inherited) if inherited else folder.tokenizer(configs)
        datasets = {
            arm: folder.dataset(folder.placed(c), tokenizer) for arm, c in self.arms.items()
        }
        files = (file for dataset in datasets.values() for file in dataset.files)
        exam = Exam(clean := unseen(texts, files, tokenizer, folder.path), questions)
        repeats = {}
        for arm, dataset in datasets.items():
            config, available = self._worst_case(arm), passes.counted(dataset)
            repeats[arm] = max(passes.passes(config, available).values())
            for warning in passes.warnings(arm, config, available):
                say(warning)
        plans = {name: folder.placed(config) for name, config in self.plans.items()}
        folder.train(plans, launcher, exam.scores)

        scores = {arm: [exam.scores(folder.run(n)) for n in self.runs_of(arm)] for arm in self.arms}
        results = {
            "baseline": next(iter(self.arms)),
            "seeds": self.seeds,
            "tokens": tokens_of(configs[0]),
            "passes": repeats,
            "target": {"documents": len(clean.sizes), "overlapping": clean.overlapping},
            "measures": measures(scores),
        }
        write_json(folder.path / "results.json", results)
        plots.differences(results, folder.path / "results.png")
        return results


def measures(scores: Mapping[str, Sequence[Mapping[str, Items]]]) -> dict[str, dict[str, Any]]:
    """By measure and arm. The first arm is the baseline."""
    baseline, *others = scores
    found: dict[str, dict[str, Any]] = {}
    for name, (_, weights) in scores[baseline][0].items():
        values = {arm: np.stack([run[name].values for run in runs]) for arm, runs in scores.items()}
        found[name] = {
            arm: intervals.over_seeds(values[arm], weights)._asdict()
            | {"runs": [run[name].mean for run in runs]}
            for arm, runs in scores.items()
        }
        for arm in others:
            change = intervals.difference(values[arm], values[baseline], weights, len(others))
            is_better = (change.value > 0) == name.startswith("accuracy")
            is_noise = change.low <= 0 <= change.high
            verdict = "no difference" if is_noise else "better" if is_better else "worse"
            found[name][arm] |= {"difference": change._asdict(), "verdict": verdict}
    return found


def render(results: Mapping[str, Any]) -> str:
    def spread(estimate: Mapping[str, float], sign: str = "") -> str:
        return f"{estimate['value']:{sign}.4f} ± {estimate['high'] - estimate['value']:.4f}"

    parts = []
    for name, arms in results["measures"].items():
        ranked = sorted(
            arms, key=lambda arm: arms[arm]["value"], reverse=name.startswith("accuracy")
        )
        rows = [
            [arm, spread(found), spread(found["difference"], "+"), found["verdict"]]
            if "verdict" in (found := arms[arm])
            else [arm, spread(found), "", "baseline"]
            for arm in ranked
        ]
        parts.append(table([name, "mean", f"against {results['baseline']}", ""], rows))
    target = results["target"]
    notes = [
        f"{results['seeds']} seeds of {results['tokens']:,} tokens each. Intervals are "
        f"{intervals.CONFIDENCE:.0%}; 'no difference' means that it cannot be told from noise.",
        f"The target has {target['documents']:,} texts, after {target['overlapping']:,} that the "
        "training data holds.",
        *(
            f"{arm} goes through a source {count:.1f} times, which counts against it."
            for arm, count in results["passes"].items()
            if count >= 1.05
        ),
    ]
    return "\n\n".join([*parts, "\n".join(notes)])
