"""The corpora and targets of docs/ablation.md, packed small enough to take to a GPU.

python -m benchmarks.ablation DATA OUT     then there: python -m benchmarks.ablation_runs OUT
"""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import typer

from benchmarks import crawls
from benchmarks.workbench import Workbench
from classifiers.building.sources import is_test, rows
from crawlmill.rows import read_rows
from pipeline.curate import curate
from pipeline.recipe import Recipe
from pipeline.recipe_files import load_recipe
from transforms.text.words import SENTENCE_ENDS

LEFT_OUT = {
    "no-quality": ["quality"],
    "no-junk": ["junk", "safety"],
    "no-rules": ["repetition", "heuristics", "token_kl"],
}
C4_TEXTS, EDUCATIONAL_SCORE = 500, 3


def recipes() -> dict[str, Recipe]:
    return {
        "default": load_recipe(),
        "unfiltered": load_recipe(only=["extract", "domain"]),
        "best": load_recipe("best"),
        **{
            arm: load_recipe(settings=[f"{stage}.enabled=false" for stage in stages])
            for arm, stages in LEFT_OUT.items()
        },
    }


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


def arm_texts(pool: Path, peer: Path, work: Path) -> Iterator[tuple[str, str, str]]:
    """Arm, URL and text. Ours give their English general text, and datatrove all that it keeps."""
    for path in sorted(peer.iterdir()):
        yield from (("datatrove", r["metadata"]["url"], r["text"]) for _, r in read_rows(path))
    for arm, recipe in recipes().items():
        curate([str(pool)], str(work), recipe)
        table = pq.read_table(work / "data/en", filters=[("domain", "=", "general")])
        for row in table.to_pylist():
            texts = {arm: row["text"]} | (_trials(row["text"]) if arm == "default" else {})
            yield from ((name, row["url"], text) for name, text in texts.items() if text)


def _trials(text: str) -> dict[str, str]:
    """Two things that datatrove does and we do not: FineWeb's rules for lines, and C4's cuts."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    sentences = sum(line.endswith(SENTENCE_ENDS) for line in lines) / len(lines)
    short = sum(len(line) <= 30 for line in lines) / len(lines)
    long = (line for line in lines if len(line.split()) >= 4 or line.endswith(SENTENCE_ENDS))
    return {
        "line-rules": text if sentences >= 0.12 and short <= 0.67 else "",
        "line-cuts": "\n".join(long),
    }


def pack(texts: Iterable[tuple[str, str, str]], path: Path) -> None:
    """Each text once, with its arms. Versions of a page stand together, so they compress well."""
    arms = defaultdict(list)
    for arm, url, text in texts:
        arms[url, text].append(arm)
    table = pa.Table.from_pylist([{"text": key[1], "arms": arms[key]} for key in sorted(arms)])
    pq.write_table(table, path, compression="zstd", compression_level=7, use_dictionary=False)


def main(data: Path, out: Path, bench: Path = Path("build/bench")) -> None:
    workbench, pool, peer = Workbench(data, bench), bench / "pool", bench / "pool-datatrove"
    if not pool.exists():
        write_pool(data, pool)
    if not peer.exists():
        workbench.peer("pool", pool)
        shutil.copytree(bench / "out-peer/jsonl", peer)
    out.mkdir(parents=True, exist_ok=True)
    write_targets(data, out)
    pack(arm_texts(pool, peer, bench / "pool-ours"), out / "texts.parquet")


if __name__ == "__main__":
    typer.run(main)
