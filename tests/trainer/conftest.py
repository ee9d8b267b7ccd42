import os

import pytest

# As the commands set it; it must be there before torch loads.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

import torch

from tests.support.stores import *  # noqa: F403 - fixtures
from tests.trainer.support import documents, small_config, write_corpus
from trainer.pretrain import pretrain
from trainer.run import Run


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a CUDA device, and skips without one")
    config.addinivalue_line("filterwarnings", "ignore:torch.distributed is disabled")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpora") / "web", documents(400))


@pytest.fixture(scope="session")
def staged_run(corpus, tmp_path_factory):
    """A finished run of every stage in one process: what other ways of running must repeat."""
    run = Run(tmp_path_factory.mktemp("runs") / "staged")
    pretrain(small_config(corpus, "checkpoint.keep=100", staged=True), run)
    return run
