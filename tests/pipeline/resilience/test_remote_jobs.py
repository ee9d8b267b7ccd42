"""Whole jobs on servers that misbehave."""

import base64
import os

import pytest

from classifiers.files import SHIPPED
from crawlmill import storage
from crawlmill.errors import JobFailed
from pipeline.cli.status import status
from pipeline.curate import curate
from pipeline.runners import Runner
from tests.support.jobs import committed, finish, rows
from tests.support.servers import (
    ACCESS_KEY,
    SECRET_KEY,
    Faults,
    Reply,
    files_in,
    proxy_to,
    serving,
)


def test_unreliable_servers_change_nothing_and_no_secret_is_kept(units, undisturbed, s3):
    password = "Basic " + base64.b64encode(b"me:hush-password").decode()

    def private(request):
        if request.headers.get("Authorization") != password or "?hush-token" not in request.path:
            return Reply(403, {})
        return files_in(units)(request)

    reads, writes = Faults(busy=0.2, dropped=0.2), Faults(busy=0.2, dropped=0.1)
    with (
        serving(private, reads) as web,
        serving(files_in(SHIPPED)) as models,
        serving(proxy_to(os.environ["AWS_ENDPOINT_URL"]), writes) as store,
    ):
        host = web.replace("//", "//me:hush-password@")
        printed = finish(
            *(f"{host}/{path.name}?hush-token" for path in units.iterdir()),
            *("--out", f"{s3}/out", "--set", f"language.model={models}/language.ftz?hush-token"),
            env={**os.environ, "AWS_ENDPOINT_URL_S3": store, "CRAWLMILL_RETRY_SECONDS": "5"},
        )
    assert all(faults.seen[fate] for faults in (reads, writes) for fate in ("busy", "dropped"))
    assert rows(f"{s3}/out") == undisturbed
    assert status(f"{s3}/out").startswith(f"{s3}/out: finished")
    texts = {"the terminal": printed.encode()}
    for path in storage.walk(f"{s3}/out"):
        with storage.open_read(path) as file:
            texts[path] = file.read()
    secrets = [b"hush-", ACCESS_KEY.encode(), SECRET_KEY.encode()]
    assert not [name for name, text in texts.items() if any(s in text for s in secrets)]


def test_an_unreadable_input_fails_the_job_by_name_and_keeps_the_rest(
    units, undisturbed, tmp_path, monkeypatch
):
    monkeypatch.setenv("CRAWLMILL_RETRY_SECONDS", "1")
    out, broken = str(tmp_path / "out"), {"/sample-3.warc.gz"}

    def answer(request):
        is_read = request.headers["Range"] != "bytes=0-0"
        return Reply(503, {}) if is_read and request.path in broken else files_in(units)(request)

    with serving(answer) as url:
        inputs = [f"{url}/{path.name}" for path in units.iterdir()]
        with pytest.raises(JobFailed, match=f"{url}/sample-3.warc.gz: HTTP 503, after"):
            curate(inputs, out, runner=Runner(workers=1))
        before, report = committed(out), status(out)
        assert len(before) >= 3 and not storage.exists(f"{out}/manifest.json")
        assert f"{out}: failed" in report and "sample-3.warc.gz: HTTP 503" in report
        assert "extract  extract       3 of 4 units" in report and "dedup         waiting" in report
        broken.clear()
        curate(inputs, out)
    assert rows(out) == undisturbed
    assert before.items() < committed(out).items()
