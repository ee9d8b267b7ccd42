"""Throttling is waited out. A refusal or a dead host is reported soon."""

import pytest

from classifiers.files import model_file
from crawlmill import storage
from crawlmill.errors import UserError
from crawlmill.storage import http, names, retry
from tests.support.servers import Reply, free_port, serving


class Clock:
    now = 1.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    """The default patience, on a clock that only waiting moves."""
    monkeypatch.delenv("CRAWLMILL_RETRY_SECONDS")
    monkeypatch.setattr(retry, "_answered", set())
    monkeypatch.setattr(retry, "time", clock := Clock())
    monkeypatch.setattr(http, "time", clock)
    return clock


def get(url):
    with storage.open_read(storage.absolute(url)) as file:
        return file.read()


def banning(clock, start, end, headers=None):
    return lambda _: Reply(403, headers or {}) if start <= clock.now < end else Reply(200, {}, b"x")


def test_a_ban_on_everything_is_waited_out(clock):
    with serving(banning(clock, 10, 200)) as url:
        assert get(f"{url}/first") == b"x"
        clock.sleep(10)
        assert get(f"{url}/second") == b"x"


@pytest.mark.parametrize("told_by", ["host", "header", "driver"])
def test_a_worker_that_starts_during_a_ban_waits(clock, monkeypatch, told_by):
    if told_by == "host":
        monkeypatch.setattr(http, "PUBLIC_HOSTS", {"127.0.0.1"})
    headers = {"Retry-After": "7"} if told_by == "header" else {}
    with serving(banning(clock, 10, 200, headers)) as url:
        if told_by == "driver":
            storage.describe(f"{url}/first")
            sent = names.secrets()
            monkeypatch.setattr(names, "_secrets", {})
            storage.connect.cache_clear()
            names.learn(sent)
        clock.sleep(10)
        assert get(f"{url}/first") == b"x"


def test_a_ban_that_lasts_is_reported_as_one(clock):
    with serving(banning(clock, 10, 10**6)) as url:
        get(f"{url}/first")
        clock.sleep(10)
        with pytest.raises(PermissionError, match=r"403 \(throttled\), after"):
            get(f"{url}/second")


def test_the_pace_drops_to_what_the_server_takes(clock):
    served, refused = [], []

    def ten_a_second(_):
        is_over = len(served) >= 10 and clock.now - served[-10] < 1
        (refused if is_over else served).append(clock.now)
        return Reply(403, {}) if is_over else Reply(200, {}, b"x")

    with serving(ten_a_second) as url:
        assert all(get(f"{url}/{number}") == b"x" for number in range(300))
    assert len(refused) < 30 and clock.now < 90


@pytest.mark.parametrize(("name", "seconds"), [("private", 25), ("private?signature=old", 0)])
@pytest.mark.parametrize("is_known", [False, True])
def test_a_refusal_is_not_waited_out(clock, name, seconds, is_known):
    with serving(lambda r: Reply(403 if "private" in r.path else 200, {})) as url:
        if is_known:
            get(f"{url}/public")
        with pytest.raises(PermissionError, match=r"HTTP 403(?! \(thr)"):
            get(f"{url}/{name}")
    assert clock.now - 1 <= seconds


def test_a_model_on_a_dead_host_fails_soon(clock):
    with pytest.raises(UserError, match=r"cannot download .*: cannot connect"):
        model_file(f"http://127.0.0.1:{free_port()}/model.bin")
    assert clock.now < 25
