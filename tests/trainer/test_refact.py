"""The options of Refact's recipe, alone and together."""

import lion_pytorch
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from crawlmill.errors import UserError
from tests.trainer.models import CONFIG, logits, new_engine, random_pieces
from tests.trainer.support import REFACT, invoke, metrics, rewound, small_config
from trainer.config.loading import load_config
from trainer.config.schema import OptimizerConfig
from trainer.data.packing import pack
from trainer.generate import Sampling, sample
from trainer.model.attention import PerDocument
from trainer.model.dropout import StepDropout
from trainer.model.llama import Llama
from trainer.model.positions import Alibi, slopes
from trainer.optimizer import Optimizer
from trainer.pretrain import pretrain
from trainer.run import Run
from trainer.schedule import dropout_rate, main_rate, plan

ARCHITECTURE = {"positions": "alibi", "norm": "layer", "kv_heads": 1, "parallel_block": True}


@pytest.fixture(scope="module")
def refact_run(corpus, tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("refact"))
    pretrain(small_config(corpus, *REFACT), run)
    return run


def test_the_preset_has_the_published_size():
    config = load_config("refact-1.6b")
    model = config.with_vocabulary(config.tokenizer.vocab_size).model
    parallel = model.model_copy(update={"parallel_block": True})
    with torch.device("meta"):
        built = [sum(p.numel() for p in Llama(each).parameters()) for each in (model, parallel)]
    assert built == [1_585_842_176, parallel.parameters] and model.parameters == built[0]


def test_slopes():
    assert slopes(8) == [2**-n for n in range(1, 9)]
    assert slopes(12) == pytest.approx([*slopes(8), 2**-0.5, 2**-1.5, 2**-2.5, 2**-3.5])


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.03)])
def test_alibi_equals_a_matrix_of_biases(dtype, tolerance):
    lengths, generator = [700, 3, 40], torch.Generator().manual_seed(0)
    q, k, v = (torch.randn(743, heads, 16, generator=generator) for heads in (12, 1, 1))
    place = torch.from_numpy(pack(random_pieces(lengths), 743).positions)
    alibi = Alibi.at(place, CONFIG.model_copy(update={"heads": 12}))
    ours = alibi.attend(PerDocument(lengths), *(x.to(dtype) for x in (q, k, v)), first_head=0)

    document = torch.arange(3).repeat_interleave(torch.tensor(lengths))
    bias = -torch.tensor(slopes(12))[:, None, None] * (place[:, None] - place)
    scores = torch.einsum("thk,sk->hts", q, k[:, 0]) / 4 + bias
    weights = scores.masked_fill(~(document[:, None] == document).tril(), -torch.inf).softmax(-1)
    expected = torch.einsum("hts,sk->thk", weights, v[:, 0])
    torch.testing.assert_close(ours.float(), expected, atol=tolerance, rtol=0)


def test_documents_stay_apart_and_the_kv_cache_gives_the_same_tokens():
    model = new_engine(CONFIG.model_copy(update=ARCHITECTURE)).model
    first, second = random_pieces([9, 14])
    other = random_pieces([9], seed=1)[0]
    before, after = (logits(model, pack([one, second], 23)) for one in (first, other))
    assert not torch.equal(before[:9], after[:9]) and torch.equal(before[9:], after[9:])
    assert next(sample(model, second.inputs.tolist(), 1, 128, Sampling(0))) == before[-1].argmax()
    new = list(sample(model, [3, 1], 9, 128, Sampling(0)))
    assert new[4:] == list(sample(model, [3, 1, *new[:4]], 5, 128, Sampling(0)))


def test_lion_matches_lion_pytorch_step_for_step():
    torch.manual_seed(0)
    ours, theirs = torch.nn.Linear(7, 5, bias=False), torch.nn.Linear(7, 5, bias=False)
    theirs.load_state_dict(ours.state_dict())
    settings = {"lr": 1e-2, "betas": (0.95, 0.98), "weight_decay": 0.8}
    optimizer = Optimizer(ours, OptimizerConfig(name="lion", **settings))
    reference = lion_pytorch.Lion(theirs.parameters(), **settings)
    for _ in range(50):
        ours.weight.grad = torch.randn(5, 7)
        theirs.weight.grad = ours.weight.grad.clone()
        optimizer.step(1e-2)
        reference.step()
        assert torch.equal(ours.weight, theirs.weight)
    assert OptimizerConfig(name="Lion", lr=1).betas == (0.9, 0.99)


def test_the_rate_and_the_dropout_fall_in_straight_lines():
    config = load_config("refact-tiny", ["train.steps=100", "optimizer={lr: 1, warmup_steps: 20}"])
    assert [main_rate(config, step) for step in (10, 20, 60, 100)] == [0.5, 1, 0.5, 0]
    assert [dropout_rate(config, step) for step in (1, 11, 21, 99)] == [0.1, 0.05, 0, 0]
    with pytest.raises(UserError, match=r"ends at a learning rate of 0, so set anneal\.lr"):
        plan(load_config("refact-tiny", ["anneal.tokens=1e5"]))


@given(st.floats(0.05, 0.9), st.integers(0, 2**62), st.integers(1, 10**6))
def test_dropout_drops_its_share_independently(rate, seed, step):
    def mask(step, layer, branch):
        masks = StepDropout(rate, seed, step).of_layers(np.arange(500), CONFIG, torch.device("cpu"))
        return masks[layer].apply(torch.ones(500, 64), branch)

    first = mask(step, 0, 0)
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    for other in (mask(step + 1, 0, 0), mask(step, 1, 0), mask(step, 0, 1), first.roll(1, 0)):
        assert ((first == 0) & (other == 0)).float().mean() == pytest.approx(rate**2, abs=0.02)


@pytest.mark.parametrize(
    ("nproc", "layout"),
    [
        (1, "runtime={activation_checkpointing: true, micro_batch_tokens: 1}"),
        (2, "parallel={}"),
        (2, "parallel.replicas=2"),
        (4, "parallel={tensor: 2, context: 2}"),
    ],
)
def test_every_layout_trains_as_one_process_does(nproc, layout, corpus, refact_run, tmp_path):
    pretrain(small_config(corpus, *REFACT, layout), Run(tmp_path), nproc)
    for key in ("loss", "grad_norm", "held_out_loss"):
        assert metrics(Run(tmp_path), key) == pytest.approx(metrics(refact_run, key), abs=1e-4)


def test_a_resume_is_exact_and_dropout_has_an_effect(corpus, refact_run, tmp_path):
    run, plain = rewound(refact_run, tmp_path / "run", 2), Run(tmp_path / "plain")
    pretrain(small_config(corpus, *REFACT), run)
    pretrain(small_config(corpus, *REFACT, "train.dropout=0"), plain)
    assert metrics(run, "loss") == metrics(refact_run, "loss") != metrics(plain, "loss")


def test_export_says_what_llama_cannot_express(refact_run, tmp_path):
    result = invoke("export", refact_run.path, "--out", tmp_path / "out")
    assert result.exit_code == 2 and not (tmp_path / "out").exists()
    assert all(word in result.stderr for word in ("ALiBi", "LayerNorm", "in parallel"))
