"""Connected components of a graph that is spread over the partitions.

Each round of contraction renames every vertex to the least of itself and its neighbours, in a
scrambled order, and drops the edges that become loops. Cliques vanish in one round, stars in two,
and chains shrink by a constant share. The rounds grow with the input, so that what they leave does
not: one partition finishes that, which makes the result exact after any number of rounds.
"""

from math import ceil, log

import numpy as np
import pyarrow as pa

from transforms.corpus.exchange import Partition, Refs, Step, column, distinct
from transforms.text.hashing import mix

ONE_PARTITION_BYTES = 2**30
"""The edges from this much input fit on one partition without contraction."""
SHRINK = 0.6
"""The share of its edges that a long chain keeps in a round. Trees and meshes go faster."""


def send_edges(partition: Partition, a: Refs, b: Refs) -> None:
    """The step before `cluster_steps` ends with this."""
    _send_edges(partition, np.concatenate([a, b]), np.concatenate([b, a]))


def cluster_steps(input_bytes: int) -> list[Step]:
    """After these, the channel `members` holds `ref` and `cluster` at the home of each vertex."""
    rounds = ceil(log(max(input_bytes / ONE_PARTITION_BYTES, 1), 1 / SHRINK))
    return [enrol, *[rename_sources, rename_targets] * rounds, gather, solve, settle]


def components(a: Refs, b: Refs) -> tuple[Refs, Refs]:
    """The sorted vertices of a graph in memory, and for each the least vertex of its component."""
    vertices, ends = np.unique(np.concatenate([a, b]), return_inverse=True)
    a, b = np.split(ends, 2)
    root = np.arange(len(vertices))
    while len(a):
        np.minimum.at(root, np.maximum(a, b), np.minimum(a, b))
        while not np.array_equal(above := root[root], root):
            root = above
        a, b = root[a], root[b]
        a, b = a[a != b], b[a != b]
    return vertices, vertices[root]


def enrol(partition: Partition) -> None:
    edges = distinct(partition.received("edges"))
    vertices = np.unique(column(edges, "source"))
    partition.keep("members", pa.table({"ref": vertices, "cluster": vertices}))
    partition.keep("edges", edges)


def rename_sources(partition: Partition) -> None:
    edges = distinct(partition.received("edges"))
    sources, targets = column(edges, "source"), column(edges, "target")
    order = np.lexsort((_scrambled(targets), sources))
    old, firsts = np.unique(sources[order], return_index=True)
    least = targets[order[firsts]]
    new = np.where(_scrambled(least) < _scrambled(old), least, old)
    members = _rename_members(partition, old, new)
    partition.send("members", members, partition.home(column(members, "cluster")))
    partition.keep("names", pa.table({"old": old, "new": new}))
    # Equal names at both ends are no loop yet: one is old, and its vertex may be renamed too.
    turned = distinct(pa.table({"source": targets, "target": _renamed(sources, old, new)}))
    partition.send("edges", turned, partition.home(column(turned, "source")))


def rename_targets(partition: Partition) -> None:
    """Each edge arrives turned round, at the home of the end that still has its old name."""
    edges, names = partition.received("edges"), partition.received("names")
    sources = _renamed(column(edges, "source"), column(names, "old"), column(names, "new"))
    _send_edges(partition, sources, column(edges, "target"))


def gather(partition: Partition) -> None:
    edges = distinct(partition.received("edges"))
    partition.send(
        "edges", edges.filter(pa.array(column(edges, "source") < column(edges, "target"))), 0
    )


def solve(partition: Partition) -> None:
    edges = partition.received("edges")
    old, new = components(column(edges, "source"), column(edges, "target"))
    partition.send("names", pa.table({"old": old, "new": new}), partition.home(old))


def settle(partition: Partition) -> None:
    names = partition.received("names")
    members = _rename_members(partition, column(names, "old"), column(names, "new"))
    partition.send("members", members, partition.home(column(members, "ref")))


def _send_edges(partition: Partition, sources: Refs, targets: Refs) -> None:
    real = sources != targets
    edges = distinct(pa.table({"source": sources[real], "target": targets[real]}))
    partition.send("edges", edges, partition.home(column(edges, "source")))


def _rename_members(partition: Partition, old: Refs, new: Refs) -> pa.Table:
    members = partition.received("members")
    clusters = _renamed(column(members, "cluster"), old, new)
    return pa.table({"ref": members["ref"], "cluster": clusters})


def _renamed(names: Refs, old: Refs, new: Refs) -> Refs:
    if not len(old):
        return names
    at = np.minimum(np.searchsorted(old, names), len(old) - 1)
    return np.where(old[at] == names, new[at], names)


def _scrambled(refs: Refs) -> np.ndarray:
    return mix(refs.astype(np.uint64))
