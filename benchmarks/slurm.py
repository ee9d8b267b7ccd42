"""Runs both sbatch files on a Slurm of two nodes, which this starts on a loopback of its own.

`make slurm-check` runs it. It needs root, and Debian's slurmctld, slurmd and slurm-client.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from benchmarks.resilience import require
from pipeline.runners.flink_jar import BUILT_JAR
from tests.support.hosts import isolate, skip
from tests.support.jobs import committed, rows, write_crawl
from tests.support.servers import wait_until

DEPLOY = Path(__file__).parents[1] / "deploy"
NODES = ("a", "b")
SETTINGS = """\
ClusterName=check
SlurmctldHost=localhost(127.0.0.1)
AuthType=auth/none
CredType=cred/none
AuthInfo=cred_expire=10
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
GresTypes=gpu
SlurmdParameters=config_overrides
StateSaveLocation={0}
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/%n.pid
SlurmdSpoolDir={0}/%n
NodeName=DEFAULT CPUs=1 RealMemory=8000 Gres=gpu:1
NodeName=a NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001
NodeName=b NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002
PartitionName=all Nodes=a,b Default=YES
"""
SLOW_FILTER = """\
import os, time
from transforms.stage import Filter

class Slow(Filter):
    def check(self, document):
        time.sleep(0 if os.environ.get("SLURM_RESTART_COUNT") else 3600)
"""
"""It holds the job up after extraction, until the job has been through the queue again."""


def say(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True).strip()


@contextmanager
def slurm(folder: Path) -> Iterator[None]:
    (folder / "slurm.conf").write_text(SETTINGS.format(folder))
    (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    say("hostname", "localhost")
    # Slurm looks addresses up only on a machine that has one besides 127.0.0.1.
    say("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
    commands = [["slurmctld", "-D"], *(["slurmd", "-D", "-N", node] for node in NODES)]
    with (folder / "slurm.log").open("wb") as log:
        daemons = [subprocess.Popen(command, stdout=log, stderr=log) for command in commands]
    try:
        wait_until(lambda: say("sinfo", "--noheader", "--format=%D %t") == "2 idle", 60, 2)
        yield
    finally:
        for daemon in daemons:
            daemon.kill()


def submit(*arguments: object) -> str:
    return say("sbatch", "--parsable", f"--nodes={len(NODES)}", *arguments)


def is_over(job: str) -> bool:
    return not say("squeue", "--noheader", "--jobs", job)


def finish(job: str) -> str:
    wait_until(lambda: is_over(job), 1200, 2)
    log = Path(f"slurm-{job}.out").read_text()
    require("JobState=COMPLETED" in say("scontrol", "show", "job", job), f"the job failed:\n{log}")
    return log


def curate(folder: Path, crawl: Path) -> None:
    (folder / "slow.py").write_text(SLOW_FILTER)
    (folder / "slow.yaml").write_text("slow: {class: 'slow:Slow'}")
    out, began = folder / "corpus", time.monotonic()
    options = ["--out", out, "--recipe", "slow.yaml", "--only", "url_dedup,slow"]
    options += ["--", f"--flink_job_server_jar={BUILT_JAR}"]
    job = submit("--time=60", DEPLOY / "slurm/curate.sbatch", crawl, *options)
    wait_until(lambda: is_over(job) or any(out.glob("work/judge-*")), 900, 2)
    before, minutes = committed(out), int(time.monotonic() - began) // 60 + 2
    if not is_over(job):
        say("scontrol", "update", f"JobId={job}", f"TimeLimit={minutes}")
        wait_until(
            lambda: is_over(job) or "Restarts=0" not in say("scontrol", "show", "job", job), pause=2
        )
        say("scontrol", "update", f"JobId={job}", "TimeLimit=60")
    require("Reusing the finished work of: extract" in finish(job), "the job did not resume")
    require(rows(out) == rows(folder / "local"), "other rows")
    require(before.items() <= committed(out).items(), "a committed unit was done again")
    print(f"curate: the local runner's rows; {len(before)} units outlived the limit", flush=True)


def pretrain(folder: Path) -> None:
    os.environ.update(PYTHON=sys.executable, NPROC="1", PYTHONPATH=str(DEPLOY.parent))
    options = ["--data", "local", "--out", "run", "--config", "tiny", "--set", "train.steps=4"]
    options += ["--set", "runtime.device=cpu"]  # the nodes' GPUs are make-believe
    finish(submit("--gpus-per-node=1", DEPLOY / "training/pretrain.sbatch", *options))
    lines = (folder / "run/metrics.jsonl").read_text().splitlines()
    require({json.loads(line)["step"] for line in lines} >= {1, 4}, "steps are missing")
    print("pretrain: 4 steps on two nodes")


def main(flink: Path, worker: Path, minutes: int = 40) -> None:
    """FLINK is an unpacked Flink 1.20, and WORKER a virtual environment with crawlmill's wheel."""
    if os.geteuid() or not all(map(shutil.which, ("slurmctld", "slurmd", "sbatch"))):
        skip("it needs root, and the packages slurmctld, slurmd and slurm-client")
    isolate(60 * minutes)
    with tempfile.TemporaryDirectory() as name, slurm(folder := Path(name)):
        # Unless Flink itself loads Beam, Python starts anew for each of the job's tiny steps.
        settings = shutil.copytree(flink / "conf", folder / "conf")
        with (settings / "config.yaml").open("a") as file:
            file.write("\nclassloader.resolve-order: parent-first\n")
        os.environ.update(
            FLINK_CONF_DIR=str(settings),
            HADOOP_CLASSPATH=str(BUILT_JAR),
            FLINK_HOME=str(flink.absolute()),
            PATH=f"{worker.absolute()}/bin{os.pathsep}{os.environ['PATH']}",
            PYTHONPATH=name,
            JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1",
        )
        os.chdir(folder)
        crawl = write_crawl(folder / "crawl")
        say("crawlmill", "curate", crawl, "--out", "local", "--only", "url_dedup")
        curate(folder, crawl)
        pretrain(folder)


if __name__ == "__main__":
    typer.run(main)
