"""Kills one of two task managers in the middle of a job that reads from and writes to S3.

python -m benchmarks.resilience_flink FLINK_HOME [--crawl DIR] [--restart-strategy fixed-delay]

It needs Linux, `minio` on PATH, `make flink-jar`, and an unpacked Flink 1.20.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import boto3
import typer

from benchmarks.resilience import Crawl, require, undisturbed
from crawlmill import storage
from pipeline.cli.status import status
from pipeline.engine.process import python_environment
from pipeline.runners.flink import write_worker_script
from tests.support.jobs import committed, descendants, is_running, rows, start
from tests.support.servers import free_port, minio, s3_environment, wait_until


def ask(master: str, path: str) -> Any:
    with urlopen(f"http://{master}/{path}") as response:
        return json.load(response)


@contextmanager
def cluster(home: Path, folder: Path, restarts: str) -> Iterator[tuple[str, list[int]]]:
    """Gives the job manager's address, and the task managers' process ids."""
    port = free_port()
    settings = {
        "rest.port": port,
        "jobmanager.rpc.port": free_port(),
        "io.tmp.dirs": folder,
        "restart-strategy.type": restarts,
        "restart-strategy.fixed-delay.attempts": 20,
        "restart-strategy.fixed-delay.delay": "5s",
    }
    options = [word for name, value in settings.items() for word in ("-D", f"{name}={value}")]
    write_worker_script(folder)
    environment = python_environment() | {
        "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
        "FLINK_LOG_DIR": str(folder),
        "JVM_ARGS": "-XX:TieredStopAtLevel=1",
    }
    with ExitStack() as stack:

        def launch(script: str) -> int:
            command = [str(home / "bin" / script), "start-foreground", *options]
            process = subprocess.Popen(
                command, env=environment, stdout=subprocess.DEVNULL, process_group=0
            )
            stack.enter_context(process)
            stack.callback(os.killpg, process.pid, signal.SIGKILL)
            return process.pid

        launch("jobmanager.sh")
        task_managers = [launch("taskmanager.sh") for _ in range(2)]
        wait_until(lambda: ask(f"127.0.0.1:{port}", "overview")["taskmanagers"] == 2)
        yield f"127.0.0.1:{port}", task_managers


def main(home: Path, crawl: Crawl = None, restart_strategy: str = "none", after: int = 2) -> None:
    """`after` is how many units are committed at the kill."""
    with undisturbed(crawl) as (folder, crawl, expected), minio(folder / "s3") as url:
        os.environ.update(s3_environment(url))
        boto3.client("s3").create_bucket(Bucket="bucket")
        for path in crawl.iterdir():
            with path.open("rb") as file, storage.create(f"s3://bucket/in/{path.name}") as copy:
                shutil.copyfileobj(file, copy)
        out = "s3://bucket/out"
        with cluster(home, folder, restart_strategy) as (master, [victim, _]):
            arguments = ["--out", out, "--runner", "flink", "--", f"--flink_master={master}"]
            job = start("s3://bucket/in", *arguments)
            wait_until(lambda: job.poll() is not None or len(committed(out)) >= after, 900, 1)
            require(job.poll() is None, f"the job ended early: {job.poll() and job.communicate()}")
            children = descendants(victim)
            os.kill(victim, signal.SIGKILL)
            before = committed(out)
            print(status(out), flush=True)
            print(*job.communicate()[::-1], sep="", file=sys.stderr)
            jobs = [entry["state"] for entry in ask(master, "jobs/overview")["jobs"]]
        require(job.returncode == 0, "the job failed")
        require(children, "the task manager had no work when it was killed")
        require(not any(map(is_running, children)), "its workers live on")
        require(rows(out) == expected, "other rows")
        require(before.items() <= committed(out).items(), "a committed unit was done again")
        print(f"the same rows; {len(before)} units kept at the kill; Flink's jobs: {jobs}")


if __name__ == "__main__":
    typer.run(main)
