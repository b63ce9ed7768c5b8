"""The likelihood of a small ranked tree, found twice: by the sampler and by brute force."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from paleosurv_lib.paper.chapters.small_trees import ranked_shape
from paleosurv_lib.shapes import splitting
from paleosurv_lib.shapes.posterior import sample_posterior
from paleosurv_lib.shapes.ranking import Ranking, rank_nodes
from paleosurv_lib.shapes.simulate import simulate_trees

# The posterior density at a value of alpha is the share of draws within this distance of it.
_HALF_WIDTH = 0.4


def ranking_likelihoods(
    *, beta: float, alphas: Sequence[float], tips: int, trees: int, effective: int, seed: int = 0
) -> pd.DataFrame:
    """Compare the sampler's likelihood of every ranked shape with its frequency in simulations.

    Under a flat prior the sampler's draws trace the likelihood up to a constant, which
    `probability_at_zero` supplies.

    Returns
    -------
    pandas.DataFrame
        For each ``alpha`` and ranked ``shape`` (the ranks of its nodes' parents): the
        ``simulated`` frequency with its standard error ``se``, and the ``sampled`` likelihood.
    """
    examples, counts = {}, Counter[tuple[str, float]]()
    for offset, alpha in enumerate(alphas):
        for tree, _ in simulate_trees(
            beta=beta, alpha=alpha, eta=1.0, tips=tips, trees=trees, seed=seed + offset
        ):
            name = " ".join(map(str, ranked_shape(tree)))
            examples[name] = tree
            counts[name, alpha] += 1
    rows = []
    for name, tree in sorted(examples.items()):
        ranking = rank_nodes(tree, np.random.default_rng(seed))
        fit = sample_posterior(
            [(ranking, None)], beta, seed=seed, effective=effective, max_sweeps=50 * effective
        )
        near = [np.mean(np.abs(fit.draws["alpha"] - x) < _HALF_WIDTH) for x in (0, *alphas)]
        scale = probability_at_zero(ranking, beta) / near[0]
        for alpha, density in zip(alphas, near[1:], strict=True):
            share = counts[name, alpha] / trees
            rows.append((name, alpha, share, np.sqrt(share * (1 - share) / trees), scale * density))
    return pd.DataFrame(rows, columns=["shape", "alpha", "simulated", "se", "sampled"])


def probability_at_zero(ranking: Ranking, beta: float) -> float:
    """The exact probability of a ranked shape when alpha is 0, and widths play no part."""
    rate = np.exp(splitting.log_sampled_rate(beta, ranking.n_tips))[ranking.clade_size]
    probability, waiting = 1.0, rate[0]
    for node, (left, right) in enumerate(ranking.children):
        n, k = ranking.clade_size[[node, left]]
        mirror_images = 1 if n == 2 else 2
        probability *= mirror_images * splitting.split_probabilities(beta, n)[k - 1]
        probability *= rate[node] / waiting
        waiting += rate[left] + rate[right] - rate[node]
    return float(probability)
