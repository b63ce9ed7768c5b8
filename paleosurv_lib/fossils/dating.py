"""Resolving and dating a tree of fossil species by their first appearances."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from paleosurv_lib.errors import InputError, some
from paleosurv_lib.tree import Tree


def resolve_by_first_appearance(tree: Tree, first_ma: pd.Series) -> Tree:
    """Turn each polytomy into a ladder on which the lineages that appear first branch first.

    `first_ma` is the age of each species' first appearance, by name. Lineages of the same age
    go in alphabetical order of their first species. The result has no branch lengths.
    """
    tree = tree.prune(tree.labels)
    ages = _tip_ages(tree, first_ma).tolist()
    labels = dict(zip(tree.tips.tolist(), tree.labels, strict=True))
    rank = {tip: (-age, labels[tip]) for tip, age in zip(labels, ages, strict=True)}
    parent = tree.parent.tolist()
    children: list[list[int]] = [[] for _ in parent]
    for node in reversed(range(tree.n_nodes)):
        if children[node]:
            ladder, rung = sorted(children[node], key=rank.__getitem__), node
            rank[node] = rank[ladder[0]]
            for child in ladder[1:-1]:
                parent.append(rung)
                parent[child] = rung = len(parent) - 1
            parent[ladder[-1]] = rung
        if node:
            children[parent[node]].append(node)
    return Tree.from_parents(parent, None, [labels.get(node) for node in range(len(parent))])


def date_tree(tree: Tree, first_ma: pd.Series, *, minimum_branch: float = 0.1) -> Tree:
    """Give a tree branch lengths in millions of years.

    Each tip sits at its first appearance, and each node `minimum_branch` before its oldest
    child: the youngest ages that the fossils allow. Every divergence was at least this old.
    """
    if not (np.isfinite(minimum_branch) and minimum_branch >= 0):
        raise InputError(f"The minimum branch must be 0 or more, not {minimum_branch}.")
    age = np.full(tree.n_nodes, -np.inf)
    age[tree.tips] = _tip_ages(tree, first_ma)
    for node in range(tree.n_nodes - 1, 0, -1):
        above = tree.parent[node]
        age[above] = max(age[above], age[node] + minimum_branch)
    return Tree(tree.parent, np.append(0.0, age[tree.parent[1:]] - age[1:]), tree.labels)


def _tip_ages(tree: Tree, first_ma: pd.Series) -> NDArray[np.float64]:
    if not first_ma.index.is_unique:
        raise InputError("Some species have more than one age of first appearance.")
    ages = first_ma.reindex(tree.labels).astype(float)
    if len(lacking := ages.index[~np.isfinite(ages)]):
        raise InputError(f"These species have no age of first appearance: {some(lacking)}.")
    return ages.to_numpy()
