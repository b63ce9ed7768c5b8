"""A posterior as a table of estimates, and what a reader should be told about it."""

from collections.abc import Mapping

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr

from paleosurv_lib.errors import some
from paleosurv_lib.survival.design import Design
from paleosurv_lib.survival.model import COEFFICIENT_SD

MAX_R_HAT = 1.01
MIN_ESS = 400
#: alpha counts as unidentified if its 95% interval spans more than this factor.
ALPHA_SPREAD = 3.0
_FEW_COHORTS = 5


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
        **scalars("sigma_cohort"),
        **entries("sigma_varying", "sigma_cohort[{}]"),
        **scalars("sigma_phylogeny", "sampling_rate", "sigma_sampling", "sampling_effect"),
    }


def summarise(draws: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Give each parameter's mean, SD, 95% interval, rank-normalised R-hat and bulk ESS."""
    values = np.stack(list(draws.values()), axis=-1).astype(float)
    stacked = xr.Dataset({"value": (("chain", "draw", "parameter"), values)})
    # Halves of a lone chain stand in for chains.
    half = values.shape[1] // 2
    chains = values if len(values) > 1 else values[0, : 2 * half].reshape(2, half, -1)
    with np.errstate(divide="ignore", invalid="ignore"):  # a stuck chain has no variance
        r_hat = az.rhat(xr.Dataset({"value": (stacked["value"].dims, chains)}))["value"]
        ess = az.ess(stacked)["value"]
    lower, upper = np.quantile(values, [0.025, 0.975], axis=(0, 1))
    return pd.DataFrame(
        {
            "parameter": list(draws),
            "estimate": values.mean(axis=(0, 1)),
            "sd": values.std(axis=(0, 1), ddof=1),
            "lower": lower,
            "upper": upper,
            "r_hat": r_hat.to_numpy(),
            "ess": ess.to_numpy(),
        }
    )


def unconverged(summary: pd.DataFrame) -> list[str]:
    """Name the parameters with R-hat above 1.01 or under 400 effective draws."""
    good = (summary["r_hat"] <= MAX_R_HAT) & (summary["ess"] >= MIN_ESS)
    return summary.loc[~good, "parameter"].tolist()


def identification_notes(summary: pd.DataFrame, design: Design) -> list[str]:
    """Say which estimates owe more to their priors than to the data."""
    rows, notes = summary.set_index("parameter"), []
    if "alpha" in rows.index:
        lower, upper = rows.loc["alpha", ["lower", "upper"]]
        if upper > ALPHA_SPREAD * lower:
            notes.append(
                f"The data do not identify alpha: its 95% interval runs from {lower:.2f} to "
                f"{upper:.2f}, and depends on the prior. More species, or narrower bins if the "
                "ages allow them, would help."
            )
    if vague := [name for name in design.matrix if rows.loc[name, "sd"] > COEFFICIENT_SD / 3]:
        notes.append(
            f"The data say little about {some(vague)}: the prior shapes the estimate. This "
            "happens when a category has few species or no extinctions, or mirrors another trait."
        )
    if not design.cohorts.size:
        notes.append("There are fewer than two cohorts, so the model has no cohort effect.")
    elif design.cohorts.size < _FEW_COHORTS:
        notes.append(
            f"With only {design.cohorts.size} cohorts, sigma_cohort depends on its prior and "
            "widens the interval of the intercept."
        )
    return notes
