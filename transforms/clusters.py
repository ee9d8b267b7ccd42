"""Connected components of a graph that is spread over the nodes.

Each round of contraction renames every vertex to the least of itself and its neighbours, in a
scrambled order, and drops the edges that become loops. Cliques vanish in one round, stars in two,
and chains shrink by a constant share. The rounds grow with the input, so that what they leave does
not: one node finishes that, which makes the result exact after any number of rounds.
"""

from math import ceil, log

import numpy as np
import pyarrow as pa

from transforms.exchange import Node, Refs, Step, column, distinct
from transforms.hashing import mix

ONE_NODE_BYTES = 2**30
"""The edges from this much input fit on one node without contraction."""
SHRINK = 0.6
"""The share of its edges that a long chain keeps in a round. Trees and meshes go faster."""


def send_edges(node: Node, a: Refs, b: Refs) -> None:
    """The step before `cluster_steps` ends with this."""
    _send_edges(node, np.concatenate([a, b]), np.concatenate([b, a]))


def cluster_steps(input_bytes: int) -> list[Step]:
    """After these, the channel `members` holds `ref` and `cluster` at the home of each vertex."""
    rounds = ceil(log(max(input_bytes / ONE_NODE_BYTES, 1), 1 / SHRINK))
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


def enrol(node: Node) -> None:
    edges = distinct(node.received("edges"))
    vertices = np.unique(column(edges, "source"))
    node.keep("members", pa.table({"ref": vertices, "cluster": vertices}))
    node.keep("edges", edges)


def rename_sources(node: Node) -> None:
    edges = distinct(node.received("edges"))
    sources, targets = column(edges, "source"), column(edges, "target")
    order = np.lexsort((_scrambled(targets), sources))
    old, firsts = np.unique(sources[order], return_index=True)
    least = targets[order[firsts]]
    new = np.where(_scrambled(least) < _scrambled(old), least, old)
    members = _rename_members(node, old, new)
    node.send("members", members, node.home(column(members, "cluster")))
    node.keep("names", pa.table({"old": old, "new": new}))
    # Equal names at both ends are no loop yet: one is old, and its vertex may be renamed too.
    turned = distinct(pa.table({"source": targets, "target": _renamed(sources, old, new)}))
    node.send("edges", turned, node.home(column(turned, "source")))


def rename_targets(node: Node) -> None:
    """Each edge arrives turned round, at the home of the end that still has its old name."""
    edges, names = node.received("edges"), node.received("names")
    sources = _renamed(column(edges, "source"), column(names, "old"), column(names, "new"))
    _send_edges(node, sources, column(edges, "target"))
    node.keep("members", node.received("members"))


def gather(node: Node) -> None:
    edges = distinct(node.received("edges"))
    node.send("edges", edges.filter(pa.array(column(edges, "source") < column(edges, "target"))), 0)
    node.keep("members", node.received("members"))


def solve(node: Node) -> None:
    edges = node.received("edges")
    old, new = components(column(edges, "source"), column(edges, "target"))
    node.send("names", pa.table({"old": old, "new": new}), node.home(old))
    node.keep("members", node.received("members"))


def settle(node: Node) -> None:
    names = node.received("names")
    members = _rename_members(node, column(names, "old"), column(names, "new"))
    node.send("members", members, node.home(column(members, "ref")))


def _send_edges(node: Node, sources: Refs, targets: Refs) -> None:
    real = sources != targets
    edges = distinct(pa.table({"source": sources[real], "target": targets[real]}))
    node.send("edges", edges, node.home(column(edges, "source")))


def _rename_members(node: Node, old: Refs, new: Refs) -> pa.Table:
    members = node.received("members")
    clusters = _renamed(column(members, "cluster"), old, new)
    return pa.table({"ref": members["ref"], "cluster": clusters})


def _renamed(names: Refs, old: Refs, new: Refs) -> Refs:
    if not len(old):
        return names
    at = np.minimum(np.searchsorted(old, names), len(old) - 1)
    return np.where(old[at] == names, new[at], names)


def _scrambled(refs: Refs) -> np.ndarray:
    return mix(refs.astype(np.uint64))
