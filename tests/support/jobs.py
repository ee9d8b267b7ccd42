"""A crawl of several units, and ways to run a job on it and to look at what it left."""

import json
import random
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from crawlmill import storage
from pipeline.output.manifest import listed_files, require_manifest
from pipeline.output.tables import read_table
from pipeline.sample.crawl import write_sample
from pipeline.sample.warc import gzipped, response

CURATE = [sys.executable, "-m", "pipeline", "curate"]


def write_crawl(folder: Path) -> Path:
    """Images fill each WARC file to a unit's size at no cost; short texts make it two nodes."""
    write_sample(folder)
    rng = random.Random(0)
    for path in sorted(folder.glob("*.warc.gz")):
        kind = {"Content-Type": "image/png"}
        image = response(
            f"https://images.example/{path.name}", rng.randbytes(3_300_000), headers=kind
        )
        path.write_bytes(path.read_bytes() + gzipped(image))
    words = ["the", "of", "and", "river", "bridge", "winter", "market", "garden", "letter", "stone"]
    texts = [" ".join(rng.choices(words, k=12)) for _ in range(900)]
    lines = [
        json.dumps({"url": f"https://texts.example/{number % 980}", "text": texts[number % 900]})
        for number in range(1000)
    ]
    (folder / "texts.jsonl").write_text("\n".join(lines))
    return folder


def rows(out: str | Path) -> dict[str, list[dict[str, Any]]]:
    """Each output file's rows in order, with the input's folder taken off `source`."""
    tables = {}
    for entry in listed_files(require_manifest(str(out))):
        tables[entry["path"]] = read_table(f"{out}/{entry['path']}").to_pylist()
        for row in tables[entry["path"]]:
            if "source" in row:
                row["source"] = row["source"].rpartition("/")[2]
    return tables


def committed(out: str | Path) -> dict[str, storage.File]:
    """The markers of the extract and write units. A unit that is done again gets a new version."""
    paths = [
        path
        for path in storage.walk(f"{out}/work")
        if path.endswith(".json") and ("/work/extract-" in path or "/parts/" in path)
    ]
    return {file.path: file for file in storage.describe_all(paths)}


def start(*arguments: object, **options: Any) -> subprocess.Popen[str]:
    """Starts `crawlmill curate` as a terminal does, in a process group of its own."""
    command = [*CURATE, *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(
        command, stdout=pipe, stderr=pipe, text=True, process_group=0, **options
    )


def finish(*arguments: object, **options: Any) -> str:
    """Runs `crawlmill curate`, and returns what it printed."""
    job = start(*arguments, **options)
    output = "".join(job.communicate())
    if job.returncode:
        raise RuntimeError(f"exit status {job.returncode}:\n{output}")
    return output


def descendants(pid: int) -> list[int]:
    found: list[int] = []
    for task in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += map(int, task.read_text().split())
    return [*found, *(below for child in found for below in descendants(child))]


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except OSError:
        return False
