"""New durations for the fitted species, binned and censored as the real ones were."""

from collections.abc import Callable
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd

from paleosurv_lib.errors import InputError
from paleosurv_lib.survival import linked, sampled
from paleosurv_lib.survival.curves import MAX_DURATION
from paleosurv_lib.survival.fit import SurvivalFit

_ATTEMPTS = 2_000
_FOREVER = 1e7


class Replicates(NamedTuple):
    """Simulated records. Each array has axes (record, species)."""

    duration: np.ndarray
    censored: np.ndarray


def replicate(fit: SurvivalFit, *, records: int = 200, seed: int = 0) -> Replicates:
    """Simulate records, each from one whole draw of the posterior.

    Under ``binned`` a species starts anywhere in its first bin. Under ``sampled`` it also leaves
    fossils at the fitted rates, and spans its finds. The ``paper`` likelihood says nothing of
    bins, except that a span of one is a life under one bin, so its lives are rounded up.
    """
    if not isinstance(records, Integral) or not 1 <= records <= 10_000:
        raise InputError(f"records must be a whole number from 1 to 10,000, not {records!r}")
    rng = np.random.default_rng(seed)
    alphas = fit.draws("alpha")
    chosen = rng.choice(len(alphas), records, replace=records > len(alphas))
    with np.errstate(over="ignore", divide="ignore"):  # an endless life is capped below
        if isinstance(fit.record, sampled.Record):
            span = _sampled_spans(fit, fit.record, chosen, rng)
        else:
            rate, alpha = np.exp(fit.log_rates(chosen)), alphas[chosen, None]
            life = (rng.exponential(size=rate.shape) / rate) ** (1 / alpha)
            start = rng.uniform(size=rate.shape) if fit.likelihood == "binned" else 0
            span = np.floor(start + life) + 1
    horizon = np.minimum(_horizons(fit.design.species), MAX_DURATION)
    return Replicates(np.minimum(span, horizon).astype(np.int32), span >= horizon)


def _sampled_spans(
    fit: SurvivalFit, record: sampled.Record, chosen: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Simulate the spans of the chosen draws, as (draw, species)."""
    rate, alpha = np.exp(fit.log_rates(chosen)), fit.draws("alpha")[chosen]

    def spans(sampling: np.ndarray) -> np.ndarray:
        draws = zip(rate, alpha, sampling, strict=True)
        return np.array([found_spans(record, *each, rng) for each in draws])

    sampling = _sampling_rates(fit, record)[chosen]
    if fit.sampling_trait is None:
        return spans(sampling)
    slope = fit.draws("sampling_effect")[chosen, None]
    weights = np.asarray(linked.level_weights(fit.design.matrix[fit.sampling_trait].to_numpy()))
    level = (rng.random(rate.shape) > weights.cumsum(axis=0)[:-1, None]).sum(axis=0)
    return np.choose(level, [spans(sampling * np.exp(slope * each)) for each in linked.LEVELS])


def found_spans(
    record: sampled.Record,
    rate: np.ndarray,
    alpha: np.ndarray | float,
    sampling: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Simulate the bins from each species' first find to its last, given the bin of the first.

    ``sampling`` holds finds per bin, oldest first. Only the two waits that matter are drawn:
    from the origin to the first find, and back from the extinction to the last.
    """
    typical = np.exp(np.log(sampling[~record.barren]).mean())
    first = record.first.ravel()[record.cell]
    found, age = np.empty((2, len(first)))
    origins = _origin_sampler(sampling, typical, rng)
    waiting = np.arange(len(first))
    # Propose until each species is found in its own first bin, while it is still alive.
    for _ in range(_ATTEMPTS):
        start, origin = first[waiting], origins(first[waiting])
        find = np.maximum(origin, start) + rng.exponential(1 / sampling[start])
        found[waiting], age[waiting] = find, find - origin
        died = rate[waiting] * age[waiting] ** alpha > rng.exponential(size=len(waiting))
        if not (waiting := waiting[died | (find >= start + 1)]).size:
            break
    found[waiting], age[waiting] = first[waiting] + 0.5, 0  # lives too short ever to be found

    life = (age**alpha + rng.exponential(size=len(first)) / rate) ** (1 / alpha)
    end = np.minimum(found - age + life, len(sampling) + record.bins_after)
    time = np.append(np.arange(len(sampling) + 1), len(sampling) + _FOREVER)
    effort = np.cumsum([0, *sampling, _FOREVER * typical])
    last = np.interp(np.interp(end, time, effort) - rng.exponential(size=len(end)), effort, time)
    return np.floor(np.maximum(last, found)) - first + 1


def _origin_sampler(
    sampling: np.ndarray, typical: float, rng: np.random.Generator
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a sampler of origins, weighted by the chance of no find before a given bin."""
    # Column 0 is all time before the record, and column k + 1 is bin k.
    rates, lengths = np.append(typical, sampling), np.append(np.inf, np.ones(len(sampling)))
    found_within = -np.expm1(-rates * lengths)
    effort = np.cumsum([0, *sampling])
    unseen = np.exp(np.minimum(effort - effort[:-1, None], 0))
    weight = np.tril(unseen * found_within / rates) + np.eye(len(sampling), len(rates), k=1)
    cumulative = weight.cumsum(axis=1) / weight.sum(axis=1, keepdims=True)
    ladder = (cumulative + np.arange(len(sampling))[:, None]).ravel()

    def draw(first: np.ndarray) -> np.ndarray:
        which, where = rng.uniform(size=(2, len(first)))
        column = np.searchsorted(ladder, first + which) % len(rates)
        before_its_end = -np.log1p(-where * found_within[column]) / rates[column]
        return column - np.where(column > first, where, before_its_end)

    return draw


def _sampling_rates(fit: SurvivalFit, record: sampled.Record) -> np.ndarray:
    """Return the finds per species in each bin, as (draw, bin)."""
    if record.sampling == "by_bin":
        return fit.draws("bin_sampling_rate")
    rate = record.fixed_rate if record.sampling == "fixed" else fit.draws("sampling_rate")[:, None]
    return np.broadcast_to(rate, (len(fit.draws("alpha")), len(record.number)))


def _horizons(species: pd.DataFrame) -> np.ndarray:
    """Return the span at which each species would be censored.

    If the censored species all end in one bin, that is the end of the record for every species.
    Otherwise only their own ends are known.
    """
    duration, censored = species["duration"].to_numpy(), species["censored"].to_numpy(dtype=bool)
    if "cohort" in species and censored.any():
        for cohort in (species["cohort"].to_numpy(), -species["cohort"].to_numpy()):
            horizon = cohort - (cohort - duration)[censored][0]
            if (horizon == duration)[censored].all() and (horizon >= duration).all():
                return horizon
    return np.where(censored, duration, MAX_DURATION)
