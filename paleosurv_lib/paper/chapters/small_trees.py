"""The ranked shapes of trees small enough to list."""

import itertools
import math
from collections import Counter

import numpy as np

from paleosurv_lib.shapes.splitting import check_count
from paleosurv_lib.tree import Tree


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
