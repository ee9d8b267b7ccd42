import pytest

from tests.trainer import chats
from tests.trainer.support import small_config
from trainer.pretrain import pretrain
from trainer.run import Run


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chats")
    pairs = chats.write_rows(folder / "pairs.jsonl", chats.pairs(60))
    conversations = chats.write_rows(folder / "sft.jsonl", chats.conversations(60))
    return {"sft": conversations, "reward": pairs, "dpo": pairs}


@pytest.fixture(scope="session")
def base(corpus, tmp_path_factory):
    """It has no chat template, and no spare rows for the tokens of one."""
    pretrain(small_config(corpus), run := Run(tmp_path_factory.mktemp("base")))
    return run


@pytest.fixture(scope="session")
def tuned(base, data, tmp_path_factory):
    """Replies with a number or with some words, and then stops."""
    settings = ["train={steps: 50, batch_tokens: 400}", "optimizer.lr=1e-2", "post.held_out=0.2"]
    return chats.trained("sft", base.path, data["sft"], tmp_path_factory.mktemp("sft"), *settings)


@pytest.fixture(scope="session")
def judge(base, data, tmp_path_factory):
    settings = ["train={steps: 20, batch_tokens: 800}", "post.held_out=0.2"]
    path = tmp_path_factory.mktemp("reward")
    return chats.trained("reward", base.path, data["reward"], path, *settings)
