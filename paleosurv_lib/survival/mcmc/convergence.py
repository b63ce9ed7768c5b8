"""A posterior as a table of estimates, with the signs that it has converged."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats

MAX_R_HAT = 1.01
MIN_ESS = 400


def named_draws(posterior: xr.Dataset) -> dict[str, np.ndarray]:
    """Return the reported parameters by name, each with axes (chain, draw)."""

    def scalars(*names: str) -> dict[str, np.ndarray]:
        return {name: posterior[name].to_numpy() for name in names if name in posterior}

    def entries(name: str, pattern: str) -> dict[str, np.ndarray]:
        if name not in posterior:
            return {}
        labels = posterior[posterior[name].dims[-1]].to_numpy()
        values = np.moveaxis(posterior[name].to_numpy(), -1, 0)
        return {pattern.format(label): each for label, each in zip(labels, values, strict=True)}

    return {
        **scalars("alpha", "intercept"),
        **entries("b", "{}"),
        **entries("time_b", "time[{}]"),
        **scalars("sigma_time", "sigma_drift"),
        **entries("sigma_shift", "sigma_time[{}]"),
        **scalars("sigma_cohort"),
        **entries("sigma_varying", "sigma_cohort[{}]"),
        **scalars("sigma_phylogeny", "extinction_pulse", "origination_pulse", "sampling_rate"),
        **entries("sampling_b", "sampling[{}]"),
        **scalars("sigma_sampling", "sigma_ease"),
    }


def summarise(draws: Mapping[str, np.ndarray], trees: int = 1) -> pd.DataFrame:
    """Give each parameter's mean, SD, 95% interval, rank-normalised R-hat and bulk ESS.

    If the chains take turns among several ``trees``, their disagreement is no fault of the sampler.
    """
    values = np.stack(list(draws.values()), axis=-1).astype(float)
    chains = values.copy()
    for own in (chains[tree::trees] for tree in range(trees) if trees > 1):
        own[:] = (own - own.mean(axis=(0, 1))) / own.std(axis=(0, 1))
    if len(chains) == 1:  # its halves stand in for chains
        chains = chains[0, values.shape[1] % 2 :].reshape(2, -1, len(draws))
    with np.errstate(divide="ignore", invalid="ignore"):  # a stuck chain has no variance
        r_hat, ess = array_stats.rhat(chains, 0, 1), array_stats.ess(chains, 0, 1)
    lower, upper = np.quantile(values, [0.025, 0.975], axis=(0, 1))
    return pd.DataFrame(
        {
            "parameter": list(draws),
            "estimate": values.mean(axis=(0, 1)),
            "sd": values.std(axis=(0, 1), ddof=1),
            "lower": lower,
            "upper": upper,
            "r_hat": r_hat,
            "ess": ess,
        }
    )


def unconverged(summary: pd.DataFrame) -> list[str]:
    """Name the parameters with R-hat above 1.01 or under 400 effective draws."""
    good = (summary["r_hat"] <= MAX_R_HAT) & (summary["ess"] >= MIN_ESS)
    return summary.loc[~good, "parameter"].tolist()
