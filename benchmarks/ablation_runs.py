"""Trains and scores the arms that `benchmarks.ablation` has written. It needs only the trainer."""

import json
from pathlib import Path

import numpy as np
import typer

from crawlmill.atomic import write_json
from trainer.config.loading import load_config
from trainer.config.schema import Config
from trainer.evaluation.choices import question_sets
from trainer.experiments.comparison import Comparison, measures
from trainer.experiments.folder import ExperimentFolder, Launcher, tokens_of
from trainer.experiments.scores import BITS_PER_BYTE, Exam, Items
from trainer.experiments.target import Target, read_target, unseen

TARGETS = ("wikipedia", "c4", "educational")
TOKEN_SHARES = {"datatrove": 1, "default": 1, "best": 0.7, "unfiltered": 1}
"""By arm. The first is the baseline."""
FIXED = ("datatrove", "unfiltered")
"""No filter of ours changes these, so they alone decide the tokenizer and the unseen targets."""
SETTINGS = ["train.batch_tokens=2048", "train.seq_len=256"]
SETTINGS += ["data.held_out=0", "runtime.compile=false"]
SETTINGS += ["checkpoint.every=10000", "checkpoint.milestones=0", "eval.every=10000"]


def arms_of(packed: Path, steps: int) -> dict[str, Config]:
    return {
        arm: load_config("tiny", [*SETTINGS, f"train.steps={round(share * steps)}"], [str(corpus)])
        for arm, share in TOKEN_SHARES.items()
        if (corpus := packed / arm).exists()
    }


def main(packed: Path, steps: int = 1400, seeds: int = 3, jobs: int | None = None) -> None:
    comparison = Comparison("ablate", arms := arms_of(packed, steps), seeds)
    folder = ExperimentFolder(packed / "runs", "ablate")
    tokenizer = folder.tokenizer([arms[arm] for arm in FIXED])
    datasets = {arm: folder.dataset(folder.placed(c), tokenizer) for arm, c in arms.items()}
    passes = {arm: tokens_of(arms[arm]) / d.training["all"].tokens for arm, d in datasets.items()}
    if max(passes.values()) > 1:
        raise SystemExit(f"an arm would see its data again: {passes}")
    files = [file for arm in FIXED for file in datasets[arm].files]
    targets = [
        unseen(read_target(str(packed / f"{name}.jsonl")), files, tokenizer, folder.path)
        for name in TARGETS
    ]
    documents, sizes = [d for t in targets for d in t.documents], [t.sizes for t in targets]
    questions = question_sets([packed / "arc_easy.jsonl"])
    exam = Exam(Target(documents, np.concatenate(sizes), 0), questions)
    plans = {name: folder.placed(config) for name, config in comparison.plans.items()}
    folder.train(plans, Launcher(jobs=jobs), exam.scores)

    def scores(run: str) -> dict[str, Items]:
        found = exam.scores(folder.run(run))
        parts = np.split(found[BITS_PER_BYTE].values, np.cumsum([len(s) for s in sizes])[:-1])
        by_target = dict(zip(TARGETS, map(Items, parts, sizes), strict=True))
        return by_target | {"arc_easy": found["answer_nll/arc_easy"]}

    results = measures({arm: list(map(scores, comparison.runs_of(arm))) for arm in arms})
    write_json(packed / "results.json", results)
    print(json.dumps({"passes": passes, "texts": list(map(len, sizes))}))
    print("|", " | ".join(["arm", *results]), "|")
    for arm in arms:
        print("|", " | ".join([arm, *(_cell(by_arm[arm]) for by_arm in results.values())]), "|")


def _cell(found: dict) -> str:
    if change := found.get("difference"):
        return f"{change['value']:+.3f} ± {change['high'] - change['value']:.3f}"
    return f"{found['value']:.3f}"


if __name__ == "__main__":
    typer.run(main)
