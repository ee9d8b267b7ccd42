import pytest

from crawlmill.errors import UserError
from pipeline.recipe import Recipe
from pipeline.recipe_files import SHIPPED, load_recipe


@pytest.fixture
def saved(tmp_path):
    def save(text, name="recipe.yaml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize("name", [path.stem for path in SHIPPED.glob("*.yaml")])
def test_shipped_recipes_load(name):
    assert (load_recipe(name) == Recipe()) == (name == "default")


def test_settings_override_the_file_which_overrides_its_parent(saved):
    saved("minhash: {bands: 9, rows: 9, shingle_words: 9}", "base.yaml")
    path = saved("extends: base.yaml\nminhash: {bands: 20, rows: 20}")
    minhash = load_recipe(path, ["minhash.bands=30"]).minhash
    assert (minhash.bands, minhash.rows, minhash.shingle_words) == (30, 20, 9)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(saved, encoding):
    text = "\r\nLine-Dedup:\r\n  bucket_documents: 3e7\r\n\r\n  MAX_COUNT: '3'\r\nminhash:\r\n"
    assert load_recipe(saved(text, encoding=encoding)) == load_recipe(
        settings=["line_dedup.max_count=3"]
    )


def test_a_model_is_found_beside_its_recipe(saved):
    model = saved("", "my.ftz")
    assert load_recipe(saved("language: {model: my.ftz}")).language.model == model


def test_only():
    recipe = load_recipe(only=["MinHash", " url-dedup"])
    enabled = [name for name in Recipe.stage_names() if getattr(recipe, name).enabled]
    assert enabled == ["extract", "url_dedup", "minhash"]
    with pytest.raises(UserError, match="did you mean 'minhash'"):
        load_recipe(only=["minhsh"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("minhsh: {}", "unknown key minhsh; did you mean 'minhash'"),
        ("minhash: {band: 3}", "unknown key minhash.band; did you mean 'bands'"),
        ("minhash: {bands: 0}", "minhash.bands: .* greater than or equal to 1"),
        ("minhash: false", "minhash: expected a section"),
        ("minhash: {bands: 3}\nminhash: {rows: 3}", "minhash is repeated .* line 2"),
        ("minhash:\n\tbands: 3", "line 2"),
        ("- minhash", "no mapping from stages"),
        ("", "it is empty"),
        ("extends: recipe.yaml", "extends itself"),
        ("extends: missing", "no recipe 'missing'"),
        ("extract: {enabled: false}", "cannot be switched off"),
    ],
)
def test_mistakes_are_named(saved, text, message):
    with pytest.raises(UserError, match=message):
        load_recipe(saved(text))
