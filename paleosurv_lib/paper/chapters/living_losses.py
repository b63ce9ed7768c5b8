"""What living species stand to take from their tree, under fossil and modern risk."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from paleosurv_lib.diversity.branches import branch_lengths
from paleosurv_lib.diversity.distinctiveness import expected_loss
from paleosurv_lib.diversity.loss import loss_curve, random_loss
from paleosurv_lib.diversity.red_list import fill_levels
from paleosurv_lib.errors import InputError
from paleosurv_lib.paper.chapters.living_risk import doom
from paleosurv_lib.tree import Tree

type Order = Callable[[np.random.Generator], pd.Series]
"""Draws a danger for every species: the highest dies first, and ties go in random order."""


def extinction_orders(table: pd.DataFrame, scores: pd.DataFrame) -> dict[str, Order]:
    """The orders that the book compares with random loss, and their variants.

    Parameters
    ----------
    table
        ``range_cells`` and Red List ``status``, by species.
    scores
        From ``risk_scores``. Each fossil order uses one posterior draw.
    """

    def fossil(rng: np.random.Generator) -> pd.Series:
        return scores.iloc[rng.integers(len(scores))]

    status = table["status"]
    return {
        "Rarest first": lambda rng: -table["range_cells"],
        "Red List": lambda rng: fill_levels(status, "typical", rng),
        "Fossil risk": fossil,
        "Red List, DD safe": lambda rng: fill_levels(status, "safe", rng),
        "Red List, DD critical": lambda rng: fill_levels(status, "critical", rng),
        "Fossil risk, with luck": lambda rng: doom(fossil(rng), rng),
    }


def loss_by_order(
    trees: Sequence[Tree], orders: Mapping[str, Order], *, draws: int = 20, seed: int = 0
) -> dict[str, pd.DataFrame]:
    """PD loss at random and under each order, drawn ``draws`` times on each tree.

    Every tree must hold the same species. Each table has, by fraction ``extinct``: the ``mean``
    fraction of PD lost; its ``excess`` over random loss on the same tree; and the ``lower`` and
    ``upper`` ends of the middle 95% of that excess, over trees and draws.
    """
    if len({frozenset(tree.labels) for tree in trees}) != 1:
        raise InputError("there must be one or more trees, all with the same species")
    if draws < 1:
        raise InputError(f"draws must be 1 or more, not {draws}")
    rng = np.random.default_rng(seed)
    random = np.array([random_loss(tree) for tree in trees])[:, None]
    curves = {"Random": random}
    for name, order in orders.items():
        curves[name] = np.array([_curves(tree, order, draws, rng) for tree in trees])
    tables = {}
    for name, lost in curves.items():
        excess = np.concatenate(lost - random)
        lower, upper = np.quantile(excess, [0.025, 0.975], axis=0)
        columns = {"mean": lost.mean(axis=(0, 1)), "excess": excess.mean(axis=0)}
        extinct = np.linspace(0, 1, len(lower))
        tables[name] = pd.DataFrame({"extinct": extinct, **columns, "lower": lower, "upper": upper})
    return tables


def _curves(tree: Tree, order: Order, draws: int, rng: np.random.Generator) -> list[np.ndarray]:
    dangers = [order(rng).reindex(list(tree.labels)).to_numpy(dtype=float) for _ in range(draws)]
    distinct = {danger.tobytes(): danger for danger in dangers}
    curves = {key: loss_curve(tree, -danger) for key, danger in distinct.items()}
    return [curves[danger.tobytes()] for danger in dangers]


def clades_at_stake(
    trees: Sequence[Tree], chances: Mapping[str, pd.Series], clade: pd.Series
) -> pd.DataFrame:
    """Each clade's ``species``, own ``pd``, and expected loss of it, averaged over trees.

    A clade owns the branches that lead only to its species, its stem among them, so it need not be
    monophyletic. There is one column of loss for each named set of chances of extinction.
    """

    def stakes(tree: Tree) -> pd.DataFrame:
        number, names = pd.factorize(clade.reindex(list(tree.labels)))
        if (number < 0).any():
            raise InputError(f"{tree.labels[number.argmin()]} is in no clade")
        highest, lowest = last_to_go(tree, number), -last_to_go(tree, -number)
        lost = {name: expected_loss(tree, chance).branch for name, chance in chances.items()}
        branches = pd.DataFrame({"species": tree.is_tip, "pd": branch_lengths(tree), **lost})
        return branches.groupby(names[highest].where(highest == lowest)).sum()

    table = pd.concat(map(stakes, trees)).groupby(level=0).mean()
    return table.astype({"species": int}).rename_axis(clade.name)


def last_to_go(tree: Tree, turn: np.ndarray) -> np.ndarray:
    """For each node, the largest ``turn`` among its tips: the turn at which its branch is lost."""
    values = np.full(tree.n_nodes, turn.min())
    values[tree.tips] = turn
    last, parent = values.tolist(), tree.parent.tolist()
    for node in range(tree.n_nodes - 1, 0, -1):
        last[parent[node]] = max(last[parent[node]], last[node])
    return np.array(last)
