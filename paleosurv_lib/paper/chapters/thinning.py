"""The balance of the tree that is left as its rarest species die."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from paleosurv_lib.shapes.beta import estimate_betas
from paleosurv_lib.shapes.simulator.simulated_tree import SimulatedTree
from paleosurv_lib.shapes.splitting import check_count


def surviving_beta(
    trees: Sequence[SimulatedTree], survivors: Sequence[int], *, seed: int = 0
) -> pd.DataFrame:
    """Estimate beta from the commonest species of each tree.

    Parameters
    ----------
    trees
        Simulated trees with the same number of tips.
    survivors
        The numbers of species to keep, each 4 or more.
    seed
        Orders species of equal abundance.

    Returns
    -------
    pandas.DataFrame
        A row for each tree, and a column for each fraction of species extinct.
    """
    tips = trees[0].tree.n_tips
    for kept in survivors:
        check_count("survivors", kept, least=4, most=tips)
    rng = np.random.default_rng(seed)
    counts = np.stack([_clade_counts(tree, np.array(survivors), rng) for tree in trees], axis=1)
    return pd.DataFrame(
        {
            (tips - kept) / tips: estimate_betas(rows[:, : kept + 1])
            for kept, rows in zip(survivors, counts, strict=True)
        }
    ).rename_axis(columns="extinct")


def _clade_counts(
    simulated: SimulatedTree, survivors: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The clades of each size in the pruned trees, counted without pruning: (survivors, size)."""
    tree = simulated.tree
    place = np.lexsort((rng.random(tree.n_tips), -simulated.log_abundance.round(9))).argsort()
    before = np.pad((place < survivors[:, None]).cumsum(axis=1), [(0, 0), (1, 0)])
    inner = np.flatnonzero(~tree.is_tip)
    alive = before[:, tree.first_tip + tree.clade_size] - before[:, tree.first_tip]
    both, left = alive[:, inner], alive[:, inner + 1]
    row, fork = np.nonzero((left > 0) & (left < both))
    counts = np.zeros((len(survivors), tree.n_tips + 1))
    np.add.at(counts, (row, both[row, fork]), 1)
    counts[:, 1] = survivors
    return counts
