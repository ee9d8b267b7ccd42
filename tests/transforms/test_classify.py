import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError

from classifiers.examples import Example
from classifiers.train_bag import train_bag
from crawlmill.errors import UserError
from pipeline.curate import curate
from pipeline.recipe_files import load_recipe
from pipeline.runners import Runner
from transforms.classify import Classify

TEXTS = {"sea": "the waves and the tide reach the shore", "land": "the plough turns the dry soil"}
RECIPE = """
wet: {class: "transforms.classify:Classify", model: m.bin, column: wet, label: sea, min_score: 0.5}
place: {class: "transforms.classify:Classify", model: m.bin, column: place, writes: label}
"""


@pytest.fixture
def model(tmp_path):
    examples = [Example(text, label) for label, text in TEXTS.items()] * 5
    train_bag(examples, tmp_path / "m.bin", 0.05, regression=False, languages=[])
    return str(tmp_path / "m.bin")


def test_each_classifier_fills_its_column_from_the_recipe(model, tmp_path, write_jsonl):
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    source = write_jsonl(tmp_path / "in.jsonl", [{"text": text} for text in TEXTS.values()])
    recipe = load_recipe(str(tmp_path / "recipe.yaml"), only=["wet", "place"])
    curate([source], tmp_path / "out", recipe, Runner(workers=1))
    [row] = pq.read_table(tmp_path / "out/data").to_pylist()
    assert (row["text"], row["place"], row["wet"] > 0.5) == (TEXTS["sea"], "sea", True)
    assert pq.read_table(tmp_path / "out/removed")["stage"].to_pylist() == ["wet"]


def test_other_languages_get_no_value(model, make_document):
    stage = Classify(model=model, column="wet", label="sea", min_score=0.5, languages="de")
    assert stage.check_batch([document := make_document(TEXTS["land"])]) == [None]
    assert document.columns == {}


def test_mistakes_are_named_before_the_job(model):
    with pytest.raises(UserError, match=r"the column wet: name the label .* land, sea"):
        Classify(model=model, column="wet").model_files()
    with pytest.raises(ValidationError, match="need `writes: score`"):
        Classify(model=model, column="wet", writes="label", min_score=1)
