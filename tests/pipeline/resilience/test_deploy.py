"""The deployment files agree with the code, and with their schemas."""

import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest

from pipeline.runners import flink, wheel

ROOT = Path(__file__).resolve().parents[3]


def test_versions_and_names_agree():
    dockerfile = (ROOT / "deploy/Dockerfile").read_text()
    pom = (ROOT / "deploy/flink/pom.xml").read_text()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert f"ARG BEAM_VERSION={version('apache-beam')}\n" in dockerfile
    assert f"<beam.version>{version('apache-beam')}<" in pom
    assert f"ARG FLINK_VERSION={flink.VERSION}." in dockerfile and f"-{flink.VERSION}<" in pom
    [release] = re.findall("ARG FLINK_VERSION=(.*)", dockerfile)
    assert f"apache-flink=={release} " in (ROOT / "deploy/deploy.mk").read_text()
    assert project["project"]["scripts"][flink.WORKER_COMMAND] == "pipeline.runners.boot:main"
    assert list(wheel.PACKAGES) == project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    [extras] = re.findall("ARG EXTRAS=(.*)", dockerfile)
    assert set(extras.split(",")) <= set(project["project"]["optional-dependencies"])


def test_the_slurm_script_asks_for_flink_before_it_starts_anything(tmp_path):
    command = ["bash", ROOT / "deploy/slurm/curate.sbatch", "crawl", "--out", "corpus"]
    environment = os.environ | {"FLINK_HOME": str(tmp_path)}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 2 and "FLINK_HOME must name" in result.stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("folder", "objects"), [("flink", 4), ("training", 3)])
def test_the_kubernetes_objects_fit_their_schemas(extra_packages, folder, objects):
    program = "from kubernetes_validate.__main__ import main; raise SystemExit(main())"
    result = subprocess.run(
        [sys.executable, "-c", program, "--strict", ROOT / f"deploy/{folder}/kubernetes.yaml"],
        env={**os.environ, "PYTHONPATH": str(extra_packages)},
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout.count(" passed for ")) == (0, objects), result
