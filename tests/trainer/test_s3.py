"""A corpus and a token cache on a real S3 server."""

import pytest

from crawlmill import storage
from crawlmill.errors import UserError
from tests.trainer.support import metrics, small_config
from trainer.pretrain import pretrain
from trainer.run import Run


def test_training_from_s3_repeats_training_from_disk(s3, corpus, staged_run, tmp_path):
    for path in (path for path in corpus.rglob("*") if path.is_file()):
        with storage.create(f"{s3}/web/{path.relative_to(corpus)}") as file:
            file.write(path.read_bytes())
    run = Run(tmp_path / "run")
    pretrain(small_config(f"{s3}/web/", f"data.cache={s3}/t", staged=True), run)
    assert metrics(run, "loss") == metrics(staged_run, "loss")
    assert not run.tokens.exists()
    kinds = sorted(path.rpartition(".")[2] for path in storage.walk(f"{s3}/t"))
    assert kinds == ["index"] * 4 + ["tokens"] * 4
    with pytest.raises(UserError, match="does not exist"):
        pretrain(small_config(f"{s3}/none"), run)
