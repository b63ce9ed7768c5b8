"""The order in time of a dated tree's nodes."""

from typing import NamedTuple

import numpy as np

from paleosurv_lib.errors import InputError
from paleosurv_lib.tree import Tree


class Ranking(NamedTuple):
    """A binary tree of n tips whose nodes 0 to n - 2 are its splits, oldest first.

    The tips follow, in the order of ``labels``.
    """

    parent: np.ndarray
    """Each node's parent, and -1 for the root."""
    children: np.ndarray
    """The two children of each split."""
    clade_size: np.ndarray
    """How many tips descend from each node."""
    labels: tuple[str, ...]
    """The names of the tips."""

    @property
    def n_tips(self) -> int:
        """The number of tips."""
        return len(self.labels)


class Doubts(NamedTuple):
    """What a dated tree leaves open about its ranking."""

    ties: int
    """Nodes as old as the next oldest, to the precision of the tree."""
    zero_branches: int
    """Inner branches of zero or negative length."""
    polytomies: int
    """Nodes with more than two children."""


def rank_nodes(tree: Tree, rng: np.random.Generator) -> Ranking:
    """Rank a dated tree, resolving polytomies and ordering tied nodes at random.

    A parent always comes before its child, even across a branch of zero or negative length.

    Raises
    ------
    InputError
        If the tree has no branch lengths, or tips that do not reach the present.
    """
    precision = _precision(tree)
    tree = tree.resolve(rng)
    time = _node_times(tree)
    inner = np.flatnonzero(~tree.is_tip)
    by_time = inner[np.argsort(time[inner], kind="stable")]
    tie = np.zeros(tree.n_nodes, dtype=np.intp)
    tie[by_time[1:]] = np.cumsum(np.diff(time[by_time]) > precision)

    # Within a tie, let each node wait for its parent and then for a time whose rate is the size
    # of its part of the tie: every order that respects ancestry is then equally likely.
    parent = tree.parent.tolist()
    follows = ((tie == tie[tree.parent]) & ~tree.is_tip).tolist()
    members = np.ones(tree.n_nodes)
    for node in inner[:0:-1].tolist():
        members[parent[node]] += members[node] * follows[node]
    wait = rng.exponential(1 / members)
    for node in inner[1:].tolist():
        wait[node] += wait[parent[node]] * follows[node]

    order = np.concatenate([inner[np.lexsort((wait[inner], tie[inner]))], tree.tips])
    number = np.append(np.argsort(order), -1)
    parents = number[tree.parent[order]]
    children = np.argsort(parents, kind="stable")[1:].reshape(-1, 2)
    return Ranking(parents, children, tree.clade_size[order], tree.labels)


def count_doubts(tree: Tree) -> Doubts:
    """Count the ties, zero-length branches and polytomies that `rank_nodes` has to settle."""
    precision = _precision(tree)
    tree = tree.prune(tree.labels)
    inner = np.flatnonzero(~tree.is_tip)
    ties = np.diff(np.sort(_node_times(tree)[inner])) <= precision
    return Doubts(int(ties.sum()), int((tree.edges[inner[1:]] <= 0).sum()), tree.polytomies)


def _precision(tree: Tree) -> float:
    """How closely ages are known: rounded branch lengths leave the tips this far from level."""
    if tree.length is None or not np.isfinite(tree.length).all() or tree.height <= 0:
        raise InputError(
            "alpha and eta need the order of the nodes in time, and the tree has no branch "
            "lengths; beta alone can be estimated from its shape"
        )
    if not tree.ultrametric:
        depth = tree.depth[tree.tips]
        raise InputError(
            "alpha and eta need a dated tree of living species, and this one is not ultrametric: "
            f"{tree.labels[int(depth.argmin())]!r} ends {np.ptp(depth):.3g} short of its height of "
            f"{tree.height:.3g}; remove fossil tips, or estimate beta alone"
        )
    return max(float(np.ptp(tree.depth[tree.tips])), 1e-12 * tree.height)


def _node_times(tree: Tree) -> np.ndarray:
    """Each node's distance from the root, raised to its parent's after a negative branch."""
    time, parent = tree.depth.tolist(), tree.parent.tolist()
    for node in range(1, tree.n_nodes):
        time[node] = max(time[node], time[parent[node]])
    return np.array(time)
