import os
import signal
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlmill.errors import JobFailed, UserError
from pipeline.engine.workers import UnitFailed, shared_pool, workers_of
from pipeline.runners import Runner


class Awkward(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} {second}")


def act(what):
    if what == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if what == "fail":
        raise Awkward("cannot be", "unpickled")
    return [os.getpid(), "apache_beam" in sys.modules]


def test_workers_last_through_errors_and_are_replaced_when_they_die():
    with shared_pool(1) as pool:
        submit = workers_of(pool).submit
        first, has_beam = submit(act, "report").result()
        with pytest.raises(RuntimeError, match="Awkward: cannot be unpickled"):
            submit(act, "fail").result()
        assert submit(act, "report").result() == [first, False] and not has_beam
        with pytest.raises(JobFailed, match=r"3 times \(Killed"):
            submit(act, "die").result()
        second, _ = submit(act, "report").result()
    assert len({first, second, os.getpid()}) == 3
    with pytest.raises(ProcessLookupError):
        os.kill(second, 0)


@given(st.text())
def test_a_failure_is_found_again_in_a_log(message):
    log = (
        f"Caused by: Error\n{UnitFailed.by(JobFailed(message))} [while running 'Work']\n\tat Flink"
    )
    assert UnitFailed.find(log) == message


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("spark", [], "choose one of direct, flink, dataflow"),
        ("flink", ["--flink_mastr=x"], "unknown Beam option --flink_mastr; is it --flink_master"),
        ("direct", ["stray"], "unknown Beam option stray"),
        ("flink", ["--parallelism", "many"], "invalid int value"),
        ("direct", ["--runner=FlinkRunner"], "crawlmill's own --runner"),
        ("direct", ["--flink_master=127.0.0.1:1"], "needs --runner flink"),
        ("direct", ["--streaming"], "batch job"),
        ("dataflow", ["--project=my-project"], "needs these.*: --region, --temp_location"),
    ],
)
def test_a_wrong_option_is_refused_before_any_work(name, flags, message):
    with pytest.raises(UserError, match=message):
        Runner(name, beam_options=tuple(flags)).check()
