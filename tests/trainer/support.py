"""Small corpora, configs and models for the trainer's tests."""

import hashlib
import json
import random
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from typer.testing import CliRunner

from trainer.cli import app
from trainer.config.loading import load_config
from trainer.run import Run

SMALL = str(Path(__file__).with_name("small.yaml"))
STAGED = str(Path(__file__).with_name("staged.yaml"))
REFACT = [
    "model={positions: alibi, norm: layer, kv_heads: 1, parallel_block: true}",
    "optimizer={name: lion, lr: 3e-4, decay: linear, final_lr_share: 0}",
    "train={dropout: 0.3, dropout_until: 0.9}",
    "data.fim={all: {window: 60}}",
    "checkpoint={every: 2, keep: 9}",
]

SCHEMA = pa.schema(
    {
        **dict.fromkeys(["id", "text", "language", "domain", "topic"], pa.string()),
        "quality_score": pa.float32(),
    }
)
WORDS = {
    ("en", "general"): "the river runs past an old mill and it’s turning — slowly at dawn",
    ("en", "math"): "let x^2 + y = \\frac{1}{3} then \\sum_i 42 holds for all n",
    ("en", "code"): "def return self.value ( ) : import os\n for item in range(10)",
    ("ru", "general"): "река течёт мимо старой мельницы и колесо медленно крутится — утром",
    ("zh", "general"): "河水 流过 古老的 磨坊， 水轮 在 清晨 慢慢 转动。",
}


def documents(count, seed=0):
    """Runs of words in their list's order, so that even a small model has something to learn."""
    draw = random.Random(seed)
    rows = []
    for number in range(count):
        (language, domain), words = list(WORDS.items())[number % len(WORDS)]
        words, start = words.split(" "), draw.randrange(20)
        text = " ".join(words[(start + i) % len(words)] for i in range(draw.randint(1, 40)))
        rows.append(
            {
                "id": f"{seed}-{number}",
                "text": f"{text} {seed}{number}",
                "language": language,
                "domain": domain,
                "topic": draw.choice(["sports", "science", None]),
                "quality_score": draw.choice([0.1, 0.7, 0.9, None]),
            }
        )
    return rows


def write_corpus(root, rows, shard_rows=150):
    shards = []
    for language in sorted({row["language"] for row in rows}):
        own = [row for row in rows if row["language"] == language]
        for start in range(0, len(own), shard_rows):
            path = root / "data" / language / f"part-{start // shard_rows:05d}.parquet"
            path.parent.mkdir(parents=True, exist_ok=True)
            added = [
                field
                for field in pa.Table.from_pylist(own).schema
                if field.name not in SCHEMA.names
            ]
            schema = pa.schema([*SCHEMA, *added])
            table = pa.Table.from_pylist(own[start : start + shard_rows], schema)
            pq.write_table(table, path)
            shards.append(
                {
                    "path": path.relative_to(root).as_posix(),
                    "language": language,
                    "rows": len(table),
                    "bytes": path.stat().st_size,
                    "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
                }
            )
    root.mkdir(exist_ok=True)
    (root / "manifest.json").write_text(json.dumps({"format_version": 1, "shards": shards}))
    return root


def small_config(corpus, *settings, staged=False):
    return load_config(STAGED if staged else SMALL, settings, [str(corpus)])


def metrics(run, key=None):
    rows = [json.loads(line) for line in run.metrics_file.read_text().splitlines()]
    return [row[key] for row in rows if key in row] if key else rows


def rewound(finished, path, step):
    """A copy of a run as a crash after `step` would have left it, with a later save cut short."""
    run = Run(shutil.copytree(finished.path, path))
    run.summary_file.unlink()
    run.final.rename(run.path / "checkpoints" / f".step-{step + 1:08d}.partial")
    for later in (other for other in run.steps if other > step):
        shutil.rmtree(run.checkpoint(later))
    with run.metrics_file.open("a") as file:
        file.write('{"step": 19, "lo')
    return run


def invoke(*arguments):
    return CliRunner().invoke(
        app, [str(argument) for argument in arguments], catch_exceptions=False
    )
