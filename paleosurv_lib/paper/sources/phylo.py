"""Trees that are stored as R objects."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from paleosurv_lib.read.names import tidy_name
from paleosurv_lib.tree import Tree


def tree_from_phylo(phylo: Mapping[str, Any]) -> Tree:
    """Convert a tree of R's ape package, as the package rdata returns it."""
    above, below = (np.asarray(phylo["edge"], dtype=np.intp) - 1).T
    parent = np.full(len(below) + 1, -1)
    parent[below] = above
    length = None
    if "edge.length" in phylo:
        length = np.zeros(len(parent))
        length[below] = phylo["edge.length"]
    names = [tidy_name(str(name)) for name in phylo["tip.label"]]
    return Tree.from_parents(parent, length, names + [""] * (len(parent) - len(names)))
