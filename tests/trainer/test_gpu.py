"""The paths that only a GPU takes: FlexAttention, compilation, bfloat16 and NCCL."""

import pytest
import torch

from tests.trainer.models import new_engine, random_pieces
from tests.trainer.support import REFACT, invoke, metrics, rewound, small_config
from trainer.data.packing import pack
from trainer.pretrain import pretrain
from trainer.run import Run

pytestmark = pytest.mark.gpu

CUDA = "runtime={device: cuda, precision: auto}"


@pytest.mark.parametrize("compiled", [False, True])
def test_loss_and_gradients_are_those_of_the_cpu(compiled):
    cpu, gpu = new_engine(), new_engine(device="cuda", compile=compiled)
    gpu.model.load_state_dict(cpu.model.state_dict())
    for lengths in ([130, 3, 300, 60], [1, 511]):
        batches = [pack(random_pieces(lengths), 512)]
        assert gpu.backward(batches).item() == pytest.approx(cpu.backward(batches).item(), abs=1e-3)
    for ours, expected in zip(gpu.model.parameters(), cpu.model.parameters(), strict=True):
        torch.testing.assert_close(ours.grad.cpu(), expected.grad, atol=1e-3, rtol=1e-2)


@pytest.fixture(scope="module")
def gpu_run(corpus, tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("gpu"))
    pretrain(small_config(corpus, CUDA, "checkpoint.keep=100", staged=True), run)
    return run


def test_a_compiled_bfloat16_run_learns_and_its_model_can_be_used(gpu_run):
    losses = metrics(gpu_run, "loss")
    assert losses[-1] < losses[0] - 1
    assert invoke("evaluate", gpu_run.path, "--needle").exit_code == 0
    assert invoke("generate", gpu_run.path, "the river").exit_code == 0


def test_a_resumed_run_repeats_the_losses(corpus, gpu_run, tmp_path):
    run = rewound(gpu_run, tmp_path / "run", step=3)
    pretrain(small_config(corpus, CUDA, "checkpoint.keep=100", staged=True), run)
    assert metrics(run, "loss") == metrics(gpu_run, "loss")


def assert_follows_the_cpu(corpus, tmp_path, options):
    first, cpu, gpu = (Run(tmp_path / name) for name in ("first", "cpu", "gpu"))
    pretrain(small_config(corpus, *options, "train.steps=1"), first)
    start = [f"train.init_from={first.path}"]  # the two devices draw other initial weights
    pretrain(small_config(corpus, *options, *start), cpu)
    pretrain(small_config(corpus, *options, *start, CUDA), gpu)
    assert metrics(gpu, "loss") == pytest.approx(metrics(cpu, "loss"), abs=0.05)


def test_refacts_options_follow_the_cpu(corpus, tmp_path):
    assert_follows_the_cpu(corpus, tmp_path, REFACT)


def test_muon_qk_norm_and_z_loss_follow_the_cpu(corpus, tmp_path):
    options = ["optimizer.name=muon", "model.qk_norm=true", "train.z_loss=1e-3"]
    assert_follows_the_cpu(corpus, tmp_path, options)


@pytest.mark.parametrize(
    "layout", ["{}", "{replicas: 2}", "{tensor: 2}", "{context: 2}", "{pipeline: 2}"]
)
def test_two_gpus_follow_one(layout, corpus, gpu_run, tmp_path):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    pretrain(small_config(corpus, CUDA, f"parallel={layout}", staged=True), Run(tmp_path), nproc=2)
    assert metrics(Run(tmp_path), "loss") == pytest.approx(metrics(gpu_run, "loss"), abs=0.03)
