"""Jobs that are stopped in every way, and then run again."""

import os
import resource
import signal
import sys
from dataclasses import replace

import pytest

from crawlmill import storage
from crawlmill.errors import JobFailed, UserError
from pipeline.cli.status import status
from pipeline.curate import curate
from pipeline.engine.attempt import Attempt
from pipeline.engine.inline import run_inline
from pipeline.engine.job import PHASES, Job, job_path
from pipeline.inputs.files import find_inputs
from pipeline.phases import phases
from pipeline.recipe import Recipe
from pipeline.recipe_files import load_recipe
from pipeline.runners import Runner
from pipeline.runners.base import import_beam
from tests.support.jobs import committed, descendants, is_running, rows, start
from tests.support.servers import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")


def heed_ctrl_c():
    """A shell starts its background commands, and so perhaps these tests, with it ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_a_job_survives_one_blow_after_another(units, undisturbed, tmp_path):
    out, kept = tmp_path / "out", {}

    def check_stop(job, workers):
        message = job.communicate()[1]
        wait_until(lambda: not any(map(is_running, workers)), 30)
        assert "Traceback" not in message and not (out / "manifest.json").exists()
        assert kept.items() <= committed(out).items()
        kept.update(committed(out))
        return message

    def started(condition):
        slowed = ("--workers", 1, "--set", "output.partitions=5")  # so that dedup takes a while
        job = start(units, "--out", out, *slowed, preexec_fn=heed_ctrl_c)
        wait_until(lambda: job.poll() is not None or (condition() and descendants(job.pid)[1:]))
        return job, descendants(job.pid)

    job = start(units, "--out", out)
    resource.prlimit(job.pid, resource.RLIMIT_FSIZE, (10_000, 10_000))  # as a full disk does
    assert f"error: {out}/work/" in check_stop(job, []) and job.returncode == 1

    job, workers = started(lambda: len(committed(out)) > len(kept))
    os.killpg(job.pid, signal.SIGINT)
    check_stop(job, workers)
    assert job.returncode == 130 and workers and "interrupted" in status(str(out))

    job, workers = started(lambda: any(out.glob("work/dedup-*/url_dedup")))
    job.send_signal(signal.SIGSTOP)
    assert status(str(out)).startswith(f"{out}: running")
    with pytest.raises(UserError, match="another job is writing"):
        curate([units], out)
    job.kill()
    check_stop(job, workers)
    assert "stopped" in status(str(out))

    job, [_, worker] = started(lambda: any(out.glob("work/dedup-*/minhash")))
    os.kill(worker, signal.SIGKILL)
    job.communicate()
    assert job.returncode == 0 and rows(out) == undisturbed
    assert kept.items() <= committed(out).items() and not list(out.rglob("*.tmp"))


@pytest.fixture
def job(units, tmp_path):
    return Job.create(find_inputs([str(units)]), str(tmp_path), Recipe())


def test_a_draft_that_a_dying_worker_leaves_is_removed(units, tmp_path, monkeypatch):
    run = Runner.run

    def leave_a_draft(*arguments):
        (tmp_path / "work" / f".000000.parquet.{'0' * 32}.tmp").touch()
        run(*arguments)

    monkeypatch.setattr(Runner, "run", leave_a_draft)
    curate([units], tmp_path)
    assert not list(tmp_path.rglob("*.tmp"))


def test_finished_phases_stay_out_of_the_graph_and_show_as_done(units, tmp_path, monkeypatch):
    curate([units], tmp_path)
    labels = []

    def fail(self, build, run):
        build(pipeline := import_beam().Pipeline("FnApiRunner"))
        labels.extend(pipeline.applied_labels)
        raise JobFailed("stopped")

    monkeypatch.setattr(Runner, "run", fail)
    with pytest.raises(JobFailed):
        curate([units], tmp_path, load_recipe("default", ["output.shard_size=1GB"]))
    assert {f"Curate/{phase.title()}" for phase in PHASES} & set(labels) == {"Curate/Write"}
    report = status(str(tmp_path))
    assert "dedup         done" in report and "write         waiting" in report


def test_workers_that_lack_a_models_packages_fail_before_any_unit(job):
    attempt = replace(Attempt.create(job, True), packages=("no_such_torch",))
    with attempt.journal.kept("flink", attempt.phases), pytest.raises(JobFailed, match="no_such"):
        attempt.plan("extract", list, (0, []))


def test_a_run_stops_once_another_has_taken_its_folder(job):
    old, new = Attempt.create(job, True), Attempt.create(job, True)
    with pytest.raises(JobFailed, match="workers do not see"):
        old.plan("extract", list, (0, []))
    with old.journal.kept("flink", old.phases):
        assert old.plan("extract", lambda: [(0, "a")], (0, [])) == [(0, "a")]
        with new.journal.kept("flink", new.phases), pytest.raises(JobFailed, match="taken over"):
            old.step("extract", 1, 1, pytest.fail, (0, ["a"]))
        old.record_failure("extract", (0, []), JobFailed("late"))
    assert "late" not in status(job.out)


def test_a_cluster_that_restarts_does_not_repeat_a_committed_unit(job):
    run, calls = Attempt.create(job, True), []

    def step(unit, _):
        calls.append(unit)
        return []

    with run.journal.kept("flink", run.phases):
        for units in ([0, 1], [1]):
            run.plan("extract", lambda units=units: [(unit, None) for unit in units], (0, []))
            for unit in (0, 1, 0, 1):
                run.step("extract", 1, 1, step, (unit, [None]))
    assert calls == [0, 1, 1]
    assert run.journal.count("extract") == (2, 2, "")


def test_status_refuses_a_folder_without_a_job(tmp_path):
    storage.touch(f"{tmp_path}/notes")
    with pytest.raises(UserError, match="holds no crawlmill job"):
        status(str(tmp_path))


def test_a_unit_whose_answer_was_lost_gives_it_again_and_writes_nothing(sample_crawl, tmp_path):
    """Its worker died after the marker, and another got the same messages."""
    inputs = find_inputs([str(sample_crawl)])
    storage.write_json(job_path(str(tmp_path)), inputs.as_json())
    repeated = []
    for passes in phases(Job.create(inputs, str(tmp_path), Recipe())).values():
        for one in passes:
            planned = one._replace(plan=list(one.plan()).copy)
            answers, before = run_inline(planned), committed(tmp_path)
            if answers:
                assert run_inline(planned) == answers and committed(tmp_path) == before
                repeated.append(one.name)
    assert repeated == ["extract", "judge", "write"]
