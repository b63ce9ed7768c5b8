"""Carry the uncertainty of beta into the posterior of alpha and eta.

With beta held at its estimate, eta's interval is too narrow: a lower beta and a higher eta both
make sisters more unequal in abundance, so an error in one becomes an error in the other.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

from paleosurv_lib.shapes.beta import HIGHEST, LOWEST, log_likelihood
from paleosurv_lib.shapes.posterior import Posterior, sample_posterior
from paleosurv_lib.shapes.ranking import Ranking
from paleosurv_lib.shapes.sampler.parameters import ALPHA_RANGE, ETA_RANGE

# Alpha and log eta are close to straight lines in log(beta + _OFFSET).
_OFFSET = 2.2


def beta_quantiles(rankings: Sequence[Ranking], levels: np.ndarray) -> np.ndarray:
    """Quantiles of the uncertainty of one tree's beta. The median is the likeliest value.

    The signed root of the likelihood ratio is nearly a standard normal variate, however lopsided
    the likelihood is.
    """
    counts = np.mean([np.bincount(ranking.clade_size) for ranking in rankings], axis=0)
    grid = np.geomspace(LOWEST + _OFFSET, HIGHEST + _OFFSET, 400) - _OFFSET
    logs = np.array([log_likelihood(beta, counts) for beta in grid])
    root = np.sign(grid - grid[logs.argmax()]) * np.sqrt(2 * (logs.max() - logs))
    return np.interp(special.ndtri(levels), np.maximum.accumulate(root), grid)


def sample_over_beta(
    versions: Sequence[tuple[Ranking, np.ndarray | None]],
    *,
    seed: int = 0,
    sample: Callable[..., Posterior] = sample_posterior,
    **options: Any,
) -> Posterior:
    """Sample each version of the data at its own plausible beta, and fill in between them.

    Each version stands for an equal slice of beta's uncertainty. A few slices have no tails, so
    every draw is then moved to a random beta within its slice, along the straight line that best
    joins the versions. The arguments are those of `sample_posterior`, which makes the diagnostics.
    """
    rankings, count = [ranking for ranking, _ in versions], len(versions)
    # The outer versions sit well out in their slices, so that the tails are a short step away.
    betas = beta_quantiles(rankings, np.linspace(0.07, 0.93, count))
    fit = sample(versions, betas, seed=seed, **options)

    chains = len(next(iter(fit.draws.values())))
    draws = {name: each.reshape(chains, count, -1) for name, each in fit.draws.items()}
    within = np.random.default_rng(seed).random(next(iter(draws.values())).shape)
    targets = beta_quantiles(rankings, (np.arange(count)[:, None] + within) / count)
    places = np.log(betas + _OFFSET)
    steps = np.log(targets + _OFFSET) - places[:, None]

    def moved(values: np.ndarray) -> np.ndarray:
        slope = np.polyfit(places, values.mean(axis=(0, 2)), 1)[0] if np.ptp(places) else 0
        return (values + slope * steps).reshape(chains, -1)

    summary = fit.summary.copy()
    for name, values in draws.items():
        if name == "eta":
            draws[name] = np.exp(moved(np.log(values))).clip(*ETA_RANGE)
        else:
            draws[name] = moved(values).clip(*ALPHA_RANGE)
        quantiles = np.quantile(draws[name], [0.5, 0.025, 0.975])
        summary.loc[name, ["estimate", "lower", "upper"]] = quantiles
    return fit._replace(draws=draws, summary=summary)
