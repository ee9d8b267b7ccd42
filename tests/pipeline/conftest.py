import pyarrow.parquet as pq
import pytest

from pipeline.curate import curate
from pipeline.sample.crawl import write_sample


@pytest.fixture(scope="session")
def sample_crawl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample") / "crawl"
    write_sample(folder)
    return folder


@pytest.fixture(scope="session")
def sample_corpus(sample_crawl):
    """The sample crawl, curated with the default recipe. Copy it before changing it."""
    curate([sample_crawl], sample_crawl.with_name("corpus"))
    return sample_crawl.with_name("corpus")


@pytest.fixture(scope="session")
def rows_of():
    def rows_of(out, table="data"):
        files = sorted((out / table).rglob("*.parquet"))
        rows = [row for file in files for row in pq.read_table(file).to_pylist()]
        return sorted(rows, key=lambda row: row["id"])

    return rows_of
