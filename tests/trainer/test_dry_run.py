"""Steps of the large presets, as one rank of their real number."""

import pytest

from tests.trainer.support import invoke
from trainer.config.loading import load_config
from trainer.dry_run import FITTING, GIB, heaviest_segment
from trainer.parallel.layout import Layout
from trainer.parallel.rehearsal import rehearse


def memory(name, *settings, stage=0):
    config = load_config(name, settings)
    config = config.with_vocabulary(config.tokenizer.vocab_size)
    layout = Layout.of(config, config.parallel.planned_gpus)
    rank = stage * layout.ranks_a_stage
    return rehearse(config, layout, heaviest_segment(config, layout), rank)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("llama3-8b", []), ("llama3-70b", ["model.layers=4"]), ("llama3-405b", ["model.layers=30"])],
)
def test_a_large_layout_takes_a_step(name, settings):
    """Fewer layers save a minute; `pretrain --dry-run` takes them all."""
    assert GIB < memory(name, *settings).peak < FITTING


@pytest.mark.parametrize(("gpus", "data"), [(8192, 64), (16_384, 128)])
def test_the_405b_layout_is_the_papers(gpus, data):
    layout = Layout.of(config := load_config("llama3-405b"), gpus)
    assert (layout.tensor, layout.pipeline, layout.at(8192).data) == (8, 16, data)
    assert layout.at(heaviest_segment(config, layout).seq_len).context == 16


def test_the_meter_finds_the_weights_and_what_recomputation_saves():
    small = ["model.layers=4", "tokenizer.vocab_size=512", "parallel.planned_gpus=2"]
    kept, again = (memory("1b", *small, f"runtime.activation_checkpointing={on}") for on in "01")
    parameters = load_config("1b", small).with_vocabulary(512).model.parameters
    assert kept.at_rest == pytest.approx(12 * parameters / 2, rel=1e-3)
    a_layer = 16_384 * 2 * (4 * 8192 + 8 * 2048)  # bytes, roughly
    assert kept.peak - again.peak == pytest.approx(3 * a_layer, rel=0.2)


def test_a_layout_that_is_too_small_is_said_not_to_fit():
    options = ["--set=model.layers=1", "--set=runtime.micro_batch_tokens=1e6", "--nproc=1"]
    assert "does not fit 80 GB" in invoke("pretrain", "--config=1b", *options, "--dry-run").stdout


def test_a_pipeline_is_rehearsed_at_both_ends_and_in_the_middle():
    layout = ["--set=parallel={pipeline: 3, tensor: 2}", "--nproc=12"]
    result = invoke("pretrain", *layout, "--dry-run")
    assert "on 3 of 12 ranks" in result.stderr and "which fits 80 GB" in result.stdout
