from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from transforms.corpus.clusters import (
    ONE_PARTITION_BYTES,
    SHRINK,
    cluster_steps,
    gather,
    send_edges,
)

VERTICES = 30


def starter(edges):
    def start(node):
        mine = np.array(edges[node.index :: node.count], np.int64).reshape(-1, 2)
        send_edges(node, mine[:, 0], mine[:, 1])

    return start


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(0, VERTICES - 1), st.integers(0, VERTICES - 1)), max_size=40),
    st.integers(1, 4),
    st.integers(0, 3),
)
def test_components_are_exact_for_any_partitions_and_rounds(run_steps, edges, partitions, rounds):
    expected = []
    for edge in (set(edge) for edge in edges if edge[0] != edge[1]):
        joined = edge.union(*(group for group in expected if group & edge))
        expected = [group for group in expected if not group & edge] + [joined]

    steps = [starter(edges), *cluster_steps(int(ONE_PARTITION_BYTES / SHRINK**rounds))]
    found = {}
    for node in run_steps(steps, pa.table({"x": range(VERTICES)}), partitions):
        for row in node.received("members").to_pylist():
            found.setdefault(row["cluster"], []).append(row["ref"])
    assert sorted(map(sorted, found.values())) == sorted(map(sorted, expected))


@pytest.mark.parametrize("rounds", [1, 2, 4])
def test_no_short_chain_comes_apart_in_any_order_of_its_vertices(run_steps, rounds):
    chains = np.random.default_rng(0).permutation(3000).reshape(-1, 6).tolist()
    edges = [edge for chain in chains for edge in pairwise(chain)]
    steps = [starter(edges), *cluster_steps(int(ONE_PARTITION_BYTES / SHRINK**rounds))]
    found = {}
    for node in run_steps(steps, pa.table({"x": range(3000)}), 3):
        for row in node.received("members").to_pylist():
            found.setdefault(row["cluster"], set()).add(row["ref"])
    assert sorted(map(sorted, found.values())) == sorted(map(sorted, chains))


def shapes(count):
    draw, side = np.random.default_rng(0), 50
    return {
        "star": [(0, vertex) for vertex in range(1, count)],
        "chain": list(pairwise(range(count))),
        "tree": [(vertex, draw.integers(vertex)) for vertex in range(1, count)],
        "mesh": [(v - by, v) for v in range(count) for by in (1, side) if v >= by],
        "random": draw.integers(count, size=(2 * count, 2)).tolist(),
    }


@pytest.mark.parametrize("shape", shapes(2))
@pytest.mark.parametrize("times", [16, 128])
def test_the_last_node_has_no_more_to_do_in_a_larger_job(run_steps, shape, times):
    edges = shapes(count := 100 * times)[shape]
    steps = cluster_steps(ONE_PARTITION_BYTES * times)
    steps = [starter(edges), *steps[: steps.index(gather) + 1]]
    first, *_ = run_steps(steps, pa.table({"x": range(count)}), 4)
    assert len(first.received("edges")) <= len(edges) / times
