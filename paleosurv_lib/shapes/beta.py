"""Tree balance: the maximum-likelihood estimate of Aldous's beta."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

from paleosurv_lib.errors import InputError
from paleosurv_lib.shapes.splitting import log_sampled_rate
from paleosurv_lib.tree import Tree

LOWEST, HIGHEST = -2 + 1e-6, 10.0
"""The range searched for beta."""

OFFSET = 2.2
"""Grids of beta, and its prior, are even in ``log(beta + OFFSET)``: finest where it tells most."""

_DROP = stats.chi2.ppf(0.95, 1) / 2


class BetaEstimate(NamedTuple):
    """The maximum-likelihood beta of one tree."""

    estimate: float
    """The beta in (-2, 10] that makes the tree's shape most probable."""
    lower: float
    """The lower end of the 95% profile-likelihood interval, cut off at -2."""
    upper: float
    """The upper end of that interval, cut off at 10."""
    at_boundary: bool
    """Whether the likelihood still rises at the end of the range: the estimate is then a bound."""


def estimate_beta(tree: Tree, *, seed: int = 0) -> BetaEstimate:
    """Estimate the balance of a tree from its shape alone.

    Branch lengths and one-child nodes play no part. Nor do polytomies, since resolving them at
    random would count invented splits as evidence; so ``seed`` has no effect. If no clade of four
    or more tips is split in two, the interval is the whole range, and the estimate is 0.

    Raises
    ------
    InputError
        If the tree has fewer than four tips: it then has one possible shape. Or if it is a star.
    """
    if tree.n_tips < 4:
        raise InputError(f"beta needs a tree of 4 or more tips, and this one has {tree.n_tips}")
    if tree.n_children.max() == tree.n_tips:
        raise InputError("the tree is a star, one unresolved polytomy, so it has no shape to fit")
    splits = (tree.n_children == 2) & (tree.clade_size >= 4)
    if not splits.any():
        return BetaEstimate(0.0, LOWEST, HIGHEST, at_boundary=False)
    parents, daughters = tree.clade_size[splits], tree.clade_size[1:][splits[tree.parent[1:]]]

    def profile(beta: float) -> float:
        as_parent, as_daughter = _split_terms(beta, tree.n_tips)
        return float(as_parent[parents].sum() + as_daughter[daughters].sum())

    grid = _grid(25)
    best = int(np.argmax([profile(beta) for beta in grid]))
    bracket = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    inner = optimize.minimize_scalar(
        lambda beta: -profile(beta), bounds=bracket, method="bounded", options={"xatol": 1e-7}
    ).x
    estimate = float(max([grid[best], inner], key=profile))
    cutoff = profile(estimate) - _DROP

    def limit(end: float) -> float:
        if profile(end) >= cutoff:
            return end
        return float(optimize.brentq(lambda beta: profile(beta) - cutoff, end, estimate))

    return BetaEstimate(estimate, limit(LOWEST), limit(HIGHEST), estimate in (LOWEST, HIGHEST))


def clade_counts(tree: Tree) -> np.ndarray:
    """How many clades of 0, 1, 2, ... species a binary tree has: all that beta depends on."""
    return np.bincount(tree.clade_size[tree.n_children != 1])


def log_likelihood(beta: float, counts: np.ndarray) -> np.ndarray:
    """Log probability of a labelled binary tree shape.

    Parameters
    ----------
    beta
        The balance parameter.
    counts
        From `clade_counts`: one tree, or one row each for trees with the same number of tips.
    """
    return counts @ _split_terms(beta, counts.shape[-1] - 1).sum(axis=0)


def estimate_betas(counts: np.ndarray) -> np.ndarray:
    """Estimate beta for many trees at once, on a grid whose steps are 0.4% of ``beta + 2.2``.

    Parameters
    ----------
    counts
        From `clade_counts`: one row each for trees with the same number of tips.
    """
    grid, terms = _grid_terms(counts.shape[-1] - 1)
    return grid[np.argmax(counts @ terms, axis=-1)]


@lru_cache(maxsize=16)
def _grid_terms(tips: int) -> tuple[np.ndarray, np.ndarray]:
    grid = _grid(1000)
    return grid, np.stack([_split_terms(beta, tips).sum(axis=0) for beta in grid], axis=1)


def _split_terms(beta: float, tips: int) -> np.ndarray:
    """What a clade of each size adds to the log likelihood, as a parent and as a daughter.

    A split of n into two given sets of k and n - k species has probability
    2 B(beta + 1 + k, beta + 1 + n - k) / a_n, which is a product of terms in k, n - k and n.
    """
    size = np.arange(tips + 1)
    terms = np.zeros((2, tips + 1))
    terms[0, 2:] = np.log(2) - special.gammaln(2 * beta + 2 + size[2:])
    terms[0, 2:] -= log_sampled_rate(beta, tips)[2:]
    terms[1, 1:tips] = special.gammaln(beta + 1 + size[1:tips])
    return terms


def _grid(points: int) -> np.ndarray:
    """Values across the range, closer together near -2, where the likelihood is sharper."""
    grid = np.geomspace(LOWEST + OFFSET, HIGHEST + OFFSET, points) - OFFSET
    grid[[0, -1]] = LOWEST, HIGHEST
    return grid
