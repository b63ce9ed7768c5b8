"""Tests of whether it matters where in a tree the rare species sit."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from paleosurv_lib.diversity.loss import branch_lengths, loss_curve, random_loss
from paleosurv_lib.shapes.abundance_signal import PERMUTATIONS, abundance_signal
from paleosurv_lib.shapes.ranking import rank_nodes
from paleosurv_lib.tree import Tree


class RarityTests(NamedTuple):
    """How a tree's abundances differ from the same abundances shuffled among its tips."""

    signal: float
    """Positive if the larger of two sister clades tends to have more abundance per species."""
    signal_p: float
    """Its two-sided p value."""
    loss: float
    """PD lost rarest first less PD lost at random, averaged over the whole extinction."""
    loss_p: float
    """Its two-sided p value."""
    fit_p: float
    """The share of shuffles that the model explains as well as the real abundances."""
    link_p: float
    """The p value of that and of the signal together, which ``paleosurv shape`` reports."""


def rarity_tests(tree: Tree, log_abundance: pd.Series, *, seed: int = 0) -> RarityTests:
    """Run the tests on a dated tree.

    Parameters
    ----------
    log_abundance
        By tip label. A species without one counts in the sizes of clades, but not in PD.
    """
    rng = np.random.default_rng(seed)
    ranking = rank_nodes(tree, rng)
    logs = log_abundance.reindex(list(ranking.labels))
    signal = abundance_signal(ranking, logs.to_numpy(), seed=seed)
    known = tree.prune(logs.dropna().index)
    loss = _excess_loss(known, logs[list(known.labels)].to_numpy(), rng)
    return RarityTests(signal.excess, signal.size_p, *loss, link_p=signal.p, fit_p=signal.fit_p)


def _excess_loss(tree: Tree, safety: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
    """The mean gap between the two loss curves, and its p value among random orders."""
    length, n = branch_lengths(tree), tree.n_tips
    last = np.zeros((tree.n_nodes, PERMUTATIONS))
    last[tree.tips] = rng.permuted(np.indices((n, PERMUTATIONS))[0], axis=0)
    for node in range(tree.n_nodes - 1, 0, -1):
        np.maximum(last[tree.parent[node]], last[node], out=last[tree.parent[node]])
    by_chance = length @ (n - last) / length.sum() / n
    observed = loss_curve(tree, safety).sum() / n
    tail = min((by_chance >= observed - 1e-12).sum(), (by_chance <= observed + 1e-12).sum())
    p = min(2 * (tail + 1) / (PERMUTATIONS + 1), 1.0)
    return float(observed - random_loss(tree).sum() / n), float(p)
