"""The ``sampled`` likelihood: species live Weibull lives, and leave fossils at random.

Species originate at a steady rate, and are found as a Poisson process whose rate is constant
within each bin. The likelihood is the chance of a species' last bin and of its gaps, given
the bin in which it was first found. So it allows for the unseen life before the first find and
after the last, and for the short-lived species that were never found.
"""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import xarray as xr

from paleosurv_lib import runtime
from paleosurv_lib.survival import mixture
from paleosurv_lib.survival.mixture import HAZARDS
from paleosurv_lib.survival.ranges import EXTINCT, Record, Sampling, prepare

runtime.configure_jax()

__all__ = ["DEFAULT_SAMPLING", "Record", "log_likelihood", "prepare", "report", "sample_rates"]

DEFAULT_SAMPLING: Sampling = "by_bin"

RATE_RANGE = (0.05, 3000.0)
"""The log-uniform prior of the sampling rate, from a very poor record to a complete one."""

ALPHA_CEILING = 5.0
"""The prior of alpha is tapered by ``exp(-(alpha / ALPHA_CEILING) ** 4)``.

Beyond it all lives are nearly equal. A small, patchy record cannot tell such shapes apart, so a
heavy-tailed prior would rule the posterior mean; and the mixture loses its accuracy there.
"""

# How much likelier to be found an old species may be than a new one. Beyond this, nearly all die
# at birth, and the chance of finding a new one is smaller than the mixture's error.
_MOST_LOG_ADVANTAGE = 2.0


def sample_rates(record: Record) -> jax.Array:
    """Declare the sampling rates to NumPyro, and return one for each bin.

    ``sampling_rate`` is the rate of a typical bin. With a rate for each bin, their logarithms
    scatter around it with standard deviation ``sigma_sampling``.
    """
    bins = len(record.crossing)
    if record.sampling == "fixed":
        return jnp.full(bins, record.fixed_rate)
    typical = numpyro.sample("log_sampling_rate", dist.Uniform(*np.log(RATE_RANGE)))
    numpyro.deterministic("sampling_rate", jnp.exp(typical))
    if record.sampling == "constant":
        return jnp.full(bins, jnp.exp(typical))
    sigma = numpyro.sample("sigma_sampling", dist.HalfNormal(1.0))
    # The sampler moves each rate in units of a rough posterior, from that bin's own gaps. This
    # is an exact change of variable: the prior stays Normal(typical, sigma).
    rough = -jnp.log((record.missed + 0.5) / (record.crossing + 1))
    informs = (record.missed > 0) & ~record.barren
    information = informs * record.crossing * rough**2 / jnp.expm1(rough)
    scale = sigma / jnp.sqrt(1 + sigma**2 * information)
    shift = scale**2 * information * (jnp.log(rough) - typical)
    moved = numpyro.sample("_bin_sampling", dist.Normal(-shift / scale, sigma / scale))
    rates = jnp.exp(typical + shift + scale * moved)
    return numpyro.deterministic("bin_sampling_rate", jnp.where(record.barren, 1e-9, rates))


def _mean_decay(rate: jax.Array | np.ndarray) -> jax.Array:
    """The mean of ``exp(-rate * t)`` over one bin."""
    return -jnp.expm1(-rate) / rate


def _time_unseen(rates: jax.Array, bins_after: np.ndarray) -> tuple[jax.Array, jax.Array]:
    """Expected time alive and unfound, backwards from each bin's start and on from its end.

    Both have shape (bins, hazards). Beyond the known bins, sampling is that of a typical bin,
    until the record ends.
    """
    sampled = rates > 1e-8
    typical = jnp.exp(jnp.sum(jnp.log(rates) * sampled) / sampled.sum()) + HAZARDS
    unsearched = jnp.exp(-typical * bins_after)
    edges = jnp.stack([1 / typical, (1 - unsearched) / typical + unsearched / HAZARDS])
    leaving = jnp.stack([rates, rates[::-1]], axis=1)[:, :, None] + HAZARDS

    def cross(beyond: jax.Array, bin_: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        within, through = bin_
        return within + through * beyond, beyond

    _, unseen = jax.lax.scan(cross, edges, (_mean_decay(leaving), jnp.exp(-leaving)))
    return unseen[:, 0], unseen[::-1, 1]


def _exponential_ranges(record: Record, rates: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Expected numbers of species with exponential lives, for one origination a bin.

    Returns those first found in each bin, (bins, hazards), and those with each cell's range,
    (rows, columns, hazards), leaving out the bins inside the range.
    """
    before, after = _time_unseen(rates, record.bins_after)
    rate = rates[:, None]
    decay = _mean_decay(rate + HAZARDS)
    first_found = rate * (before * decay + (1 - decay) / (rate + HAZARDS))
    # A range's two ends mirror each other: the species starts (or stops) inside the bin and
    # is found there, or crosses the whole bin, is found in it, and is unseen beyond it.
    inside = _mean_decay(HAZARDS) - decay
    across = -jnp.expm1(-rate) * np.exp(-HAZARDS)
    start, stop = inside + across * before, HAZARDS * (inside + across * after)
    found_later = 1 - HAZARDS * after
    found_here = rate * decay
    found_here_or_later = found_here + jnp.exp(-rate - HAZARDS) * found_later

    ending = record.ending[..., None]
    last = record.first + record.duration[:, None] - 1
    endings = jnp.stack([stop, found_here, found_here_or_later])
    longer = start[record.first] * endings[record.ending, jnp.minimum(last, len(rates) - 1)]
    single = first_found[record.first[0]] - jnp.where(
        ending[0] == EXTINCT, (start * found_later)[record.first[0]], 0.0
    )
    return first_found, longer.at[0].set(single)


def _log_gaps(record: Record, rates: jax.Array) -> jax.Array:
    """The log chance that each species is found, or missed, in each bin inside its range."""
    log_found = jnp.log(-jnp.expm1(-rates))
    running = jnp.cumsum(log_found)
    last_inside = record.first + jnp.maximum(record.duration[:, None] - 2, 0)
    no_gaps = running[jnp.minimum(last_inside, len(rates) - 1)] - running[record.first]
    gaps = (-rates - log_found)[record.gap_bin]
    return no_gaps.ravel()[record.cell].at[record.gap_species].add(gaps, mode="drop")


def log_likelihood(
    record: Record, log_rate: jax.Array, alpha: jax.Array | float, rates: jax.Array
) -> jax.Array:
    """The log chance of each species' range and gaps, given the bin of its first find.

    Parameters
    ----------
    record : Record
    log_rate : array of shape (species,)
        Survival to age t, in bins, is ``exp(-exp(log_rate) * t ** alpha)``.
    alpha : float
        The Weibull shape.
    rates : array of shape (bins,)
        Finds per species in each bin, oldest first. If the rate was fixed, the gaps say
        nothing about any parameter and are left out.
    """
    first_found, ranges = _exponential_ranges(record, rates)
    reached = jnp.maximum(record.duration - 2.0, 0.0)
    tabulated = jnp.minimum(log_rate, mixture.highest_log_rate(alpha))
    grid, position = mixture.rate_grid(tabulated)
    weights = mixture.mixture_weights(reached, grid, alpha)
    with_range = jnp.einsum("ych,yrh->ycr", ranges, weights)
    entering = (first_found @ weights[0].T)[record.first]
    # The mixture's error can make a vanishing chance negative, so it has a smooth floor.
    table = jnp.log(with_range**2 / (entering**2 + 1e-30) + 1e-14) / 2
    # It can also inflate one. Where risk rises with age, the ratio is at most 1. Where it falls, an
    # old species has better prospects than a new one, but the whole chance is still at most 1.
    hazard = jnp.exp(grid) * mixture.weibull_power(reached, alpha)[:, None, None]
    table = jnp.minimum(table, jnp.where(alpha < 1, jnp.minimum(hazard, _MOST_LOG_ADVANTAGE), 0.0))
    log_chance = mixture.interpolate(table, record.cell, position)

    # For still shorter lives, the chance of finds on both sides of a bin's edge falls as the
    # life does in a complete record, and as its square in a poor one.
    row = record.cell // record.first.shape[1]
    shorter = (tabulated - log_rate) / alpha * (1 + 1 / (1 + rates.mean() / 20))
    log_chance = jnp.where(row == 0, log_chance * jnp.exp(shorter), log_chance + shorter)
    result = log_chance - jnp.exp(log_rate) * mixture.weibull_power(reached, alpha)[row]
    return result if record.sampling == "fixed" else result + _log_gaps(record, rates)


def report(
    summary: pd.DataFrame, posterior: xr.Dataset, record: Record
) -> tuple[pd.DataFrame, list[str]]:
    """Say what the record can tell of the sampling rate.

    If no bin inside any range is empty, the record may be complete, and the summary's
    ``sampling_rate`` keeps only its lower bound.
    """
    if record.sampling == "fixed":
        return summary, [f"Sampling was held at {float(record.fixed_rate):g} finds a bin."]
    lower, upper = np.quantile(posterior["sampling_rate"], [0.025, 0.975])
    crossing, missed = int(record.crossing.sum()), int(record.missed.sum())
    notes = []
    if missed == 0:
        summary = summary.copy()
        row = summary["parameter"] == "sampling_rate"
        summary.loc[row, ["estimate", "sd", "upper"]] = [np.nan, np.nan, np.inf]
    if crossing == 0:
        notes.append(
            "The sampling rate is not identified: no species spans three bins, so none could "
            "show a gap. Alpha and the intercept depend on it. Try narrower bins, or give the rate."
        )
    elif missed == 0:
        notes.append(
            f"None of the {crossing:,} bins inside species' ranges is empty, so the sampling rate "
            f"is not identified: the record gives only a lower bound, {lower:.2g} finds a bin."
        )
    elif upper > 10 * lower or lower < 1.2 * RATE_RANGE[0]:
        notes.append(
            f"The sampling rate is poorly identified ({lower:.2g} to {upper:.2g} finds a bin, from "
            f"{crossing:,} bins inside species' ranges), so its prior affects alpha."
        )
    if record.barren.any():
        numbers = ", ".join(map(str, np.asarray(record.number)[np.asarray(record.barren)]))
        notes.append(
            f"Many species cross these bins, but none is found in them: {numbers}. They are taken "
            "to have no sampling. If the ages are too coarse to fall in them, use wider bins."
        )
    return summary, notes
