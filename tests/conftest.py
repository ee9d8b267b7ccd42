import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real crawls and labelled data that lies beside the checkout."""
    if not SHARED.is_dir():
        if os.environ.get("CI"):
            pytest.fail(f"CI must run the tests on real data, but {SHARED} is missing")
        pytest.skip("needs the real test data in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def write_jsonl():
    def write_jsonl(path, rows):
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write_jsonl
