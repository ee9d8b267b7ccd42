from itertools import pairwise

import pytest

from pipeline.inputs.formats import format_of, read_records
from pipeline.inputs.record import InputFile, Slice
from pipeline.inputs.tabular import Columns


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Saves bytes under a file name, and reads their records in a number of slices."""
    folder = tmp_path_factory.mktemp("files")

    def read(name, data, slices=1, max_bytes=2**20, **columns):
        (folder / name).write_bytes(data)
        edges = [len(data) * i // slices for i in range(slices + 1)]
        parts = [Slice(*pair, len(data)) for pair in pairwise(edges)]
        file = InputFile(str(folder / name), len(data), "", name, format_of(name))
        names = Columns(**columns)
        return [record for part in parts for record in read_records(file, part, names, max_bytes)]

    return read
