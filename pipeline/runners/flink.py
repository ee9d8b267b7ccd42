"""Flink: a cluster, or one that is started inside a Java process for this job."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from crawlmill.errors import JobFailed, UserError
from pipeline.engine.job import fingerprint
from pipeline.engine.process import python_environment
from pipeline.engine.workers import UnitFailed, available_cores, shared_pool
from pipeline.runners import flink_jar
from pipeline.runners.base import Backend, Build, Watch, given, import_beam, quietly
from pipeline.runners.flink_cluster import Cluster

VERSION = "1.20"
WORKER_COMMAND = "crawlmill-worker"
SUBMISSIONS = 4
"""In a row, without one more unit done."""
PAUSE_SECONDS = 10

_MAIN_FAILED = 'Exception in thread "main"'
_EMBEDDED_SETTINGS = {
    "rest.address": "127.0.0.1",
    "rest.bind-address": "127.0.0.1",
    "rest.bind-port": "0",
    "jobmanager.bind-host": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
    "taskmanager.host": "127.0.0.1",
    "taskmanager.memory.managed.size": "1g",
    "heartbeat.timeout": "1h",  # busy cores must not look like a lost machine
}
# Kills its process group once its stdin closes, which happens however this process ends.
_TETHER = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@"'


class Flink(Backend):
    def __init__(self, workers: int | None, flags: Sequence[str]) -> None:
        super().__init__(workers, flags)
        if flag := given(flags, "--job_endpoint", "--flink_submit_uber_jar"):
            raise UserError(f"crawlmill submits the job itself; leave out {flag}")
        self._settings = self.options(flink_version=VERSION).get_all_options()
        self._java = _find_java(self._settings["job_server_java_launcher"])
        master, version = self._settings["flink_master"].strip(), self._settings["flink_version"]
        self._cluster = None if master in ("[auto]", "[local]") else Cluster(master, version)
        self._jar = flink_jar.runner_jar(self._settings["flink_job_server_jar"], version)
        self._servers = flink_jar.loopback_servers(self._jar)

    def run(self, build: Build, watch: Watch) -> None:
        """Flink restarts a job only if the cluster says so, so a lost machine is handled here."""
        # A name that follows from the folder lets a later run find this job.
        suffix = fingerprint(watch.run.journal.out if watch.run else uuid.uuid4().hex)[:8]
        name = f"{self._settings['job_name'] or 'crawlmill'}-{suffix}"
        fruitless = 0
        while True:
            before = watch.units_done
            if (log := self._submit(name, build, watch)) is None:
                return
            cause = _cause(log)
            fruitless = 0 if watch.units_done > before else fruitless + 1
            if fruitless == SUBMISSIONS or not self._cluster:
                raise JobFailed(f"Flink failed: {cause} (its log is {_kept(log)})")
            watch.progress.say(f"Flink failed: {cause}. Submitting the unfinished work again.")
            time.sleep(PAUSE_SECONDS)

    def _submit(self, name: str, build: Build, watch: Watch) -> str | None:
        """Runs the job once. Returns the log if Flink itself failed."""
        with tempfile.TemporaryDirectory(prefix="crawlmill-", ignore_cleanup_errors=True) as temp:
            folder = Path(temp)
            if self._cluster:
                self._cluster.cancel(name)
                watch.progress.say(f"Flink job {name}: {self._cluster.url}")
            self._write_job(folder, name, build)
            try:
                status = self._run_java(folder, watch)
            finally:
                if self._cluster:
                    self._cluster.cancel(name)
            log = (folder / "log").read_text(errors="replace")
        failure = watch.poll(now=True)
        if status == 0:
            return None
        if failure := failure or UnitFailed.find(log):
            raise JobFailed(failure)
        if missing := re.search(r'Cannot run program "([^"]+)"', log):
            raise JobFailed(f"the task managers have no {missing[1]}; install crawlmill on them")
        return log

    def _write_job(self, folder: Path, name: str, build: Build) -> None:
        workers = self.workers or available_cores()
        if self._cluster:
            slots = self._cluster.wait_for_slots()
            command, parallelism = WORKER_COMMAND, self.workers or slots
        else:
            # Flink deals units out by their hash. One shared queue keeps the cores busier.
            command, parallelism = write_worker_script(folder), min(workers, 2)
            (folder / "config.yaml").write_text(json.dumps(_EMBEDDED_SETTINGS))
        kind = self._settings["environment_type"] or "PROCESS"
        is_custom = kind != "PROCESS" or self._settings["environment_options"]
        options = self.options(
            flink_version=VERSION,
            parallelism=parallelism,
            environment_type=kind,
            environment_config=None if is_custom else json.dumps({"command": command}),
            environment_cache_millis=60_000,  # the workers stay up from one step to the next
        )
        with shared_pool(None if self._cluster else workers), quietly():
            proto = _proto(build, options)
            values = options.get_all_options(drop_default=True)
        values |= {
            "job_name": name,
            "flink_master": self._cluster.url.partition("://")[2] if self._cluster else "[local]",
            # Each step then ends before the next starts, and needs no more than one free slot.
            "execution_mode_for_batch": "BATCH",
        }
        if not self._cluster:
            values["flink_conf_dir"] = str(folder)
        servers = self._servers if kind == "PROCESS" else None
        flink_jar.write_pipeline_jar(folder / "pipeline.jar", proto, values, servers)

    def _run_java(self, folder: Path, watch: Watch) -> int:
        command = [
            *("/bin/sh", "-c", _TETHER, "sh", self._java, f"-Djava.io.tmpdir={folder}"),
            # Java only passes small messages on, and most of it runs once.
            *("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx4g"),
            "-Xss128m",  # Flink serializes the chain of steps by recursion
            *self._settings["job_server_jvm_properties"],
            *("-cp", f"{folder / 'pipeline.jar'}{os.pathsep}{self._jar}", flink_jar.MAIN_CLASS),
        ]
        with (
            (folder / "log").open("wb") as log,
            (folder / "log").open("rb") as news,
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=python_environment(),
                start_new_session=True,
            ) as java,
        ):
            # A cluster that restarts its jobs would try a failing unit without end.
            while not (failure := watch.poll()):
                has_failed = _MAIN_FAILED.encode() in news.read()  # other threads may live on
                with suppress(subprocess.TimeoutExpired):
                    return java.wait(0.5)
                if has_failed:
                    return 1
            raise JobFailed(failure)


def _find_java(launcher: str) -> str:
    home = os.environ.get("JAVA_HOME")
    search = os.pathsep.join([*([f"{home}/bin"] if home else []), os.environ.get("PATH", "")])
    if java := shutil.which(launcher, path=search):
        return java
    raise UserError(f"--runner flink needs Java 17, and there is no {launcher} on PATH")


def write_worker_script(folder: Path) -> str:
    """Flink takes a command without arguments."""
    script = folder / WORKER_COMMAND
    python = shlex.quote(sys.executable)
    script.write_text(f'#!/bin/sh\nexec {python} -P -m pipeline.runners.boot "$@"\n')
    script.chmod(0o700)
    return str(script)


def _proto(build: Build, options: Any) -> Any:
    beam = import_beam()
    from apache_beam.runners.portability.portable_runner import PortableRunner

    try:
        pipeline = beam.Pipeline(PortableRunner(), options)
    except ValueError as error:
        raise UserError(" ".join(str(error).split())) from None
    build(pipeline)
    return PortableRunner.get_proto_pipeline(pipeline, options)


def _cause(log: str) -> str:
    """The innermost cause of the exception that ended Java."""
    causes = re.findall(rf"(?m)^(?:Caused by:|{_MAIN_FAILED}|Error:) (.*)", log)
    return (
        causes[-1].partition(". ")[0][:300].rstrip(".")
        if causes
        else "Java ended without a message"
    )


def _kept(log: str) -> str:
    with tempfile.NamedTemporaryFile("w", prefix="crawlmill-", suffix=".log", delete=False) as file:
        file.write(log)
    return file.name
