from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.utils._python_dispatch import TorchDispatchMode

from tests.trainer.models import CONFIG, logits, new_engine, random_pieces
from trainer.config.loading import load_config
from trainer.config.schema import OptimizerConfig
from trainer.data.packing import IGNORED, Batch, pack
from trainer.generate import Sampling, sample
from trainer.model import attention, blocked, loss
from trainer.model.llama import Llama
from trainer.model.norm import RMSNorm
from trainer.optimizer import Optimizer
from trainer.parallel.context import PerHeldDocument, held_by


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("llama3-8b", 8_030_261_248),
        ("llama3-70b", 70_553_706_496),
        ("llama3-405b", 405_853_388_800),
        ("1b", 1_235_814_400),
    ],
)
def test_parameter_counts_are_the_published_ones(name, parameters):
    config = load_config(name)
    model = config.with_vocabulary(config.tokenizer.vocab_size).model
    with torch.device("meta"):
        built = sum(parameter.numel() for parameter in Llama(model).parameters())
    assert (model.parameters, built) == (parameters, parameters)


@pytest.mark.parametrize("lengths", [(9, 14), (12, 12)])
def test_changing_one_packed_document_leaves_the_next_unchanged(lengths):
    model = new_engine().model
    first, second = random_pieces(lengths)
    other = random_pieces(lengths, seed=1)[0]
    before, after = (logits(model, pack([one, second], 30)) for one in (first, other))
    assert not torch.equal(before[: len(first)], after[: len(first)])
    assert torch.equal(before[len(first) :], after[len(first) :])


def dense_attention(q, k, v, lengths):
    document = torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths))
    visible = (document[:, None] == document).tril()
    scores = torch.einsum("thk,shk->hts", q, k.repeat_interleave(2, 1)) / q.shape[-1] ** 0.5
    weights = scores.masked_fill(~visible, -torch.inf).softmax(-1)
    return torch.einsum("hts,shk->thk", weights, v.repeat_interleave(2, 1))


def queries_keys_values(tokens):
    generator = torch.Generator().manual_seed(0)
    return (torch.randn(tokens, heads, 16, generator=generator) for heads in (4, 2, 2))


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), st.integers(1, 3))
def test_attention_by_document_equals_a_dense_mask_on_every_context_rank(lengths, ranks):
    lengths = [*lengths, 2 * ranks - sum(lengths) % (2 * ranks)]
    q, k, v = queries_keys_values(sum(lengths))
    expected = dense_attention(q, k, v, lengths)
    torch.testing.assert_close(attention.PerDocument(lengths)(q, k, v), expected)
    for rank in range(ranks):
        held = held_by(rank, ranks, sum(lengths))
        places = [place for stretch in held for place in stretch]
        torch.testing.assert_close(
            PerHeldDocument(lengths, held)(q[places], k, v), expected[places]
        )


@pytest.mark.filterwarnings("ignore:flex_attention called without torch.compile")
def test_the_block_sparse_mask_equals_a_dense_one_and_skips_blocks(monkeypatch):
    monkeypatch.setattr(attention, "_compiled", lambda function: function)
    lengths = [130, 3, 300, 79]
    batch = pack(random_pieces(lengths), 512)
    q, k, v = queries_keys_values(512)
    places = torch.tensor([place for stretch in held_by(1, 2, 512) for place in stretch])
    attend = attention.BlockSparse(places, torch.from_numpy(batch.positions)[places], 512)
    assert attend._kernel is flex_attention
    torch.testing.assert_close(attend(q[places], k, v), dense_attention(q, k, v, lengths)[places])
    assert attend._mask.to_dense().tolist() == [[[[1, 1, 0, 0], [0, 1, 1, 0]]]]


@pytest.mark.parametrize("lengths", [[700, 3, 128, 300, 21], [512, 256], [5, 90], [1000]])
@pytest.mark.parametrize("ranks", [1, 2])
def test_the_blocks_are_those_that_torch_finds(lengths, ranks):
    batch = pack(random_pieces(lengths), tokens := -(-sum(lengths) // 4) * 4)
    places = torch.tensor([place for stretch in held_by(0, ranks, tokens) for place in stretch])
    ours = attention.BlockSparse(places, torch.from_numpy(batch.positions)[places], tokens)._mask
    theirs = create_block_mask(ours.mask_mod, None, None, len(places), tokens, device="cpu")
    for one, other in zip(ours.as_tuple(), theirs.as_tuple(), strict=True):
        if torch.is_tensor(one):
            torch.testing.assert_close(one, other, check_stride=True)


def test_the_norm_has_the_gradients_of_torchs():
    torch.manual_seed(0)
    norm, x, upstream = RMSNorm(8, 1e-2), torch.randn(5, 8, requires_grad=True), torch.randn(5, 8)
    torch.nn.init.normal_(norm.weight)
    outputs = norm(x), F.rms_norm(x, [8], norm.weight, 1e-2)
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(
        *(torch.autograd.grad(y, [x, norm.weight], upstream) for y in outputs)
    )


@pytest.mark.parametrize("tied", [False, True])
def test_the_chunked_loss_is_the_mean_over_real_tokens_of_unequal_batches(tied, monkeypatch):
    monkeypatch.setitem(loss.CHUNK_LOGITS, "cpu", 1)
    engine = new_engine(CONFIG.model_copy(update={"tie_embeddings": tied}))
    batches = [pack(random_pieces([300, 250]), 600), pack(random_pieces([7]), 600), pack([], 600)]
    ours = engine.backward(batches)

    all_logits = torch.cat([logits(engine.model, batch) for batch in batches])
    targets = torch.from_numpy(np.concatenate([batch.targets for batch in batches]))
    expected = F.cross_entropy(all_logits, targets, ignore_index=IGNORED)
    parameters = list(engine.model.parameters())
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(
        [p.grad for p in parameters], torch.autograd.grad(expected, parameters)
    )


def test_the_loss_never_holds_all_logits():
    class Largest(TorchDispatchMode):
        size = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            if isinstance(result, torch.Tensor):
                self.size = max(self.size, result.numel())
            return result

    hidden, weight = torch.ones(768, 4, requires_grad=True), torch.ones(128_256, 4)
    with Largest() as largest:
        loss.Head(hidden, weight).loss(torch.zeros(768, dtype=torch.long)).backward()
    assert largest.size == loss.MIN_CHUNK_TOKENS * 128_256


def test_the_kv_cache_gives_the_tokens_of_a_full_pass():
    model, prompt = new_engine().model, [3, 1, 4, 1, 5]
    new = list(sample(model, prompt, 20, 100, Sampling(temperature=0)))
    tokens = np.array(prompt + new)
    full = logits(model, Batch(tokens, tokens, [len(tokens)]))
    assert new == full[len(prompt) - 1 : -1, :100].argmax(-1).tolist()
    assert new == list(sample(model, prompt, 20, 100, Sampling(top_p=0)))
    drawn = [list(sample(model, prompt, 20, 100, replace(Sampling(), seed=n))) for n in (1, 1, 2)]
    assert drawn[0] == drawn[1] != drawn[2]


def test_z_loss_and_token_losses_have_the_gradients_of_plain_torch():
    torch.manual_seed(0)
    leaves = [torch.randn(size, 8, requires_grad=True) for size in (300, 50)]
    head, targets, factors = loss.Head(*leaves), torch.randint(50, [300]), torch.randn(300)
    targets[::3] = IGNORED
    scores = leaves[0] @ leaves[1].T
    plain = F.cross_entropy(scores, targets, reduction="none")
    z = scores.logsumexp(-1)[targets != IGNORED].square().sum()
    torch.testing.assert_close(head.loss(targets, z_loss=0.1), plain.sum())
    for ours, theirs in [
        (head.loss(targets, z_loss=0.1), plain.sum() + 0.1 * z),
        (head.token_losses(targets) @ factors, plain @ factors),
    ]:
        found = (torch.autograd.grad(each, leaves, retain_graph=True) for each in (ours, theirs))
        torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)


def test_muon_steps_as_torchs_does():
    ours, theirs = new_engine().model, new_engine().model
    before = [parameter.detach().clone() for parameter in ours.layers.parameters()]
    optimizer = Optimizer(ours, OptimizerConfig(name="muon", lr=0.01))
    matrices = [parameter for parameter in theirs.layers.parameters() if parameter.ndim == 2]
    reference = torch.optim.Muon(matrices, 0.01, 0.1, adjust_lr_fn="match_rms_adamw")
    torch.manual_seed(0)
    for _ in range(3):
        for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        optimizer.step(0.01)
        reference.step()
    for old, a, b in zip(before, ours.layers.parameters(), theirs.layers.parameters(), strict=True):
        assert old.ndim == 1 or (a - b).norm() < 0.03 * (b - old).norm()  # it rounds to bfloat16


@given(st.lists(st.sampled_from([1, 3, 8, 8, 8, 13, 30]), min_size=1, max_size=8))
def test_blocked_attention_and_its_gradients_equal_a_dense_masks(lengths):
    leaves = [x.requires_grad_() for x in queries_keys_values(sum(lengths))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocked, "BLOCK", 8)
        attend = blocked.Blocked(
            pack(random_pieces(lengths), sum(lengths)).positions, torch.float32
        )
    outputs = attend(*leaves), dense_attention(*leaves, lengths)
    torch.testing.assert_close(*outputs)
    gradients = (torch.autograd.grad(y, leaves, leaves[0].detach().cos()) for y in outputs)
    torch.testing.assert_close(*gradients)


def test_gradients_in_bfloat16_are_those_of_float32_but_for_rounding():
    batches = [pack(random_pieces([300, 40]), 384), pack(random_pieces([128, 7]), 384)]
    exact, rounded = new_engine(), new_engine(dtype=torch.bfloat16)
    assert rounded.backward(batches).item() == pytest.approx(
        exact.backward(batches).item(), abs=5e-3
    )
    for ours, theirs in zip(rounded.model.parameters(), exact.model.parameters(), strict=True):
        assert 0 < (ours.grad - theirs.grad).norm() < 0.05 * theirs.grad.norm()
