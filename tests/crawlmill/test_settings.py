import pytest

from crawlmill.errors import UserError
from crawlmill.settings import parse_setting, read_settings
from pipeline.recipe_files import load_recipe
from trainer.config.loading import load_config


@pytest.mark.parametrize("text", ["no", "off", "010", "0x10", "1:30", "2024-01-02", "1.2.3", "nan"])
@pytest.mark.parametrize("typed", [False, True])
def test_what_only_looks_like_another_type_stays_text(text, typed):
    assert parse_setting(f"key={text}", "", typed) == ("key", text)


@pytest.mark.parametrize(
    ("text", "value"),
    [("3", 3), ("-8_000", -8000), ("1e-3", 0.001), (".5", 0.5), ("2.5E3", 2500.0), ("True", True)],
)
def test_plain_numbers_are_typed_on_request(text, value):
    found = parse_setting(f"key={text}", "", typed=True)[1]
    assert (found, type(found)) == (value, type(value))
    assert parse_setting(f"key={text}", "")[1] == text


def test_recipes_and_configs_read_a_value_alike():
    settings = ["minhash.bands=010", "pii.enabled=no", "language.keep=no", "pii.max_density=1e-3"]
    recipe = load_recipe(settings=settings)
    assert (recipe.minhash.bands, recipe.pii.enabled) == (10, False)
    assert (recipe.language.keep, recipe.pii.max_density) == (("nb",), 0.001)
    config = load_config("tiny", ["train.steps=010", "optimizer.lr=1e-3"])
    assert (config.train.steps, config.optimizer.lr) == (10, 0.001)


def test_anchors_merge(tmp_path):
    (path := tmp_path / "a.yaml").write_text("a: &a {x: 1, y: ~}\nb: {<<: *a, x: 2}")
    assert read_settings(path)["b"] == {"x": "2", "y": None}


@pytest.mark.parametrize(
    "content", [b"a: 1\nA: 2", b"a: !!python/name:os.system", b"a: \xe9", b"[" * 5000, b"[a]: 1"]
)
def test_a_broken_file_gets_a_message(tmp_path, content):
    (path := tmp_path / "a.yaml").write_bytes(content)
    with pytest.raises(UserError, match=r"a\.yaml is not valid YAML"):
        read_settings(path)
