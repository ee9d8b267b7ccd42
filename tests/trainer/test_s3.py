"""A corpus and a token cache on a real S3 server."""

import os
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import suppress

import pytest
from pyarrow import fs

from crawlmill import storage
from crawlmill.errors import UserError
from tests.trainer.support import metrics, small_config
from trainer.pretrain import pretrain
from trainer.run import Run

KEY = "dummy-credential"


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    if not shutil.which("minio"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the minio server on PATH")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    for name in (
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "MINIO_ROOT_USER",
        "MINIO_ROOT_PASSWORD",
    ):
        monkeypatch.setenv(name, KEY)
    for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.setenv(name, f"http://{address}")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("MINIO_UPDATE", "off")
    monkeypatch.setenv("MINIO_BROWSER", "off")
    command = ["minio", "server", "--quiet", "--address", address, tmp_path / "minio"]
    with subprocess.Popen([*command, "--certs-dir", tmp_path / "certs"]) as server:
        try:
            wait_until_ready(server, address)
            store = fs.S3FileSystem(
                endpoint_override=f"http://{address}", allow_bucket_creation=True
            )
            store.create_dir("training")
            yield store
        finally:
            server.kill()
            storage.connect.cache_clear()


def wait_until_ready(server, address):
    while server.poll() is None:
        with suppress(OSError), urllib.request.urlopen(f"http://{address}/minio/health/cluster"):
            return
        time.sleep(0.1)
    pytest.fail("minio did not start")


def test_training_from_s3_repeats_training_from_disk(bucket, corpus, staged_run, tmp_path):
    fs.copy_files(str(corpus), "training/web", destination_filesystem=bucket)
    run = Run(tmp_path / "run")
    pretrain(small_config("s3://training/web/", "data.cache=s3://training/t", staged=True), run)
    assert metrics(run, "loss") == metrics(staged_run, "loss")
    assert not run.tokens.exists()
    stored = bucket.get_file_info(fs.FileSelector("training/t", recursive=True))
    assert (
        sorted(file.extension for file in stored if file.is_file) == ["index"] * 4 + ["tokens"] * 4
    )
    with pytest.raises(UserError, match="does not exist"):
        pretrain(small_config("s3://training/none"), run)
