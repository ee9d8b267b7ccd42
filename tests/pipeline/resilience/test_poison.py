import ctypes
import os
import resource
import signal
import sys
from pathlib import Path

import pytest

from crawlmill.errors import JobFailed
from pipeline.cli.status import status
from pipeline.curate import curate
from pipeline.engine.poison import carefully, guarded
from pipeline.inputs.record import Html
from pipeline.recipe import Recipe
from pipeline.sample.warc import gzipped, response
from tests.support.jobs import rows
from transforms.extract import Extract


def crash(*_):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)


class Fragile(Extract):
    def content(self, html, content_type=None):
        if html == b"<p>crash":
            crash()
        if html == b"<p>hunger":
            bytes(3 * 2**30)
        return super().content(html, content_type)


@pytest.mark.skipif(sys.platform != "linux", reason="memory is limited on Linux alone")
def test_poison_pages_cost_only_themselves(units, tmp_path):
    poison = [
        gzipped(response(f"https://poison.example/{name}", f"<p>{name}".encode()))
        for name in ("crash", "hunger")
    ]
    sound = (units / "sample-0.warc.gz").read_bytes()
    (tmp_path / "a.warc.gz").write_bytes(poison[0] + sound + poison[1])
    (tmp_path / "b.warc.gz").write_bytes(sound)
    curate([tmp_path / "a.warc.gz"], tmp_path / "a", Recipe(extract=Fragile()))
    curate([tmp_path / "b.warc.gz"], tmp_path / "b")

    def fates(out):
        tables = (own for name, own in rows(out).items() if name.startswith(("data", "removed")))
        return {(r["url"], r.get("reason"), r.get("text")) for table in tables for r in table}

    assert fates(tmp_path / "a") ^ fates(tmp_path / "b") == {
        ("https://poison.example/crash", "parser_crashed", None),
        ("https://poison.example/hunger", "out_of_memory", None),
    }
    assert "ran out of memory: 2" in status(str(tmp_path / "a"))


def killed_once(marker, _):
    if not Path(marker).exists():
        Path(marker).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return "parsed"


def test_a_stray_kill_is_not_held_against_the_page(tmp_path):
    with carefully():
        assert guarded(killed_once, [Html(str(tmp_path / "marker"))]) == ["parsed"]


def test_a_parser_that_always_crashes_fails_the_job():
    with carefully(), pytest.raises(JobFailed, match="fails on any page"):
        guarded(crash, [Html("<p>a")])
