"""Real servers on loopback, and a crawl with its undisturbed rows."""

import shutil

import pytest

from pipeline.curate import curate
from pipeline.runners.flink_jar import BUILT_JAR
from tests.support import jobs
from tests.support.stores import *  # noqa: F403 - fixtures
from tests.support.stores import require


@pytest.fixture(scope="session")
def units(tmp_path_factory):
    """A crawl of several units and two nodes."""
    return jobs.write_crawl(tmp_path_factory.mktemp("units"))


@pytest.fixture(scope="session")
def undisturbed(units, tmp_path_factory):
    out = tmp_path_factory.mktemp("undisturbed")
    assert curate([units], out)["counts"]["kept"] > 100
    return jobs.rows(out)


@pytest.fixture(scope="session")
def flink_jar():
    require(shutil.which("java") and BUILT_JAR.is_file(), "Java and `make flink-jar`")
    return BUILT_JAR
