"""New durations for the fitted species, binned and censored as the real ones were."""

from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd

from paleosurv_lib.errors import InputError
from paleosurv_lib.survival.curves import MAX_DURATION
from paleosurv_lib.survival.default.latent import new_finds
from paleosurv_lib.survival.default.layout import Layout
from paleosurv_lib.survival.fit import SurvivalFit
from paleosurv_lib.survival.histories.histories import EXTINCT, UNKNOWN


class Replicates(NamedTuple):
    """Simulated records. Each array has axes (record, species)."""

    duration: np.ndarray
    censored: np.ndarray
    labels: np.ndarray | None = None
    """How many labels hold a find, if the real record says."""


def replicate(fit: SurvivalFit, *, records: int = 200, seed: int = 0) -> Replicates:
    """Simulate records, each from one whole draw of the posterior.

    Under ``binned`` a species starts anywhere in its first bin. Under ``sampled`` it gets a new
    life and new labels, and spans their periods. The ``paper`` likelihood says nothing of
    bins, except that a span of one is a life under one bin, so its lives are rounded up.
    """
    if not isinstance(records, Integral) or not 1 <= records <= 10_000:
        raise InputError(f"records must be a whole number from 1 to 10,000, not {records!r}")
    rng = np.random.default_rng(seed)
    alphas = fit.draws("alpha")
    chosen = rng.choice(len(alphas), records, replace=records > len(alphas))
    if isinstance(fit.record, Layout):
        span, censored, labels = _sampled_spans(fit, fit.record, chosen, rng)
        if fit.timeline is not None:
            return Replicates(span, censored, labels)
    else:
        with np.errstate(over="ignore", divide="ignore"):  # an endless life is capped below
            rate, alpha = np.exp(fit.log_rates(chosen)), alphas[chosen, None]
            life = (rng.exponential(size=rate.shape) / rate) ** (1 / alpha)
        span = (
            np.floor(life + (rng.uniform(size=rate.shape) if fit.likelihood == "binned" else 0)) + 1
        )
    horizon = np.minimum(_horizons(fit.design.species), MAX_DURATION)
    return Replicates(np.minimum(span, horizon).astype(np.int32), span >= horizon)


def _sampled_spans(
    fit: SurvivalFit, layout: Layout, chosen: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Simulate each species' labels, and describe them as the real ones are."""
    histories, made = layout.histories, []
    known = (histories.status != UNKNOWN)[histories.of_species] & (EXTINCT in histories.status)
    for found, alive in new_finds(layout, fit.states(chosen, rng), rng):
        spans = histories.spans(found, np.where(known, alive, UNKNOWN))
        made.append([spans["duration"], spans["censored"], found.sum(axis=1)])
    duration, censored, labels = np.moveaxis(np.array(made, np.int32), 1, 0)
    return duration, censored > 0, None if histories.unknown.any() else labels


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
