"""What a fit says of traits, cohorts and age, as draws and intervals."""

from itertools import combinations

import numpy as np
import pandas as pd

from paleosurv_lib.errors import InputError, some
from paleosurv_lib.survival.design import Covariate
from paleosurv_lib.survival.fit import SurvivalFit


def intervals(draws: pd.DataFrame, *, probability: float = 0.95) -> pd.DataFrame:
    """Give each column's mean, median, central interval, and chance of being above zero."""
    if not 0 < probability < 1:
        raise InputError(f"probability must lie between 0 and 1, not {probability}")
    return pd.DataFrame(
        {
            "estimate": draws.mean(),
            "median": draws.median(),
            "lower": draws.quantile((1 - probability) / 2),
            "upper": draws.quantile((1 + probability) / 2),
            "p_positive": (draws > 0).mean(),
        }
    )


def level_effects(fit: SurvivalFit, covariate: str) -> pd.DataFrame:
    """Return draws of each level's effect on the log rate. The reference level's is zero."""
    levels = _find(fit.design.covariates, covariate).levels
    if not levels:
        raise InputError(f"{covariate} is numeric, so it has no levels to compare")
    others = {level: fit.draws(f"{covariate}[{level}]") for level in levels[1:]}
    return pd.DataFrame({levels[0]: 0.0, **others})


def pairwise_contrasts(fit: SurvivalFit, covariate: str) -> pd.DataFrame:
    """Return draws of each difference in log rate. Above zero, the first level dies sooner."""
    effect = level_effects(fit, covariate)
    return pd.DataFrame({f"{a} − {b}": effect[a] - effect[b] for a, b in combinations(effect, 2)})


def cohort_draws(fit: SurvivalFit) -> pd.DataFrame:
    """Return draws of the cohort effects c, one column a cohort."""
    if not fit.design.cohorts.size:
        raise InputError("the fit has no cohort effects, as it has fewer than two cohorts")
    return pd.DataFrame(fit.draws("cohort_effect"), columns=fit.design.cohorts)


def effect_by_cohort(fit: SurvivalFit, covariate: str, level: str | None = None) -> pd.DataFrame:
    """Return draws of a varying covariate's effect, one column a cohort.

    For a categorical covariate, this is the effect of ``level`` against the mean of the others.
    """
    levels = _find(fit.design.varying, covariate).levels
    if level not in (levels or (None,)):
        raise InputError(f"{covariate} has no level {level!r}; its levels are {some(levels)}")
    terms = fit.design.varying_terms.columns
    shifts = dict(zip(terms, np.moveaxis(fit.draws("varying_effect"), 2, 0), strict=True))
    if levels:
        overall = level_effects(fit, covariate)
        each = {a: overall[[a]].to_numpy() + shifts[f"{covariate}[{a}]"] for a in levels}
        effect = each.pop(str(level)) - np.mean(list(each.values()), axis=0)
    else:
        effect = fit.draws(covariate)[:, None] + shifts[covariate]
    return pd.DataFrame(effect, columns=fit.design.cohorts)


def _find(covariates: tuple[Covariate, ...], name: str) -> Covariate:
    known = {each.name: each for each in covariates}
    if name not in known:
        raise InputError(f"the fit has no such effect of {name!r}; it has {some(known) or 'none'}")
    return known[name]
