import re
from pathlib import Path

import pytest

from crawlmill.errors import UserError
from trainer.config.loading import load_config, preset_names
from trainer.config.schema import Config
from trainer.files import name_corpora

CLEAN = """\
extends: tiny
optimizer:
  lr: 0.0003
data:
  sources:
    nordic: {language: ["no", "sv"], domain: [general]}
  mix: {nordic: 1, code: 3}
train:
  steps: 20000
"""


def from_bytes(tmp_path, content):
    path = tmp_path / "config.yaml"
    path.write_bytes(content)
    return load_config(str(path))


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").encode(),
        CLEAN.replace("0.0003", "3e-4").encode(),
        CLEAN.replace("20000", "2e4").encode(),
        CLEAN.replace("20000", "20_000").encode(),
        CLEAN.replace('"', "").encode(),
        CLEAN.replace('["no", "sv"], domain: [general]', '"NO, sv", domain: General').encode(),
        CLEAN.replace("nordic: 1, code: 3", "Code: 3, math: 0, nordic: 1").encode(),
    ],
)
def test_a_config_as_people_type_it_reads_like_a_clean_one(typed, tmp_path):
    config = from_bytes(tmp_path, typed)
    assert config.as_yaml() == from_bytes(tmp_path, CLEAN.encode()).as_yaml()
    assert config.data.sources["nordic"].language == ("no", "sv")
    assert (config.optimizer.lr, config.train.steps) == (3e-4, 20_000)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "must hold keys and values"),
        (b"extends: tiny\ntrain: {steps: 1}\ntrain: {seed: 2}", "train is repeated"),
        (b"extends: tiny\ntrain:\n\tsteps: 1", "line 3"),
        (b"extends: config.yaml", "extends itself"),
        (b"extends: tny", "did you mean 'tiny'"),
        (b"format_version: 2", "format version 2"),
        (b"extends: tiny # caf\xe9", "not valid YAML"),
        (b"train: {steps: 1}", "model is missing"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(content, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        from_bytes(tmp_path, content)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("train.step=5", "unknown key 'step'; did you mean 'steps'"),
        ("train.steps=1.5", "train.steps"),
        ("train.steps=nan", "train.steps"),
        ("train.steps", "KEY=VALUE"),
        ("optimizer.lr=inf", "finite"),
        ("optimizer.lr=0,001", "valid number"),
        ("data.mix=lama3", "did you mean 'llama3'"),
        ("data.mix={maths: 1}", "did you mean 'math'"),
        ("data.mix={code: 0}", "weight above 0"),
        ("data.mix.code=30", "set it as a whole"),
        ("model.kv_heads=3", "must divide heads"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_cause(setting, cause):
    with pytest.raises(UserError, match=cause):
        load_config("tiny-stages", [setting])


def test_sections_merge_but_a_mix_is_replaced():
    config = load_config("tiny-stages", ["anneal={mix: {code: 1}}", "long_context=null"])
    assert (config.anneal.tokens, config.anneal.mix) == (60_000, {"code": 1})
    assert config.long_context is None


@pytest.mark.parametrize("name", preset_names())
def test_a_resolved_config_reads_back_the_same(name, tmp_path):
    config = load_config(name, corpora=["no=/data/null"])
    assert from_bytes(tmp_path, config.as_yaml().encode()) == config


def test_corpora_are_named_after_their_folder_unless_given_a_name():
    arguments = ["out/Web/", "s3://bucket/date=2024", "code=out/web"]
    assert list(name_corpora(arguments)) == ["web", "date=2024", "code"]
    with pytest.raises(UserError, match="two corpora are called"):
        name_corpora(["a/web", "b/web"])


def test_the_docs_name_every_key():
    def keys(schema):
        parts = [schema, *schema["$defs"].values()]
        return {key for part in parts for key in part.get("properties", ())}

    page = (Path(__file__).parents[2] / "docs/training-config.md").read_text()
    named = set(re.findall(r"\w+", " ".join(re.findall("`(.*?)`", page))))
    assert keys(Config.model_json_schema()) - named == {"format_version"}
