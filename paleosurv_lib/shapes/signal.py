"""Whether rarity depends on a species' place in the tree, without the model."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from paleosurv_lib.shapes.ranking import Ranking

PERMUTATIONS = 1999
"""The number of shuffles behind each p value, of which the smallest is therefore 0.001."""


class AbundanceSignal(NamedTuple):
    """The link between the size of a clade and the abundance of its species."""

    excess: float
    """The correlation less its mean over shuffles. It is positive when the larger of two sister
    clades has more abundance per species than it would by chance."""
    p: float
    """The two-sided permutation p value."""


def abundance_signal(
    ranking: Ranking, log_abundance: np.ndarray, *, seed: int = 0
) -> AbundanceSignal:
    """Test whether the larger of two sister clades has more, or less, abundance per species.

    The statistic is a signed rank correlation over nodes, between the log ratio of the sisters'
    sizes and the log ratio of their abundances per species. Large clades hold the commonest species
    more often even by chance, so it is compared with its values when the known abundances are
    shuffled among their tips.

    Parameters
    ----------
    log_abundance
        In the order of ``ranking.labels``, and NaN where unknown.
    """
    rng = np.random.default_rng(seed)
    inner, known = ranking.n_tips - 1, np.isfinite(log_abundance)
    shuffles = rng.permuted(np.tile(log_abundance[known], (PERMUTATIONS, 1)), axis=1)
    total = np.full((inner + ranking.n_tips, PERMUTATIONS + 1), -np.inf)
    total[inner:][known] = np.vstack([log_abundance[known], shuffles]).T
    counted = np.concatenate([np.zeros(inner), known])
    for node in range(inner - 1, -1, -1):
        left, right = ranking.children[node]
        total[node] = np.logaddexp(total[left], total[right])
        counted[node] = counted[left] + counted[right]

    left, right = ranking.children[counted[ranking.children].all(axis=1)].T
    sizes = _signed_ranks(np.log(ranking.clade_size[left] / ranking.clade_size[right]))
    contrast = total[left] - total[right] - np.log(counted[left] / counted[right])[:, None]
    correlation = np.round(sizes @ _signed_ranks(contrast), 12)
    observed = correlation[0]
    tail = min(np.mean(correlation >= observed), np.mean(correlation <= observed))
    return AbundanceSignal(float(observed - correlation[1:].mean()), min(2 * float(tail), 1.0))


def _signed_ranks(values: np.ndarray) -> np.ndarray:
    """Rank each column by magnitude, keep the signs, and scale it to length one."""
    values = np.round(values, 9)
    ranks = np.sign(values) * stats.rankdata(np.abs(values), axis=0)
    return ranks / np.maximum(np.linalg.norm(ranks, axis=0), 1)
