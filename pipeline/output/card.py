"""The data set card, whose front matter tells Hugging Face where each language's shards are."""

import yaml

from pipeline.output.manifest import Manifest

BODY = """\
# A crawlmill corpus

{kept:,} web documents, kept of {read:,} by crawlmill {version}. The text belongs to its publishers.
`manifest.json` has the recipe and each shard's SHA-256, and `report.html` shows what was removed.

```python
from datasets import load_dataset

everything = load_dataset("THIS_FOLDER", split="train")
one_language = load_dataset("THIS_FOLDER", "{example}", split="train")
```

| language | documents |
| --- | ---: |
{languages}

| stage | documents removed |
| --- | ---: |
{stages}
"""


def card(manifest: Manifest) -> str:
    counts = manifest["counts"]
    folders = {"default": "*", **{language: language for language in counts["languages"]}}
    configs = [
        {
            "config_name": name,
            "data_files": [{"split": "train", "path": f"data/{folder}/*.parquet"}],
        }
        for name, folder in folders.items()
    ]
    front = {
        "language": list(counts["languages"]),
        "task_categories": ["text-generation"],
        "tags": ["crawlmill"],
        "configs": configs,
    }
    removed = {stage: sum(reasons.values()) for stage, reasons in counts["stages"].items()}
    body = BODY.format(
        kept=counts["kept"],
        read=counts["read"],
        version=manifest["crawlmill_version"],
        example=next(iter(counts["languages"]), "en"),
        languages=_rows(counts["languages"]),
        stages=_rows(removed),
    )
    return f"---\n{yaml.safe_dump(front, sort_keys=False)}---\n\n{body}"


def _rows(counts: dict[str, int]) -> str:
    return "\n".join(f"| {name} | {count:,} |" for name, count in counts.items() if count)
