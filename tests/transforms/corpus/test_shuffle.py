from collections import defaultdict

import numpy as np
import pyarrow as pa
import pytest

from transforms.corpus import shuffle


def all_to_all(count, rows):
    """The chunks of both levels, where each partition sends some rows to each."""
    targets, inboxes = np.tile(np.arange(count), rows), defaultdict(list)
    for sender in range(count):
        table = pa.table({"from": np.full(len(targets), sender), "to": targets})
        for chunk in shuffle.to_relays("rows", table, targets, sender, count):
            inboxes[chunk.to].append(chunk)
    first = [chunk for inbox in inboxes.values() for chunk in inbox]
    return first, [c for inbox in inboxes.values() for c in shuffle.relayed(inbox)]


@pytest.mark.parametrize("count", [1, 2, 5, 16, 17, 50])
def test_relays_deliver_each_row_once_in_few_chunks(count):
    first, second = all_to_all(count, 2)
    rows = [(c.to, *row.values()) for c in second for row in shuffle.unpacked(c).to_pylist()]
    assert sorted(rows) == [(b, a, b) for b in range(count) for a in range(count) for _ in "12"]
    assert max(len(first), len(second)) <= count * (count**0.5 + 1)
