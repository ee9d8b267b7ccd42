import socket

import pytest
import torch

from crawlmill.errors import UserError
from trainer.config.loading import load_config
from trainer.config.schema import RuntimeConfig
from trainer.parallel import machine
from trainer.parallel.cluster import for_training, pick_device


@pytest.fixture(autouse=True)
def no_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(machine, "DEVICES", tmp_path)
    for name in ("CUDA_VISIBLE_DEVICES", "SLURM_JOB_GPUS", "SLURM_STEP_GPUS"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("sign", ["nvidia0", "CUDA_VISIBLE_DEVICES", "SLURM_JOB_GPUS"])
def test_a_job_that_was_given_gpus_does_not_fall_back_on_the_cpu(sign, tmp_path, monkeypatch):
    assert pick_device(RuntimeConfig()).type == "cpu"
    if sign.isupper():
        monkeypatch.setenv(sign, "0,1")
    else:
        (tmp_path / sign).touch()
    with pytest.raises(UserError, match=f"torch sees no GPU, though .*{sign}"):
        pick_device(RuntimeConfig())
    assert pick_device(RuntimeConfig(device="cpu")).type == "cpu"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert pick_device(RuntimeConfig()).type == "cpu"


@pytest.mark.parametrize(("has_it", "precision"), [(True, "bfloat16"), (False, "float32")])
def test_training_takes_bfloat16_where_the_processor_has_it(has_it, precision, monkeypatch):
    monkeypatch.setattr(machine, "cpu_has_bfloat16", lambda: has_it)
    assert for_training(load_config("tiny")).precision == precision
    assert for_training(load_config("tiny", ["runtime.precision=float32"])).precision == "float32"


@pytest.mark.parametrize(
    ("address", "local_ranks", "master", "interface"),
    [
        ("127.0.1.1", "8", "node0", "eth1"),
        ("192.0.2.7", "8", "node0", None),
        ("127.0.1.1", "16", "node0", None),
        ("127.0.1.1", "8", "127.0.0.1", None),
    ],
)
def test_peers_are_not_told_a_loopback_address(
    address, local_ranks, master, interface, tmp_path, monkeypatch
):
    (routes := tmp_path / "route").write_text("Iface\tDestination\nib0\t000200C0\neth1\t00000000\n")
    monkeypatch.setattr(machine, "ROUTES", routes)
    monkeypatch.setattr(socket, "gethostbyname", lambda _: address)
    settings = {"WORLD_SIZE": "16", "LOCAL_WORLD_SIZE": local_ranks, "MASTER_ADDR": master}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert machine.interface_for_gloo() == interface
