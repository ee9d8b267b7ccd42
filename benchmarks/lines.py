"""How `line_dedup` agrees with people's verdicts: `python -m benchmarks.lines DATA`.

The pages are few, so a line counts as frequent here if two of them have it.
"""

import json
import lzma
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq

from pipeline.curate import curate
from pipeline.recipe_files import load_recipe


def cut_lines(data: Path, rule: str) -> Counter[str]:
    """The lines that a rule cuts, by what people said of them."""
    with lzma.open(data / "labels/lines.jsonl.xz") as file:
        pages = list(map(json.loads, file))
    recipe = load_recipe(
        settings=["line_dedup.max_count=1", f"line_dedup.cut={rule}"], only=["line_dedup"]
    )
    with tempfile.TemporaryDirectory() as name:
        rows = ({"id": n, "text": "\n".join(page["lines"])} for n, page in enumerate(pages))
        Path(name, "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
        curate([f"{name}/in.jsonl"], f"{name}/out", recipe)
        table = pq.read_table(f"{name}/out/data").to_pydict()
    texts, cut = dict(zip(table["id"], table["text"], strict=True)), Counter[str]()
    for number, page in enumerate(pages):
        left = Counter("".join(line.split()) for line in texts.get(str(number), "").split("\n"))
        for line, keep in sorted(
            zip(page["lines"], page["keep"], strict=True), key=lambda x: -x[1]
        ):
            left[key := "".join(line.split())] -= 1
            cut["good" if keep else "furniture"] += bool(key) and left[key] < 0
    return cut


if __name__ == "__main__":
    for rule in ("furniture", "all"):
        print(rule, dict(cut_lines(Path(sys.argv[1]), rule)))
