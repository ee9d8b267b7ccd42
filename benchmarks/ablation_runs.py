"""Trains and scores the arms that `benchmarks.ablation` packed. It needs only the trainer."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import typer

from crawlmill.atomic import write_json
from trainer.config.loading import load_config
from trainer.config.schema import Config
from trainer.evaluation.choices import question_sets
from trainer.experiments.comparison import Comparison, measures
from trainer.experiments.folder import ExperimentFolder, Launcher, changed, tokens_of
from trainer.experiments.scores import BITS_PER_BYTE, Exam, Items
from trainer.experiments.target import Target, read_target, unseen

TARGETS = ("wikipedia", "c4", "educational")
BASELINE = "datatrove"
SETTINGS = ["train.batch_tokens=8192", "train.seq_len=256"]
SETTINGS += ["data.held_out=0", "runtime.compile=false"]
SETTINGS += ["checkpoint.every=10000", "checkpoint.milestones=0", "eval.every=10000"]
FEWER_TOKENS = 0.7


def unpack(table: pa.Table, arm: str, folder: Path) -> str:
    texts = table["text"].filter([arm in arms for arms in table["arms"].to_pylist()])
    columns = {"id": pa.array(map(str, range(len(texts)))), "text": texts}
    columns |= {name: pa.nulls(len(texts), pa.string()) for name in ("language", "domain", "topic")}
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(
        pa.table(columns | {"quality_score": pa.nulls(len(texts))}), folder / "0.parquet"
    )
    content = (folder / "0.parquet").read_bytes()
    shard = {"path": "0.parquet", "language": "en", "rows": len(texts), "bytes": len(content)}
    shard["sha256"] = hashlib.sha256(content).hexdigest()
    write_json(folder / "manifest.json", {"format_version": 1, "shards": [shard]})
    return str(folder)


def arms_of(packed: Path, steps: int) -> dict[str, Config]:
    table, settings = pq.read_table(packed / "texts.parquet"), [*SETTINGS, f"train.steps={steps}"]
    names = dict.fromkeys([BASELINE, *sorted(pc.list_flatten(table["arms"]).unique().to_pylist())])
    arms = {a: load_config("tiny", settings, [unpack(table, a, packed / a)]) for a in names}
    return arms | {
        "best-shorter": changed(arms["best"], train={"steps": round(FEWER_TOKENS * steps)})
    }


def main(packed: Path, steps: int = 365, seeds: int = 3, jobs: int | None = None) -> None:
    comparison = Comparison("ablate", arms := arms_of(packed, steps), seeds)
    folder = ExperimentFolder(packed / "runs", "ablate")
    tokenizer = folder.tokenizer([arms[arm] for arm in (BASELINE, "default", "unfiltered")])
    datasets = {arm: folder.dataset(folder.placed(c), tokenizer) for arm, c in arms.items()}
    passes = {arm: tokens_of(arms[arm]) / d.training["all"].tokens for arm, d in datasets.items()}
    if max(passes.values()) > 1:
        raise SystemExit(f"an arm would see its data again: {passes}")
    files = [file for dataset in datasets.values() for file in dataset.files]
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
