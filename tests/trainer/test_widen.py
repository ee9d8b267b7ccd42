import json
import shutil

import pytest
import torch
import transformers
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig

from crawlmill.errors import UserError
from tests.trainer.models import logits, random_pieces, saved_engine
from tests.trainer.support import SMALL, invoke, metrics, small_config
from trainer.data.packing import pack
from trainer.pretrain import pretrain
from trainer.pretrained.origin import find_origin
from trainer.pretrained.weights import Weights
from trainer.run import Run
from trainer.widen.command import widen

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
IDS = torch.arange(40)[None] * 7
TEXT = (
    "The river rose overnight, and by morning the lower town stood in half a metre of water. "
    "Volunteers carried sandbags to the school, where forty families had found shelter."
)


def loaded(folder, dtype=torch.float32):
    model, problems = AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, output_loading_info=True
    )
    assert not any(problems.values())
    return model.requires_grad_(False)


def saved(folder, kind="Mistral", **settings):
    torch.manual_seed(0)
    shape = {"hidden_size": 128, "intermediate_size": 192, "num_hidden_layers": 2}
    shape |= {"num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 450}
    config = getattr(transformers, f"{kind}Config")(**shape | settings, initializer_range=0.1)
    model = AutoModelForCausalLM.from_config(config)
    for gains in (parameter for parameter in model.parameters() if parameter.ndim == 1):
        torch.nn.init.normal_(gains, 1, 0.3)
    model.bfloat16().save_pretrained(folder)
    return str(folder)


def quantised(source, folder, kind, nested):
    config = BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type=kind, bnb_4bit_use_double_quant=nested
    )
    model = AutoModelForCausalLM.from_pretrained(source, quantization_config=config)
    model.save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    ("kind", "settings", "shape"),
    [
        ("Mistral", {}, (153, None, None)),
        ("Mistral", {"num_attention_heads": 8}, (128, 200, 10)),
        ("Llama", {"tie_word_embeddings": True}, (156, 256, 6)),
        ("Llama", {"num_key_value_heads": 4}, (160, None, 5)),
    ],
)
def test_transformers_gives_the_same_logits(kind, settings, shape, tmp_path):
    source = saved(tmp_path / "source", kind, **settings)
    before = {path: path.read_bytes() for path in (tmp_path / "source").iterdir()}
    assert widen(source, tmp_path / "wide", *shape).logit_difference < 1e-4
    old, new = loaded(source), loaded(tmp_path / "wide")
    assert (type(new), new.config.hidden_size) == (type(old), shape[0])
    torch.testing.assert_close(new(IDS).logits, old(IDS).logits, atol=1e-4, rtol=0)
    assert loaded(tmp_path / "wide", "auto")(IDS).logits.dtype == torch.bfloat16
    assert {path: path.read_bytes() for path in (tmp_path / "source").iterdir()} == before


def test_random_weights_are_an_option_and_their_effect_is_reported(tmp_path):
    source = saved(tmp_path / "source")
    assert widen(source, tmp_path / "wide", 160, keeps_function=False).logit_difference > 0.1
    old, new = (loaded(f).model.layers[0].mlp.down_proj.weight for f in (source, tmp_path / "wide"))
    assert torch.equal(new[:128], old) and 0.9 < new[128:].std() / old.std() < 1.1


@pytest.mark.parametrize(("kind", "nested"), [("nf4", True), ("fp4", False)])
@pytest.mark.parametrize("shape", [(160, 224, None), (192, None, 6)])
def test_a_4_bit_model_stays_4_bit_and_keeps_every_weight(kind, nested, shape, tmp_path):
    from bitsandbytes.functional import dequantize_4bit

    source = quantised(saved(tmp_path / "plain"), tmp_path / "source", kind, nested)
    assert widen(source, tmp_path / "wide", *shape).logit_difference < 0.05  # of 16-bit gains
    old, new = (loaded(folder, "auto") for folder in (source, tmp_path / "wide"))
    for folder, model in ((source, old), (tmp_path / "wide", new)):
        weight = model.model.layers[1].mlp.up_proj.weight
        ours = Weights(find_origin(str(folder))).read("layers.1.mlp.up_proj.weight")
        theirs = dequantize_4bit(weight.data, weight.quant_state)
        assert weight.quant_state.quant_type == kind
        torch.testing.assert_close(ours.float().to(theirs.dtype), theirs)
    assert abs(new(IDS, labels=IDS).loss - old(IDS, labels=IDS).loss) < 0.01
    assert new.generate(IDS, max_new_tokens=3, min_new_tokens=3).shape == (1, 43)
    with pytest.raises(UserError, match=r"blocks of 32.* nearest that can: 160 or 192"):
        widen(source, tmp_path / "other", 176)


@pytest.mark.parametrize(
    "model",
    [
        "{qk_norm: true}",
        "{norm: layer, positions: alibi, parallel_block: true, tie_embeddings: true}",
    ],
)
def test_our_own_run_widens_and_its_new_channels_learn(model, corpus, tmp_path):
    first, wide, second = (Run(tmp_path / name) for name in ("first", "wide", "second"))
    reached = pretrain(small_config(corpus, f"model={model}"), first)["held_out_loss"]
    result = invoke("widen", first.path, "--hidden-size=80", "--ffn-size=128", "--out", wide.path)
    assert "64 -> 80" in result.stdout and "largest logit difference" in result.stdout
    old, new = (saved_engine(run.final).model for run in (first, wide))
    batch = pack(random_pieces([20]), 20)
    torch.testing.assert_close(logits(new, batch), logits(old, batch), atol=1e-4, rtol=0)
    assert invoke("generate", wide.path, "the").exit_code == 0

    settings = [f"train.init_from={wide.path}", "train.steps=6", "data.held_out=0.1"]
    settings += ["runtime.precision=float32"]
    options = [f"--set={setting}" for setting in (*settings, "train.seq_len=32", "eval.tokens=200")]
    assert invoke("pretrain", "--data", corpus, "--out", second.path, *options).exit_code == 0
    assert second.summary()["initial_held_out_loss"] == pytest.approx(reached, abs=1e-4)
    assert second.summary()["held_out_loss"] < reached
    before, after = (
        m.layers[0].mlp.down_proj.weight for m in (new, saved_engine(second.final).model)
    )
    assert (before != after)[64:, 96:].all()


@pytest.fixture
def mistral(staged_run, tmp_path):
    source = saved(tmp_path / "source", sliding_window=32)
    shutil.copytree(staged_run.tokenizer, source, dirs_exist_ok=True)
    return source


def test_pretrain_starts_from_a_hub_model_on_any_layout(mistral, corpus, tmp_path):
    (config := tmp_path / "config.yaml").write_text(
        f"extends: tiny\ntrain: {{init_from: {mistral}, steps: 3, seq_len: 32, batch_tokens: 64}}"
        "\nruntime: {precision: float32}"
    )
    one, two = Run(tmp_path / "one"), Run(tmp_path / "two")
    arguments = ["pretrain", "--data", corpus, "--config", config, "--set=eval.tokens=99", "--out"]
    assert "length of at most 32" in invoke(*arguments, one.path, "--set=train.seq_len=64").stderr
    assert invoke(*arguments, one.path, "--set=optimizer.lr=1e-12").exit_code == 0
    invoke(*arguments, two.path, "--set=optimizer.lr=1e-12", "--set=parallel.tensor=2", "--nproc=2")
    assert metrics(two, "loss") == pytest.approx(metrics(one, "loss"), abs=1e-4)
    batch = pack(random_pieces([20]), 20)
    expected = loaded(mistral)(torch.from_numpy(batch.inputs)[None]).logits[0]
    torch.testing.assert_close(
        logits(saved_engine(one.final).model, batch), expected, atol=1e-4, rtol=0
    )
    spelt_out = ["--config", SMALL, f"--set=train.init_from={mistral}", "--out", tmp_path / "three"]
    assert "model.dim is 64, but 128" in invoke("pretrain", "--data", corpus, *spelt_out).stderr


@pytest.mark.parametrize(
    ("options", "changes", "message"),
    [
        (["--hidden-size=100"], {}, "has 128 already. The nearest that can: 132"),
        (["--hidden-size=150"], {}, "multiple of its 4 heads. The nearest that can: 148 or 152"),
        (["--hidden-size=128"], {}, "has that shape already"),
        (["--hidden-size=140", "--heads=7"], {}, "The nearest that can: 6 or 8"),
        (["--hidden-size=160"], {"model_type": "gpt2"}, "only Llama, Mistral"),
        (["--hidden-size=160"], {"attention_bias": True}, "attention_bias"),
        (["--hidden-size=160"], {"num_hidden_layers": 3}, "lacks the tensor"),
        (["--hidden-size=160"], {"intermediate_size": 96}, "config.json implies"),
        (["--hidden-size=160"], {"quantization_config": {"bits": 4}}, "not by bitsandbytes"),
    ],
)
def test_what_cannot_work_is_refused(options, changes, message, tmp_path):
    source, path = saved(tmp_path / "source", "Llama"), tmp_path / "source/config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    result = invoke("widen", source, *options, "--out", tmp_path / "wide")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["source"]


def test_smollm2_from_576_to_720(tmp_path):
    assert invoke("widen", SMOL, "--hidden-size=720", "--out", tmp_path).exit_code == 0
    ids = AutoTokenizer.from_pretrained(tmp_path)(TEXT, return_tensors="pt").input_ids
    old, new = (loaded(name)(ids).logits for name in (SMOL, tmp_path))
    torch.testing.assert_close(new, old, atol=1e-3, rtol=0)
