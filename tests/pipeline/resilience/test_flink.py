import ipaddress
import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from classifiers.files import SHIPPED
from crawlmill.errors import JobFailed, UserError
from pipeline.runners import Runner, flink
from pipeline.runners.base import Watch
from pipeline.runners.flink_cluster import Cluster
from tests.support.jobs import descendants, is_running, rows, start
from tests.support.servers import Reply, free_port, serving, wait_until


def listening(pids):
    """The addresses on which these processes take connections."""
    sockets = set()
    for link in (link for pid in pids for link in Path(f"/proc/{pid}/fd").glob("*")):
        with suppress(OSError):
            sockets.add(str(link.readlink()))
    for table in Path("/proc/net").glob("tcp*"):
        for fields in map(str.split, table.read_text().splitlines()[1:]):
            if fields[3] == "0A" and f"socket:[{fields[9]}]" in sockets:
                raw = bytes.fromhex(fields[1].partition(":")[0])
                address = ipaddress.ip_address(
                    b"".join(raw[at : at + 4][::-1] for at in range(0, len(raw), 4))
                )
                yield getattr(address, "ipv4_mapped", None) or address


@pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")
def test_flink_gives_the_local_rows_and_listens_on_loopback_alone(
    flink_jar, units, undisturbed, tmp_path
):
    out, model = tmp_path / "out", shutil.copy(SHIPPED / "language.ftz", tmp_path / "own.ftz")
    options = ["--runner", "flink", "--workers", 2, "--set", f"language.model={model}"]
    job = start(units, "--out", out, *options, "--set", "output.partitions=3")
    wait_until(lambda: job.poll() is not None or (out / "work/status/state.json").exists())
    os.remove(model)  # noqa: PTH107 - a cluster's workers would not have it
    wait_until(lambda: job.poll() is not None or any(out.glob("work/dedup-*")), 900)
    processes = descendants(job.pid)
    addresses = list(listening([job.pid, *processes]))
    commands = [Path(f"/proc/{pid}/cmdline").read_bytes() for pid in processes]
    message = job.communicate()[1]
    assert job.returncode == 0, message
    assert rows(out) == undisturbed and "extract: 4 of 4 units" in message
    assert len(addresses) >= 6 and all(address.is_loopback for address in addresses)
    assert sum(b"pipeline.engine.process" in command for command in commands) == 2
    wait_until(lambda: not any(map(is_running, processes)), 30)


def refuse(path):
    Path(path).read_text()


def test_a_failed_unit_is_one_message(flink_jar, tmp_path):
    import apache_beam as beam

    from pipeline.engine.graph import Work

    with pytest.raises(JobFailed, match=f"^{tmp_path}/gone: No such file or directory$"):
        Runner("flink", 1).run(lambda p: p | beam.Create([f"{tmp_path}/gone"]) | Work(None, refuse))


def test_a_java_that_outlives_its_main_thread_ends_the_job(flink_jar, monkeypatch, tmp_path):
    import apache_beam as beam

    java = tmp_path / "java"
    java.write_text("#!/bin/sh\necho 'Exception in thread \"main\" Overflow'; sleep 600\n")
    java.chmod(0o700)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    runner = Runner("flink", 1, (f"--job_server_java_launcher={java}",))
    with pytest.raises(JobFailed, match="Flink failed: Overflow"):
        runner.run(lambda pipeline: pipeline | beam.Impulse())


def test_java_is_asked_for(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    with pytest.raises(UserError, match="needs Java"):
        Runner("flink").check()


def test_another_jar_is_refused(flink_jar):
    with pytest.raises(UserError, match="not the Flink job server jar"):
        Runner("flink", beam_options=(f"--flink_job_server_jar={__file__}",)).check()


def job_manager(version="1.20.3", slots=2, jobs=(), cancelled=None):
    def answer(request):
        if request.method == "PATCH":
            cancelled.append(request.path)
        facts = {"flink-version": version, "slots-total": slots, "jobs": jobs}
        return Reply(200, {}, json.dumps(facts).encode())

    return serving(answer)


def test_an_unusable_cluster_is_one_message():
    with pytest.raises(UserError, match=r"no Flink answers at http://127\.0\.0\.1:"):
        Cluster(f"me:hush@127.0.0.1:{free_port()}", "1.20")
    with job_manager(version="2.2.0") as url, pytest.raises(UserError, match=r"runs Flink 2\.2"):
        Cluster(url, "1.20")
    with job_manager(slots=0) as url, pytest.raises(UserError, match="no task manager"):
        Cluster(url, "1.20")


def test_only_this_folders_running_job_is_cancelled():
    states = [("ours", "RUNNING"), ("ours", "FAILED"), ("theirs", "RUNNING")]
    jobs = [{"jid": n, "name": name, "state": state} for n, (name, state) in enumerate(states)]
    with job_manager(jobs=jobs, cancelled=(cancelled := [])) as url:
        Cluster(url, "1.20").cancel("ours")
    assert cancelled == ["/v1/jobs/0?mode=cancel"]


def test_a_job_is_submitted_again_for_as_long_as_it_gets_further(flink_jar, monkeypatch, tmp_path):
    gains = [1, 0, 0, 0, 1, 0, 0, 0, 0, 1]

    def lose_a_machine(_, name, build, watch: Watch):
        watch.units_done += gains.pop(0)
        return "Caused by: java.io.IOException: the task manager is gone."

    monkeypatch.setattr(flink.Flink, "_submit", lose_a_machine)
    monkeypatch.setattr(flink, "PAUSE_SECONDS", 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with job_manager() as url, pytest.raises(JobFailed, match="the task manager is gone"):
        Runner("flink", beam_options=(f"--flink_master={url}",)).run(print)
    assert gains == [1]
