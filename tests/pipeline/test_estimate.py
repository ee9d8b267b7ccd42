import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline import estimate
from pipeline.cli.funnel import forecast
from pipeline.curate import dry_run
from pipeline.recipe_files import load_recipe
from pipeline.runners import Runner

RECIPE = load_recipe(only=["minhash"])


def test_a_small_input_is_run_whole_and_nothing_is_written(sample_crawl, sample_corpus, tmp_path):
    found = dry_run([sample_crawl], tmp_path / "out", load_recipe(), Runner())
    counts = json.loads((sample_corpus / "manifest.json").read_text())["counts"]
    assert (found.read, found.kept) == (counts["read"], counts["kept"])
    assert "from 100% of the input" in forecast(found, False)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("form", ["jsonl", "jsonl.gz", "parquet", "html"])
def test_a_sample_scales_up_with_its_duplicates(form, tmp_path, monkeypatch):
    rng = random.Random(0)
    texts = [" ".join(f"w{rng.randrange(9999)}" for _ in range(60)) for _ in range(2000)]
    texts = rng.sample(texts + texts[:100] * 10, 3000)
    (folder := tmp_path / "input").mkdir()
    lines = "\n".join(json.dumps({"text": text}) for text in texts).encode()
    if form == "parquet":
        pq.write_table(pa.table({"text": texts}), folder / "a.parquet")
    elif form == "html":
        for number, text in enumerate(texts):
            (folder / f"{number}.html").write_text(f"<p>{text}")
    else:
        (folder / f"a.{form}").write_bytes(gzip.compress(lines) if "gz" in form else lines)
    size = sum(path.stat().st_size for path in folder.iterdir())
    monkeypatch.setattr(estimate, "SAMPLE_BYTES", size // 4)
    found = dry_run([folder], tmp_path / "out", RECIPE, Runner())
    assert found.share < 0.3
    assert found.read == pytest.approx(3000, rel=0.1)
    assert found.kept == pytest.approx(2000, rel=0.2)
