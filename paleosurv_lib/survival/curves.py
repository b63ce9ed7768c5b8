"""Survival and hazard curves read straight from the durations, with no model."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from paleosurv_lib.errors import InputError

MAX_DURATION = 100_000


def kaplan_meier(duration: ArrayLike, censored: ArrayLike) -> pd.DataFrame:
    """Estimate the share of species that span more than each number of bins.

    A censored species counts as at risk in every bin that it spans, its last included.

    Parameters
    ----------
    duration
        Bins that each species spans: whole numbers, 1 or more.
    censored
        1 where the species outlives the record, else 0.

    Returns
    -------
    pandas.DataFrame
        One row for each ``duration`` from 0 to the longest: the species ``at_risk``, their
        ``extinctions``, the ratio of the two (``hazard``), and ``survival`` with its 95%
        interval ``lower`` to ``upper`` (Greenwood's variance on the log-log scale).
    """
    span, alive = np.asarray(duration, dtype=float), np.asarray(censored, dtype=float)
    if span.ndim != 1 or span.shape != alive.shape or span.size == 0:
        raise InputError("duration and censored must be lists of the same length, and not empty")
    if not np.all((span >= 1) & (span <= MAX_DURATION) & (span == np.floor(span))):
        raise InputError(f"every duration must be a whole number from 1 to {MAX_DURATION:,}")
    if not np.isin(alive, (0, 1)).all():
        raise InputError("censored must be 0 or 1")

    at_risk = np.bincount(span.astype(int))[::-1].cumsum()[::-1]
    extinctions = np.bincount(span.astype(int), weights=1 - alive).astype(int)
    hazard = extinctions / at_risk
    survival = np.cumprod(1 - hazard)
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = np.cumsum(hazard / (at_risk - extinctions))
        spread = np.exp(stats.norm.ppf(0.975) * np.sqrt(variance) / -np.log(survival))
    spread = np.where((survival > 0) & (survival < 1), spread, 1.0)
    return pd.DataFrame(
        {
            "duration": np.arange(len(at_risk)),
            "at_risk": at_risk,
            "extinctions": extinctions,
            "hazard": hazard,
            "survival": survival,
            "lower": survival**spread,
            "upper": survival ** (1 / spread),
        }
    )
