"""A dated tree with abundances, which is what the simulators return."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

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
