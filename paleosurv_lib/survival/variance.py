"""How the variance in duration that traits leave unexplained divides among its sources."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import gammaln, softmax

from paleosurv_lib.errors import InputError
from paleosurv_lib.survival.fit import SurvivalFit


def variance_shares(
    alpha: ArrayLike, sigma_cohort: ArrayLike, sigma_phylogeny: ArrayLike
) -> pd.DataFrame:
    """Return the shares of ``species``, ``cohort`` and ``phylogeny``, one row a set of values.

    The species' part is the mean variance of duration given both effects. Each effect's part is
    the variance that it alone gives the mean duration. Smits (2015) simulates these; but the mean
    duration is lognormal in the effects, so they have closed forms, and the intercept cancels.
    """
    shape, *sigmas = np.broadcast_arrays(*np.atleast_1d(alpha, sigma_cohort, sigma_phylogeny))
    if not (np.isfinite([shape, *sigmas]).all() and shape.min() > 0 and np.min(sigmas) >= 0):
        raise InputError("alpha must be positive, the sigmas zero or more, and all of them finite")
    spread = (np.array(sigmas) / shape) ** 2  # the variance that each gives log mean duration
    weibull = gammaln(1 + 2 / shape) - 2 * gammaln(1 + 1 / shape)
    log_parts = [_log_expm1(weibull) + 2 * spread.sum(axis=0), *(spread + _log_expm1(spread))]
    return pd.DataFrame(softmax(log_parts, axis=0).T, columns=["species", "cohort", "phylogeny"])


def variance_partition(fit: SurvivalFit) -> pd.DataFrame:
    """Return :func:`variance_shares` for each posterior draw; an absent effect has no share."""
    sigma_cohort = fit.draws("sigma_cohort") if fit.design.cohorts.size else 0.0
    sigma_phylogeny = 0.0 if fit.design.tree is None else fit.draws("sigma_phylogeny")
    return variance_shares(fit.draws("alpha"), sigma_cohort, sigma_phylogeny)


def _log_expm1(x: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return x + np.log(-np.expm1(-x))
