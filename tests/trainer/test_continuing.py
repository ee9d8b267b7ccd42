"""What a run takes over from the model that it starts from, and from the release that began it."""

import json
from pathlib import Path

import pytest
from transformers import AutoConfig, AutoTokenizer

from crawlmill.errors import UserError
from tests.trainer.support import invoke, metrics, rewound, small_config
from trainer.config.loading import load_config
from trainer.export import export
from trainer.parallel import machine
from trainer.pretrain import pretrain
from trainer.run import Run

TEMPLATE = "{% for message in messages %}{{ message.content }}!{% endfor %}"


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture(scope="module")
def parent(staged_run, tmp_path_factory):
    """Like SmolLM2: a long context, no BOS before a text, an unknown token and a chat template."""
    folder = tmp_path_factory.mktemp("parent")
    export(staged_run, 8, folder, "float32")
    edit(folder / "config.json", max_position_embeddings=8192)
    edit(folder / "tokenizer.json", post_processor=None)
    edit(folder / "tokenizer_config.json", unk_token="<|end_of_text|>", chat_template=TEMPLATE)
    return folder


def test_an_export_has_its_parents_context_and_tokenizer(parent, corpus, tmp_path):
    start = parent
    for name in ("child", "grandchild"):
        pretrain(small_config(corpus, f"train.init_from={start}"), run := Run(tmp_path / name))
        start = run.path
    export(run, None, out := tmp_path / "out", "float32")
    assert AutoConfig.from_pretrained(out).max_position_embeddings == 8192
    assert (out / "tokenizer.json").read_bytes() == (parent / "tokenizer.json").read_bytes()
    ours, theirs = map(AutoTokenizer.from_pretrained, (out, parent))
    assert ours("the river") == theirs("the river")
    assert (ours.unk_token, ours.chat_template) == ("<|end_of_text|>", TEMPLATE)


def test_a_preset_leaves_the_optimizer_to_the_parent(parent, staged_run):
    def optimizer(start, *settings):
        return load_config("refact-tiny", [f"train.init_from={start}", *settings]).optimizer

    hub, own = optimizer(parent), optimizer(staged_run.path)
    assert (hub.name, hub.lr, hub.weight_decay, hub.decay) == ("adamw", 3e-5, 0.1, "linear")
    assert (own.lr, own.eps) == (3e-4, 1e-5)
    assert optimizer(staged_run.path, "train.batch_tokens=40").lr == 1.5e-4
    chosen = optimizer(staged_run.path, "optimizer={name: lion, lr: 0.5}")
    assert (chosen.lr, chosen.betas) == (0.5, (0.9, 0.99))


def test_text_that_a_parent_trained_on_is_never_held_out(corpus, tmp_path):
    pretrain(small_config(corpus, "data.held_out=0.02"), run := Run(tmp_path / "run"))
    export(run, None, tmp_path / "exported", "float32")
    for start in (f"train.init_from={path}" for path in (run.path, tmp_path / "exported")):
        assert load_config("tiny", [start]).data.held_out == 0.02
        with pytest.raises(UserError, match=r"set data\.held_out=0\.02"):
            pretrain(small_config(corpus, start), Run(tmp_path / "child"))
    assert not (tmp_path / "child").exists()


def test_the_command_that_began_a_run_in_0_2_resumes_it_in_float32(corpus, tmp_path, monkeypatch):
    (tmp_path / "then.yaml").write_text(
        (Path(__file__).parents[2] / "trainer/config/presets/0.2/tiny.yaml").read_text()
    )
    options = ["--data", corpus, "--set=train.steps=4", "--set=checkpoint.every=2"]
    options += ["--set=eval.tokens=99"]
    monkeypatch.setattr(machine, "cpu_has_bfloat16", lambda: False)
    then = Run(tmp_path / "then")
    invoke("pretrain", *options, "--config", tmp_path / "then.yaml", "--out", then.path)
    identity = json.loads((path := then.path / "crawlmill-run.json").read_text())
    path.write_text(json.dumps({key: identity[key] for key in identity if key != "defaults"}))

    monkeypatch.setattr(machine, "cpu_has_bfloat16", lambda: True)
    run = rewound(then, tmp_path / "now", 2)
    assert invoke("pretrain", *options, "--config=tiny", "--out", run.path).exit_code == 0
    assert metrics(run, "loss") == metrics(then, "loss") and run.has_old_defaults
