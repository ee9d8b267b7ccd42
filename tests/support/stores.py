"""Fixtures for real object stores on loopback. `.ci/services` installs them."""

import os
import shutil
import subprocess
import sys
import uuid
from pathlib import Path
from urllib.request import urlopen

import pytest

from crawlmill import storage
from crawlmill.storage import names
from tests.support import servers


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}; see .ci/services")


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """Every client has dummy credentials and a closed loopback port, until a test gives more."""
    nowhere = f"http://127.0.0.1:{servers.free_port()}"
    settings = servers.s3_environment(nowhere) | {
        "STORAGE_EMULATOR_HOST": nowhere,
        "CRAWLMILL_CACHE": str(tmp_path / "cache"),
        "CRAWLMILL_RETRY_SECONDS": "10",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    monkeypatch.setattr(names, "_secrets", {})
    storage.connect.cache_clear()
    yield
    storage.connect.cache_clear()


@pytest.fixture(scope="session")
def s3_url(tmp_path_factory):
    require(shutil.which("minio"), "minio on PATH")
    with servers.minio(tmp_path_factory.mktemp("minio")) as url:
        yield url


@pytest.fixture
def s3(s3_url, offline, monkeypatch):
    """A new bucket."""
    import boto3

    for name, value in servers.s3_environment(s3_url).items():
        monkeypatch.setenv(name, value)
    boto3.Session().client("s3").create_bucket(Bucket=(bucket := uuid.uuid4().hex))
    return f"s3://{bucket}"


@pytest.fixture(scope="session")
def extra_packages():
    """Apart from .venv, since Beam would import Google's clients at the start of every job."""
    folder = Path(__file__).resolve().parents[2] / "build" / "gcp"
    require((folder / "installed").exists(), "the packages in build/gcp")
    return folder


@pytest.fixture(scope="session")
def gcs_url(extra_packages):
    port = servers.free_port()
    command = [sys.executable, "-m", "gcp_storage_emulator", "start", "--in-memory", "--quiet"]
    with subprocess.Popen(
        [*command, "--host=127.0.0.1", f"--port={port}"],
        env={**os.environ, "PYTHONPATH": str(extra_packages)},
    ) as emulator:
        try:
            servers.wait_until(lambda: urlopen(f"http://127.0.0.1:{port}").read(), 60)
            yield f"http://127.0.0.1:{port}"
        finally:
            emulator.kill()


@pytest.fixture
def gs(gcs_url, extra_packages, offline, monkeypatch):
    """A new bucket. Child processes find Google's packages too."""
    import apache_beam  # noqa: F401 - before it can see them

    monkeypatch.setattr(sys, "path", [*sys.path, str(extra_packages)])
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", gcs_url)
    from google.cloud.storage import Client

    return f"gs://{Client(project='test').create_bucket(uuid.uuid4().hex).name}"
