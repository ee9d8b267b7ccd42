"""Every kind of storage keeps the same promises."""

import errno
import json
import os
import random
import socket
import subprocess
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from classifiers.files import model_file
from crawlmill import storage
from crawlmill.errors import UserError
from crawlmill.storage import lease, remote
from pipeline.inputs.files import find_inputs, plan_units, records_of
from pipeline.inputs.tabular import Columns
from tests.support.servers import (
    ACCESS_KEY,
    Faults,
    Reply,
    files_in,
    proxy_to,
    serving,
)

DATA = random.Random(0).randbytes(2_500_000)


@pytest.fixture(params=["disk", "s3", "gs"])
def root(request, tmp_path):
    return (
        str(tmp_path / "root")
        if request.param == "disk"
        else request.getfixturevalue(request.param)
    )


def put(path, data=b"{}"):
    with storage.create(path) as file:
        file.write(data)


def get(path):
    with storage.open_read(path) as file:
        return file.read()


def test_files_and_folders(root):
    for name in ("a/1", "a/b/2 é", "ab", "empty"):
        put(f"{root}/{name}", b"" if name == "empty" else name.encode())
    assert list(storage.walk(f"{root}/a")) == [f"{root}/a/1", f"{root}/a/b/2 é"]
    assert storage.children(f"{root}/a") == [f"{root}/a/1", f"{root}/a/b"]
    assert [storage.is_folder(f"{root}/{name}") for name in ("a", "ab", "c")] == [
        True,
        False,
        False,
    ]
    assert (get(f"{root}/a/b/2 é").decode(), get(f"{root}/empty")) == ("a/b/2 é", b"")
    storage.move(f"{root}/a/1", f"{root}/c/1")
    assert (get(f"{root}/c/1"), storage.exists(f"{root}/a/1")) == (b"a/1", False)
    storage.remove(f"{root}/a")
    storage.remove(f"{root}/missing")
    assert sorted(storage.walk(root)) == [f"{root}/{name}" for name in ("ab", "c/1", "empty")]
    with pytest.raises(FileNotFoundError) as caught:
        get(f"{root}/missing")
    assert caught.value.filename == f"{root}/missing"


def test_a_file_that_is_not_finished_does_not_appear(root):
    put(f"{root}/file", b"old")
    with pytest.raises(KeyboardInterrupt), storage.create(f"{root}/file") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert (list(storage.walk(root)), get(f"{root}/file")) == ([f"{root}/file"], b"old")


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("", "a.jsonl x/b.jsonl x/y/c.html"),
        ("/*.jsonl", "a.jsonl"),
        ("/**/*.jsonl", "a.jsonl x/b.jsonl"),
        ("/?/[y]", "x/y/c.html"),
    ],
)
def test_folders_and_globs_are_inputs(root, pattern, expected):
    for name in ("a.jsonl", "x/b.jsonl", "x/y/c.html", "x/.hidden/d.jsonl", "x/notes.txt"):
        put(f"{root}/{name}")
    found = find_inputs([root + pattern]).files
    described = [storage.describe(f"{root}/{name}") for name in expected.split()]
    assert [file[:3] for file in found] == described


def test_a_file_that_changes_under_the_job_is_noticed(root):
    put(f"{root}/a.jsonl", b'{"text": "old"}')
    [[piece]] = plan_units(find_inputs([root]))
    put(f"{root}/a.jsonl", b'{"text": "newer"}')
    with pytest.raises(OSError, match=r"changed while the job ran.*a\.jsonl"):
        list(records_of(piece, Columns(), 1000))


def test_long_listings_come_in_pages_and_give_the_same_versions(s3):
    paths = [f"{s3}/many/{number:04d}" for number in range(1003)]
    list(remote.concurrently(storage.touch, paths))
    files = storage.describe_all(paths[::-1])
    assert [file.path for file in files] == paths[::-1]
    assert files[0] == storage.describe(paths[-1])


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_a_model_may_lie_in_a_bucket(request, scheme):
    put(path := f"{request.getfixturevalue(scheme)}/list.txt", DATA)
    assert model_file(path).read_bytes() == DATA


def test_a_public_bucket_needs_no_credentials(s3, monkeypatch):
    import boto3

    put(f"{s3}/file", b"public")
    rule = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject"}
    policy = {
        "Version": "2012-10-17",
        "Statement": [rule | {"Resource": f"arn:aws:s3:::{s3[5:]}/*"}],
    }
    boto3.Session().client("s3").put_bucket_policy(Bucket=s3[5:], Policy=json.dumps(policy))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    storage.connect.cache_clear()
    with pytest.raises(PermissionError) as caught:
        get(f"{s3}/file")
    assert ACCESS_KEY not in str(caught.value)
    monkeypatch.setenv("AWS_NO_SIGN_REQUEST", "true")
    storage.connect.cache_clear()
    assert get(f"{s3}/file") == b"public"


@pytest.fixture(params=["http", "http without ranges", "s3", "gs"])
def unreliable_file(request, tmp_path, monkeypatch):
    monkeypatch.setenv("CRAWLMILL_RETRY_SECONDS", "3")
    faults = Faults(busy=0.2, dropped=0.2)
    if request.param.startswith("http"):
        (tmp_path / "file").write_bytes(DATA)
        with serving(files_in(tmp_path, ranges=request.param == "http"), faults) as url:
            yield f"{url}/file", faults
        return
    put(path := f"{request.getfixturevalue(request.param)}/file", DATA)
    variable = {"s3": "AWS_ENDPOINT_URL_S3", "gs": "STORAGE_EMULATOR_HOST"}[request.param]
    with serving(proxy_to(os.environ[variable]), faults) as url:
        monkeypatch.setenv(variable, url)
        storage.connect.cache_clear()
        yield path, faults


def test_any_seeks_and_reads_give_the_bytes_of_the_file(unreliable_file):
    path, faults = unreliable_file
    places = st.integers(0, 27).map(lambda n: n * 99_991)

    @settings(max_examples=12, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.tuples(places, places), max_size=4))
    def check(reads):
        with storage.open_read(path) as file:
            for start, size in reads:
                file.seek(start)
                assert file.read(size) == DATA[start : start + size]
            assert file.seek(0, os.SEEK_END) == len(DATA)

    check()
    assert faults.seen["busy"] and faults.seen["dropped"]


def test_a_read_never_joins_two_versions(tmp_path):
    (tmp_path / "file").write_bytes(DATA)
    with serving(files_in(tmp_path)) as url, storage.open_read(f"{url}/file") as file:
        file.read(10)
        os.utime(tmp_path / "file", (1, 1))
        file.seek(2_000_000)
        with pytest.raises(OSError, match="changed"):
            file.read(10)


def test_waits_grow_and_then_the_read_fails(monkeypatch):
    from crawlmill.storage import retry

    waits = []
    monkeypatch.delenv("CRAWLMILL_RETRY_SECONDS")
    clock = {"sleep": waits.append, "monotonic": lambda: 1 + sum(waits)}
    monkeypatch.setattr(retry, "time", type("Clock", (), clock))
    with serving(lambda _: Reply(503, {})) as url, pytest.raises(OSError) as caught:
        get(storage.absolute(f"{url}/file?token=hush"))
    assert storage.explain(caught.value) == f"{url}/file: HTTP 503, after {len(waits) + 1} tries"
    assert waits[0] >= 1 and waits[:5] == sorted(waits[:5]) and 300 <= sum(waits) <= 345


def test_a_failed_read_is_not_taken_for_damaged_parquet(tmp_path, monkeypatch):
    import pyarrow as pa
    import pyarrow.parquet as pq

    monkeypatch.setenv("CRAWLMILL_RETRY_SECONDS", "0")
    pq.write_table(pa.table({"text": [DATA.hex()]}), tmp_path / "a.parquet")
    statuses = []

    def answer(request):
        return (
            Reply(503, {}) if statuses and statuses.pop(0) == 503 else files_in(tmp_path)(request)
        )

    with serving(answer) as url:
        [[piece], *_] = plan_units(find_inputs([f"{url}/a.parquet"]))
        for statuses[:] in ([200, 503], [200, 200, 503]):  # the footer fails, or the row group
            with pytest.raises(OSError, match=r"503.*a\.parquet"):
                next(records_of(piece, Columns(), 10**7))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ftp://127.0.0.1/a.warc", "ftp:// is not supported"),
        ("s3://key:hush@bucket/a.warc", "takes no key"),
        ("s3://*/a.warc", "name of a bucket"),
        ("s3://bucket/a.warc", "cannot connect to the S3 endpoint"),
    ],
)
def test_a_wrong_address_gets_a_message(name, message):
    with pytest.raises(UserError, match=message) as caught:
        find_inputs([name])
    assert "hush" not in str(caught.value)


@pytest.fixture(params=["s3", "gs"])
def bucket(request, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.1)
    name = request.getfixturevalue(request.param)
    if request.param == "s3":
        yield name
        return
    forward, lock = proxy_to(os.environ["STORAGE_EMULATOR_HOST"]), threading.Lock()

    def with_preconditions(request):
        """The emulator ignores them."""
        wanted = parse_qs(urlsplit(request.path).query).get("ifGenerationMatch")
        with lock:
            if wanted and request.method == "POST":
                path = f"/storage/v1/b/{name[5:]}/o/out%2F{storage.LOCK_NAME}"
                found = forward(request._replace(method="GET", path=path, headers={}, body=b""))
                if wanted != [json.loads(found.body)["generation"] if found.status == 200 else "0"]:
                    return Reply(412, {})
            return forward(request)

    with serving(with_preconditions) as url:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", url)
        yield name


def test_one_job_at_a_time_holds_a_folder(bucket, monkeypatch):
    monkeypatch.setattr(lease, "MISSED_RENEWALS", 600)
    with storage.locked(f"{bucket}/out"):
        with pytest.raises(UserError, match="another job"), storage.locked(f"{bucket}/out"):
            pass
        store = storage.connect(bucket[:2])
        with pytest.raises(FileExistsError):  # what stops two that start at the same instant
            store.swap(f"{bucket}/out/{storage.LOCK_NAME}", b"{}", None)
    assert not list(storage.walk(f"{bucket}/out"))


@pytest.mark.parametrize("host", ["elsewhere", socket.gethostname()])
def test_a_dead_job_gives_way(bucket, host):
    with subprocess.Popen(["true"]) as ended:
        path = f"{bucket}/out/{storage.LOCK_NAME}"
    storage.write_json(path, {"host": host, "pid": ended.pid, "token": "old"})
    with storage.locked(f"{bucket}/out"):
        pass
    assert not storage.exists(path)


def test_a_missing_bucket_is_not_an_empty_folder(s3):
    with pytest.raises(OSError, match="bucket does not exist") as caught:
        list(storage.walk(f"{s3}-missing/out"))
    assert caught.value.errno != errno.ENOENT


def test_a_range_is_read_alone(unreliable_file):
    path, _ = unreliable_file
    for start, size in [(0, 1), (7, 0), (2_000_000, 5000), (len(DATA) - 3, 3)]:
        assert storage.read_range(path, start, size) == DATA[start : start + size]
