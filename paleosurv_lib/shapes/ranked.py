"""Ranked trees: the simulators' result, and the ranked shapes of small trees."""

import itertools
import math
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from paleosurv_lib.shapes.splitting import check_count
from paleosurv_lib.tree import Tree


class SimulatedTree(NamedTuple):
    """A dated binary tree and the abundances of its species."""

    tree: Tree
    """The tree. Its tips are labelled t1, t2, ..."""
    log_abundance: np.ndarray
    """Natural logs of the relative abundances, which sum to one, in the order of the labels."""

    @property
    def abundance(self) -> pd.Series:
        """Relative abundances by label. For extreme parameters they underflow: use the logs."""
        return pd.Series(np.exp(self.log_abundance), index=list(self.tree.labels), name="abundance")


def dated_tree(parent: np.ndarray, age: np.ndarray, log_abundance: np.ndarray) -> SimulatedTree:
    """Build a tree from each node's parent (-1 at the root), age and log abundance."""
    tips = np.setdiff1d(np.arange(len(parent)), parent)
    names = [""] * len(parent)
    for number, node in enumerate(tips, start=1):
        names[node] = f"t{number}"
    tree = Tree.from_parents(parent, np.where(parent < 0, 0.0, age[parent] - age), names)
    in_label_order = tips[[int(label[1:]) - 1 for label in tree.labels]]
    return SimulatedTree(tree, special.log_softmax(log_abundance[in_label_order]))


def ranked_shape(tree: Tree) -> tuple[int, ...]:
    """Name a dated tree's ranked shape: the rank of the parent of the 2nd, 3rd... oldest node."""
    inner = np.flatnonzero(tree.n_children > 1)
    by_age = inner[np.argsort(tree.depth[inner], kind="stable")]
    rank = np.zeros(tree.n_nodes, dtype=int)
    rank[by_age] = np.arange(1, len(by_age) + 1)
    return tuple(rank[tree.parent[by_age[1:]]].tolist())


def yule_ranked_shapes(tips: int) -> dict[tuple[int, ...], float]:
    """The chance of each ranked shape if, at every step, each lineage is equally likely to split.

    All (tips - 1)! histories are listed, so this is for 10 tips or fewer.
    """
    check_count("tips", tips, least=2, most=10)
    shapes: Counter[tuple[int, ...]] = Counter()
    for history in itertools.product(*(range(lineages) for lineages in range(2, tips))):
        born_at, shape = [1, 1], []
        for rank, lineage in enumerate(history, start=2):
            shape.append(born_at.pop(lineage))
            born_at += [rank, rank]
        shapes[tuple(shape)] += 1
    return {shape: count / math.factorial(tips - 1) for shape, count in sorted(shapes.items())}
