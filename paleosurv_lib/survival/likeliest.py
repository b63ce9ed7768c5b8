"""The likeliest alpha under each likelihood, with no covariates, in a fraction of a second."""

from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy.optimize import minimize

from paleosurv_lib.errors import InputError
from paleosurv_lib.survival import likelihoods, sampled

MAX_COHORT = 40

_BOUNDS = [(-10, 3), (np.log(0.1), np.log(sampled.ALPHA_CEILING)), np.log(sampled.RATE_RANGE)]


def likeliest(species: pd.DataFrame, *, sampling_rate: float | None = None) -> pd.DataFrame:
    """Maximise the ``paper``, ``binned`` and ``sampled`` likelihoods, with one rate for all.

    Parameters
    ----------
    species
        A species table with ``bins_found``, of a record of at most 40 bins that ends in bin 1.
    sampling_rate
        Hold the sampling rate at this, instead of estimating one for all bins.

    Returns
    -------
    DataFrame
        ``alpha``, ``intercept`` and ``sampling_rate``, indexed by likelihood.
    """
    sampled.prepare(species, sampling_rate=sampling_rate)  # This checks the table and the rate.
    ranges, record, spans = _all_ranges()
    counts = species[list(ranges)].value_counts().reindex(pd.MultiIndex.from_frame(ranges))
    if counts.sum() != len(species):
        raise InputError(
            f"cohorts must run from 1, the youngest, to at most {MAX_COHORT}, and the censored "
            "species must be those that reach bin 1"
        )
    found = (species["bins_found"] - 2).clip(lower=0).sum()
    missed = (species["duration"] - 2).clip(lower=0).sum() - found
    data = jax.device_put((counts.fillna(0).to_numpy(), float(found), float(missed)))
    bounds = _BOUNDS if sampling_rate is None else [*_BOUNDS[:2], [np.log(sampling_rate)] * 2]

    rows = {}
    for name, layout in {"paper": spans, "binned": spans, "sampled": record}.items():
        misfit = partial(_misfit, name=name, layout=layout, data=data)
        best = minimize(misfit, [-0.7, 0, 0.5], jac=True, bounds=bounds, tol=1e-8).x
        rows[name] = np.exp(best[1]), best[0], np.exp(best[2]) if name == "sampled" else np.nan
    return pd.DataFrame(rows, ["alpha", "intercept", "sampling_rate"]).T.rename_axis("likelihood")


@cache
def _all_ranges() -> tuple[pd.DataFrame, sampled.Record, likelihoods.Spans]:
    """Every possible range, so that one compilation serves any record as a set of counts."""
    cohort, duration = np.add(np.tril_indices(MAX_COHORT), 1)
    censored = (cohort == duration).astype(int)
    ranges = pd.DataFrame({"cohort": cohort, "duration": duration, "censored": censored})
    layouts = sampled.prepare(ranges, sampling_rate=1), likelihoods.Spans.of(duration, censored)
    return ranges, *jax.device_put(layouts)


@partial(jax.jit, static_argnames="name")
@jax.value_and_grad
def _misfit(point: jax.Array, *, name: str, layout: tuple, data: tuple) -> jax.Array:
    """Minus the mean log likelihood, at a log rate, a log alpha and a log sampling rate."""
    counts, found, missed = data
    log_rate, (alpha, rate) = jnp.full(counts.shape, point[0]), jnp.exp(point[1:])
    if isinstance(layout, sampled.Record):
        each = sampled.log_likelihood(layout, log_rate, alpha, jnp.full(MAX_COHORT, rate))
        gaps = found * jnp.log(-jnp.expm1(-rate)) - missed * rate
    else:
        each, gaps = getattr(likelihoods, name)(layout, log_rate, alpha), 0.0
    return -(counts @ each + gaps) / counts.sum()
