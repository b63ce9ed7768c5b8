"""The best alpha under each likelihood in an unchanging world, in a fraction of a second."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy.optimize import minimize

from paleosurv_lib import runtime
from paleosurv_lib.errors import InputError
from paleosurv_lib.options import FitOptions
from paleosurv_lib.survival import likelihoods
from paleosurv_lib.survival.default import model as sampled
from paleosurv_lib.survival.default.layout import plan_layout
from paleosurv_lib.survival.design import build_design
from paleosurv_lib.survival.histories.from_bins import binned_histories

MAX_COHORT = 40

_BOUNDS = [(-8, 3), (np.log(0.2), np.log(5)), (np.log(0.02), np.log(500))]
_LIFE = 3.0  # bins; it sets how far before the record the grid reaches


def maximum_likelihood(
    species: pd.DataFrame, *, sampling_rate: float | None = None
) -> pd.DataFrame:
    """Maximise the ``paper``, ``binned`` and ``sampled`` likelihoods, with one rate of everything.

    Parameters
    ----------
    species
        A species table with ``bins_found``, of a record of at most 40 bins that ends in bin 1.
    sampling_rate
        Hold the sampling rate at this, instead of estimating it.

    Returns
    -------
    DataFrame
        ``alpha``, ``intercept`` and ``sampling_rate``, indexed by likelihood.
    """
    cohort, duration = species["cohort"], species["duration"]
    sound = (duration <= cohort) & ((duration == cohort) == species["censored"])
    if not (sound.all() and cohort.max() <= MAX_COHORT):
        raise InputError(
            f"cohorts must run from 1, the youngest, to at most {MAX_COHORT}, and the censored "
            "species must be those that reach bin 1"
        )
    ranges, misfits = _all_ranges(int(cohort.min()), int(cohort.max()))
    counts = species[list(ranges)].value_counts().reindex(pd.MultiIndex.from_frame(ranges))
    found = (species["bins_found"] - 2).clip(lower=0).sum()
    data = (
        counts.fillna(0).to_numpy(),
        float(found),
        float((duration - 2).clip(lower=0).sum() - found),
    )
    bounds = _BOUNDS if sampling_rate is None else [*_BOUNDS[:2], [np.log(sampling_rate)] * 2]
    rows = {}
    for name, misfit in misfits.items():
        best = minimize(misfit, [-0.7, 0, 0.5], data, jac=True, bounds=bounds, tol=1e-8).x
        rows[name] = np.exp(best[1]), best[0], np.exp(best[2]) if name == "sampled" else np.nan
    return pd.DataFrame(rows, ["alpha", "intercept", "sampling_rate"]).T.rename_axis("likelihood")


@cache
def _all_ranges(youngest: int, oldest: int) -> tuple[pd.DataFrame, dict[str, Callable]]:
    """Every possible range, so that one compilation serves any record as a set of counts."""
    runtime.configure_jax()
    cohort, duration = np.add(np.tril_indices(oldest), 1)
    ranges = pd.DataFrame(
        {"cohort": cohort, "duration": duration, "censored": 1 * (cohort == duration)}
    )
    ranges = ranges[cohort >= youngest].reset_index(drop=True)
    histories = replace(binned_histories(ranges, by_bin=False, rate_known=True), life=_LIFE)
    layout = plan_layout(
        histories, build_design(ranges.assign(species=ranges.index), cohorts=False), FitOptions()
    )
    spans = likelihoods.Spans.of(ranges["duration"], ranges["censored"])

    def compiled(name: str) -> Callable:
        def misfit(point: jax.Array, counts: jax.Array, found: float, missed: float) -> jax.Array:
            (alpha, rate), zeros = jnp.exp(point[1:]), jnp.zeros(len(counts))
            if name != "sampled":
                return (
                    -counts
                    @ getattr(likelihoods, name)(spans, zeros + point[0], alpha)
                    / counts.sum()
                )
            at = {"alpha": alpha, "intercept": point[0], "b": zeros[:0]}
            at["label_rate"] = jnp.full(len(histories.labels), rate)
            ends = sampled.log_likelihood(layout, sampled.make_world(layout, at, zeros))
            return (
                -(counts @ ends + found * jnp.log(-jnp.expm1(-rate)) - missed * rate) / counts.sum()
            )

        return jax.jit(jax.value_and_grad(misfit))

    return ranges, {name: compiled(name) for name in ("paper", "binned", "sampled")}
