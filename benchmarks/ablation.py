"""The corpora and targets of docs/ablation.md.

python -m benchmarks.ablation DATA OUT [--arm NAME]...     then benchmarks.ablation_runs OUT
"""

import hashlib
import json
import shutil
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import typer

from benchmarks import crawls
from benchmarks.workbench import Workbench
from classifiers.building.sources import is_test, rows
from crawlmill.atomic import write_json
from crawlmill.rows import read_rows
from pipeline.curate import curate
from pipeline.recipe_files import load_recipe

PEER = "datatrove"
RECIPES = {
    "unfiltered": load_recipe(only=["extract", "domain"]),
    "default": load_recipe(),
    "best": load_recipe("best"),
}
C4_TEXTS, EDUCATIONAL_SCORE = 500, 3


def write_pool(data: Path, pool: Path) -> None:
    raw = ((row["url"], row["html"].encode()) for row in rows(data / "raw/html.jsonl.xz"))
    crawls.write_crawl(pool, chain(crawls.page_sets(data), raw))
    for name in ("raw/text", "labels/topic-format"):
        texts = ({"url": r["url"], "text": r["text"]} for r in rows(data / f"{name}.jsonl.xz"))
        _write_lines(pool / f"{name.replace('/', '-')}.jsonl", texts)


def write_targets(data: Path, out: Path) -> None:
    educational = rows(data / "labels/edu-english.jsonl.xz")
    targets = {
        "wikipedia": [r for r in rows(data / "clean/wikipedia.jsonl.xz") if r["language"] == "en"],
        "c4": list(rows(data / "clean/c4.jsonl.xz"))[:C4_TEXTS],
        "educational": [r for r in educational if is_test(r) and r["score"] >= EDUCATIONAL_SCORE],
    }
    for name, texts in targets.items():
        _write_lines(out / f"{name}.jsonl", ({"text": row["text"]} for row in texts))
    _write_lines(out / "arc_easy.jsonl", rows(data / "evals/arc_easy.jsonl.xz"))


def _write_lines(path: Path, items: Iterable[dict[str, object]]) -> None:
    path.write_text("".join(json.dumps(item) + "\n" for item in items))


def texts_of(arm: str, workbench: Workbench) -> list[str]:
    """Ours give their English general text, and datatrove all that it keeps."""
    pool, peer, ours = (workbench.folder / f"pool{end}" for end in ("", f"-{PEER}", "-ours"))
    if not pool.exists():
        write_pool(workbench.data, pool)
    if arm != PEER:
        curate([str(pool)], str(ours), RECIPES[arm])
        table = pq.read_table(ours / "data/en", filters=[("domain", "=", "general")])
        return table["text"].to_pylist()
    if not peer.exists():
        workbench.peer("pool", pool)
        shutil.copytree(workbench.folder / "out-peer/jsonl", peer)
    return [row["text"] for path in peer.iterdir() for _, row in read_rows(path)]


def write_corpus(texts: list[str], folder: Path) -> None:
    """Bare text in one form for all arms, so that no column tells them apart."""
    columns = {"id": pa.array(map(str, range(len(texts)))), "text": pa.array(sorted(texts))}
    columns |= {name: pa.nulls(len(texts), pa.string()) for name in ("language", "domain", "topic")}
    folder.mkdir(exist_ok=True)
    path = folder / "0.parquet"
    pq.write_table(pa.table(columns | {"quality_score": pa.nulls(len(texts))}), path)
    shard = {"path": path.name, "language": "en", "rows": len(texts), "bytes": path.stat().st_size}
    shard["sha256"] = hashlib.sha256(path.read_bytes()).hexdigest()
    write_json(folder / "manifest.json", {"format_version": 1, "shards": [shard]})


def main(
    data: Path, out: Path, arm: list[str] | None = None, bench: Path = Path("build/bench")
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    write_targets(data, out)
    workbench = Workbench(data, bench)
    for name in arm or (PEER, *RECIPES):
        write_corpus(texts := texts_of(name, workbench), out / name)
        print(f"{name}: {len(texts):,} texts, {sum(len(t.encode()) for t in texts) / 1e6:.1f} MB")


if __name__ == "__main__":
    typer.run(main)
