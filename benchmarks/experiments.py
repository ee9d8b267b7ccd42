"""The small experiments in the docs: `python -m benchmarks.experiments NAME...`.

They train on the mixed crawl, and are judged on FineWeb texts whose educational score is 2 or more.
"""

import json
import random
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import typer

from benchmarks.workbench import Workbench
from classifiers.building.sources import rows

TARGET_TEXTS = 100
SMALL = ["tokenizer.vocab_size=512", "train.seq_len=64", "eval.tokens=50000"]
BUDGETS = 2e11, 4e11, 8e11


def crawlmill(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "pipeline", *map(str, arguments)], check=True)


class Experiments:
    def __init__(self, bench: Workbench) -> None:
        self.bench, self.folder = bench, bench.folder / "experiments"
        self.folder.mkdir(exist_ok=True)
        labelled = rows(bench.data / "labels/edu-quality.jsonl.xz")
        self.texts = [row["text"][:3000] for row in labelled if row["score"] >= 2]
        self.target = self._lines("target", self.texts[:TARGET_TEXTS])

    def refact(self) -> None:
        changes = {
            "rope": "model: {positions: rope}",
            "adamw": "optimizer: {name: adamw, lr: 1.5e-3, betas: [0.9, 0.95], weight_decay: 0.1}",
            "no-dropout": "train: {dropout: 0}",
        }
        configs = ["--config=refact-tiny"]
        for name, change in changes.items():
            (path := self.folder / f"{name}.yaml").write_text(f"extends: refact-tiny\n{change}")
            configs.append(f"--config={path}")
        crawlmill("ablate", self._corpus("default"), *configs, *self._judged("refact"))
        for name in ("refact-tiny", "rope"):
            for length in (128, 256):
                crawlmill("evaluate", self.folder / f"refact/runs/{name}-seed0", "--length", length)

    def anneal(self) -> None:
        run, draw = self.folder / "base", random.Random(0)
        crawlmill(
            "pretrain", "--data", self._corpus("default"), "--out", run, "--set=train.steps=2000"
        )
        held_back = self.texts[TARGET_TEXTS:]
        shuffled = [" ".join(draw.sample(words := text.split(), len(words))) for text in held_back]
        corpora = (
            self._corpus(name, "--only=extract", source=self._lines(name, texts))
            for name, texts in (("held-back", held_back), ("shuffled", shuffled))
        )
        crawlmill("anneal", run, *corpora, "--step=1900", *self._judged("anneal"))

    def mix(self) -> None:
        sweep = ["scaling", "sweep", "--data", self._corpus("default"), "--set=train.steps=150"]
        crawlmill(*sweep, "--mix=general,code,multilingual", "--runs=8", *self._judged("mix"))

    def sweep(self) -> None:
        out, budgets = self.folder / "sweep", ",".join(map(str, BUDGETS))
        settings = [f"--set={setting}" for setting in SMALL]
        options = ["--data", self._corpus("default"), "--budgets", budgets, "--ratio=40"]
        crawlmill("scaling", "sweep", *options, *settings, "--out", out)
        (config := out / "larger.yaml").unlink(missing_ok=True)
        crawlmill("scaling", "predict", out, "--budget", 4 * BUDGETS[-1], "--config-out", config)
        crawlmill("pretrain", "--config", config, "--out", out / "larger")

    def _judged(self, name: str) -> list[object]:
        return ["--target", self.target, "--out", self.folder / name]

    def _lines(self, name: str, texts: Iterable[str]) -> Path:
        path = self.folder / f"{name}.jsonl"
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        return path

    def _corpus(self, name: str, *options: str, source: Path | None = None) -> Path:
        if not (self.folder / name / "manifest.json").exists():
            crawlmill("curate", source or self.bench.mixed(), "--out", self.folder / name, *options)
        return self.folder / name


def main(names: list[str], data: Path = Path("../shared/data")) -> None:
    experiments = Experiments(Workbench(data, Path("build/bench")))
    known: dict[str, Callable[[], None]] = {
        name: getattr(experiments, name) for name in ("refact", "anneal", "mix", "sweep")
    }
    if unknown := set(names) - set(known):
        raise typer.BadParameter(f"no experiment {unknown.pop()!r}; there are {', '.join(known)}")
    for name in names:
        known[name]()


if __name__ == "__main__":
    typer.run(main)
