"""Runs a job on several hosts: undisturbed, with a task manager cut off, and with one killed.

`make flink-hosts` installs what this needs, and runs it. The job manager, two task managers, MinIO
and each client are hosts of their own, which share no folder.
"""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import boto3
import typer

from benchmarks.resilience import require
from crawlmill import storage
from pipeline.engine.job import RELAY_PARTITIONS
from pipeline.runners.flink_jar import BUILT_JAR
from tests.support.hosts import Network, isolate, skip
from tests.support.jobs import committed, rows, write_crawl
from tests.support.servers import ACCESS_KEY, SECRET_KEY, s3_environment, wait_until

TASK_MANAGERS = ("tasks-1", "tasks-2")
RUNS = ("undisturbed", "cut-off", "killed")


class Cluster:
    def __init__(self, network: Network, folder: Path, flink: Path, worker: Path) -> None:
        self.network = network
        storage_url = f"http://{network.addresses['minio']}:9000"
        os.environ.update(s3_environment(storage_url), no_proxy="*")
        self._environment = s3_environment(storage_url) | {
            "PATH": f"{worker}/bin{os.pathsep}{os.environ['PATH']}",
            "FLINK_LOG_DIR": str(folder),
            # Unless Flink itself loads Beam, Python starts anew for each of the job's tiny steps.
            "HADOOP_CLASSPATH": str(BUILT_JAR),
            "JAVA_TOOL_OPTIONS": f"-Djava.io.tmpdir={folder} -XX:TieredStopAtLevel=1",
        }
        keys = {"MINIO_ROOT_USER": ACCESS_KEY, "MINIO_ROOT_PASSWORD": SECRET_KEY}
        keys |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
        network.start("minio", ["minio", "server", "--quiet", "data"], self._environment | keys)

        def start(name: str, script: str) -> subprocess.Popen[bytes]:
            settings = {"jobmanager.rpc.address": "jobs", "taskmanager.host": name}
            settings["classloader.resolve-order"] = "parent-first"
            binds = ("jobmanager.bind-host", "rest.bind-address", "taskmanager.bind-host")
            settings |= dict.fromkeys(binds, "0.0.0.0") | {"rest.address": "jobs"}
            options = [word for item in settings.items() for word in ("-D", "=".join(item))]
            command = [flink / "bin" / script, "start-foreground", *options]
            return network.start(name, command, self._environment)

        start("jobs", "jobmanager.sh")
        self.hosts = [start(name, "taskmanager.sh") for name in TASK_MANAGERS]
        wait_until(lambda: urlopen(f"{storage_url}/minio/health/cluster").close() or True, pause=1)

    def ask(self, path: str) -> Any:
        with urlopen(f"http://{self.network.addresses['jobs']}:8081/{path}") as response:
            return json.load(response)

    def wait_for(self, task_managers: int) -> None:
        wait_until(lambda: self.ask("overview")["taskmanagers"] == task_managers, 600, 2)

    def jobs(self) -> dict[str, str]:
        return {job["id"]: job["status"] for job in self.ask("jobs")["jobs"]}

    def cut_off(self) -> None:
        """Until the job manager has given the task manager up."""
        with self.network.cut_off(TASK_MANAGERS[0]):
            self.wait_for(1)

    def run(
        self, name: str, fault: Callable[[], None] | None, recipe: list[str], expected: Any
    ) -> None:
        self.wait_for(len(TASK_MANAGERS))
        out, earlier = f"s3://bucket/{name}", self.jobs()
        command = ["crawlmill", "curate", "s3://bucket/in", "--out", out, *recipe, "--runner=flink"]
        command += ["--set", f"output.partitions={RELAY_PARTITIONS}"]  # as in a large job
        command += ["--", "--flink_master=jobs:8081", f"--flink_job_server_jar={BUILT_JAR}"]
        client = self.network.start(name, command, self._environment)
        wait_until(lambda: client.poll() is not None or committed(out), 900, 1)
        before = committed(out)
        if fault:
            fault()
        require(client.wait() == 0, f"{name}: the job failed:\n{self.network.log(name)}")
        states = sorted(state for id, state in self.jobs().items() if id not in earlier)
        require(rows(out) == expected, f"{name}: other rows")
        require(before.items() <= committed(out).items(), f"{name}: a committed unit was redone")
        require(("FAILED" in states) == bool(fault), f"{name}: Flink's jobs were {states}")
        print(f"{name}: the local runner's rows; Flink's jobs: {', '.join(states)}", flush=True)


def main(flink: Path, worker: Path, only: str = "", minutes: int = 40) -> None:
    """FLINK is an unpacked Flink 1.20, and WORKER a virtual environment with crawlmill's wheel."""
    if not shutil.which("minio"):
        skip("it needs MinIO, which `source .ci/services` installs")
    isolate(60 * minutes)
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder, worker = Path(name), worker.absolute()
        crawl, local = write_crawl(folder / "crawl"), folder / "local"
        recipe = ["--only", only] if only else []
        command = [f"{worker}/bin/crawlmill", "curate", str(crawl), "--out", str(local), *recipe]
        subprocess.run(command, check=True, capture_output=True)
        network = Network(folder, ["minio", "jobs", *TASK_MANAGERS, *RUNS], stack)
        cluster = Cluster(network, folder, flink.absolute(), worker)
        boto3.client("s3").create_bucket(Bucket="bucket")
        for path in crawl.iterdir():
            with path.open("rb") as file, storage.create(f"s3://bucket/in/{path.name}") as copy:
                shutil.copyfileobj(file, copy)
        for run, fault in zip(RUNS, (None, cluster.cut_off, cluster.hosts[1].kill), strict=True):
            cluster.run(run, fault, recipe, rows(local))


if __name__ == "__main__":
    typer.run(main)
