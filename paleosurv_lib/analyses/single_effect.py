"""A fit of one covariate that takes a fraction of a second, for analyses that need hundreds.

It finds the posterior's peak and reads the uncertainty from its curvature (Laplace's
approximation). The model has cohort effects and, for the ``sampled`` likelihood, a sampling rate
for each bin, but the spread of each is held fixed, and there is no tree.
"""

import functools
from collections.abc import Mapping
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy import optimize, stats

from paleosurv_lib import runtime
from paleosurv_lib.errors import InputError
from paleosurv_lib.survival import likelihoods, linked, sampled
from paleosurv_lib.survival.design import build_design

runtime.configure_jax()

SIGMA_COHORT = 0.4
SIGMA_SAMPLING = 0.7

# The parameters, in order: b, intercept, log alpha, log sampling rate, the covariate's effect on
# that; then one for each cohort, and one for each bin.
_FIRST_GUESS = np.array([0.0, -0.7, 0.0, 0.7, 0.0])
_PRIOR_SD = np.array([5.0, 10.0, 2.0, 3.0, linked.SLOPE_SD])
_SHARED = len(_PRIOR_SD)


class Effect(NamedTuple):
    """The change in the log extinction rate for two standard deviations of a covariate."""

    estimate: float
    sd: float


def single_effect(
    species: pd.DataFrame,
    covariate: pd.Series,
    *,
    likelihood: Literal["paper", "sampled"],
    affects_sampling: bool = False,
) -> Effect:
    """Estimate the effect of `covariate`, which is indexed by name and must cover `species`.

    With `affects_sampling`, the covariate may also raise or lower the sampling rate, so
    that a species which is easier to find is not mistaken for one that lives longer.
    """
    if likelihood not in ("paper", "sampled"):
        raise InputError(f"The likelihood must be 'paper' or 'sampled', not {likelihood!r}.")
    if affects_sampling and likelihood != "sampled":
        raise InputError("Only the sampled likelihood has a sampling rate to affect.")
    table = species.assign(covariate=species["species"].map(covariate))
    design = build_design(table, covariates=["covariate"])
    cohort, cohorts = pd.factorize(table["cohort"])
    record: sampled.Record | likelihoods.Spans
    if likelihood == "sampled":
        record = sampled.prepare(table, sampling="by_bin")
        bins = len(record.crossing)
    else:
        record, bins = likelihoods.Spans.of(table["duration"], table["censored"]), 0
    prior_sd = np.concatenate([_PRIOR_SD, [SIGMA_COHORT] * len(cohorts), [SIGMA_SAMPLING] * bins])
    data = jax.device_put((prior_sd, design.matrix["covariate"].to_numpy(), cohort, record))

    # Steps in these units change the log posterior about equally in every direction.
    unit = np.where(np.arange(len(prior_sd)) < _SHARED, 1.0, 5.0) / np.sqrt(len(table))
    start = np.pad(_FIRST_GUESS, (0, len(prior_sd) - _SHARED))

    def cost(step: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = _cost_and_gradient(start + unit * step, *data, affects_sampling)
        return float(value), unit * np.asarray(gradient)

    peak = optimize.minimize(cost, 0 * start, jac=True, method="BFGS", options={"gtol": 1e-3})
    if np.abs(peak.jac).max() > 0.05:
        raise InputError("The search for the posterior's peak failed: make a full fit instead.")
    curvature = optimize.approx_fprime(peak.x, lambda step: cost(step)[1], 1e-2)
    return Effect(unit[0] * peak.x[0], unit[0] * np.sqrt(np.linalg.inv(curvature)[0, 0]))


def effect_table(
    species: pd.DataFrame,
    covariates: Mapping[str, pd.Series],
    *,
    likelihood: Literal["paper", "sampled"],
    affects_sampling: bool = False,
) -> pd.DataFrame:
    """Fit each named covariate alone: ``estimate``, and its 95% interval ``lower`` to ``upper``."""
    fits = [
        single_effect(species, each, likelihood=likelihood, affects_sampling=affects_sampling)
        for each in covariates.values()
    ]
    table = pd.DataFrame(fits, index=list(covariates))
    margin = stats.norm.ppf(0.975) * table.pop("sd")
    return table.assign(lower=table["estimate"] - margin, upper=table["estimate"] + margin)


@functools.partial(jax.jit, static_argnums=5)
@jax.value_and_grad
def _cost_and_gradient(
    parameters: jax.Array,
    prior_sd: jax.Array,
    covariate: jax.Array,
    cohort: jax.Array,
    record: sampled.Record | likelihoods.Spans,
    affects_sampling: bool,
) -> jax.Array:
    """Return minus the log posterior."""
    b, intercept, log_alpha, log_sampling, b_sampling = parameters[:_SHARED]
    log_rate, alpha = intercept + b * covariate + parameters[_SHARED:][cohort], jnp.exp(log_alpha)
    penalty = jnp.sum((parameters / prior_sd) ** 2) / 2
    if isinstance(record, likelihoods.Spans):
        return penalty - likelihoods.paper(record, log_rate, alpha).sum()

    rates = jnp.where(
        record.barren, 1e-9, jnp.exp(log_sampling + parameters[-len(record.barren) :])
    )
    fit = functools.partial(linked.log_likelihood, trait=covariate, slope=b_sampling)
    each = (fit if affects_sampling else sampled.log_likelihood)(record, log_rate, alpha, rates)
    return penalty - each.sum()
