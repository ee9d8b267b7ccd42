"""The filters as a whole job runs them."""

import json
from statistics import fmean

import pyarrow.parquet as pq
import pytest

from benchmarks.filters import math_and_code_figures
from benchmarks.judging import removed_figures
from pipeline.curate import curate
from pipeline.recipe_files import load_recipe
from pipeline.runners import Runner

STORY = (
    "The old bridge was built of grey stone that came from a quarry in the hills. Carts crossed "
    "it for two centuries, and nobody thought to look at the piers. When a flood took one away, "
    "engineers found that timber lay under the rest. They rebuilt everything in concrete, and "
    "historians now study how the river shaped the town."
)
SECRETS = ["ann@gmail.com", "81.2.69.142", "4012888888881881", "DE89370400440532013000"]


def test_no_file_of_the_output_holds_personal_data(tmp_path):
    said, url = f"{STORY} See {', '.join(SECRETS)}.", "http://81.2.69.142/?to=ann@gmail.com"
    records = [
        {"url": url, "id": url, "text": said},
        {"url": f"{url}&2", "text": said},
        {"url": f"{url}&3", "id": "ann@gmail.com", "text": ""},
        {"url": f"{url}&4", "text": f"Die Fähre verlässt jeden Morgen den Hafen. {SECRETS}"},
        {"url": f"{url}&5", "text": f"This is too short to keep: {SECRETS}"},
        {"url": "http://a.xxx/ann@gmail.com", "text": said},
    ]
    lines = [*map(json.dumps, records), '{"text": "ann@gmail.com']
    (source := tmp_path / "input.jsonl").write_text("\n".join(lines))
    recipe = load_recipe(settings=["language.keep=en"])
    manifest = curate([source], tmp_path / "out", recipe, Runner(workers=1))
    assert (manifest["counts"]["kept"], manifest["counts"]["removed"]) == (1, 6)
    for path in filter(lambda p: p.is_file(), (tmp_path / "out").rglob("*")):
        content = (
            pq.read_table(path).to_pylist() if path.suffix == ".parquet" else path.read_bytes()
        )
        assert [secret for secret in SECRETS if secret in str(content)] == [], path


def test_no_excerpt_shows_a_page_that_was_dense_with_personal_data(tmp_path, write_jsonl):
    def directory(n):
        people = (f"Zebedee Quill{n}{k}, clerk of works: q{n}{k}@gmail.com" for k in range(9))
        return {"url": f"http://uni.example/staff/{n}", "text": "\n".join(people)}

    rows = [*map(directory, range(5)), {"url": "http://uni.example/bridge", "text": STORY}]
    counts = curate([write_jsonl(tmp_path / "in.jsonl", rows)], tmp_path / "out")["counts"]
    assert (counts["kept"], counts["stages"]["pii"]) == (1, {"dense_with_pii": 5})
    curate([tmp_path / "in.jsonl"], tmp_path / "none", load_recipe(settings=["language.keep=ja"]))
    for name in ("out/report.html", "out/summary.json", "none/report.html", "none/summary.json"):
        assert "Zebedee" not in (tmp_path / name).read_text()


@pytest.mark.parametrize("name", ["default", "best", "llama3", "fineweb"])
def test_a_recipe_survives_the_manifest(name):
    recipe = load_recipe(name)
    assert type(recipe).model_validate(recipe.as_json()) == recipe


def test_the_manifest_gets_no_credentials():
    recipe = load_recipe(settings=["blocklist.lists=https://ann:secret@a.org/list?key=secret"])
    assert recipe.as_json()["blocklist"]["lists"] == ["https://a.org/list"]


def test_what_the_default_recipe_removes(shared_data):
    figures = removed_figures(shared_data)
    shares = {group: fmean(map(bool, found["all"])) for group, found in figures.items()}
    assert min(shares["machine-made"], shares["adult pages"]) >= 0.72
    assert shares["informative"] <= 0.08


def test_math_and_code_survive(shared_data):
    figures = math_and_code_figures(shared_data)
    assert figures["pages_kept"] >= 0.9 * figures["pages"]
    assert (figures["math_kept"], figures["code_kept"]) == (figures["math"], figures["code"])
