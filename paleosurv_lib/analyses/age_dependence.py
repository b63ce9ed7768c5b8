"""How bins and missed fossils move alpha, and the versions of the mammal record that test it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from paleosurv_lib.cache import cached
from paleosurv_lib.datasets import pbdb, smits
from paleosurv_lib.errors import InputError
from paleosurv_lib.fossils.binning import bin_occurrences, species_table
from paleosurv_lib.fossils.record import prepare_record
from paleosurv_lib.survival.likeliest import likeliest
from paleosurv_lib.survival.records import SimulatedRecord, simulate_record

MAMMAL_RECORDS = (
    "2015, as published",
    "2015, no isotope filter",
    "2015, default rules",
    "2022, 2-My bins",
    "2022, default rules",
)

RECORD_MY = 36
MEAN_LIFE_MY = 4
_RICHEST = 8


class Excavation(NamedTuple):
    """Some lives, their fossils, the species table of those, and each likelihood's alpha."""

    lives: pd.DataFrame
    finds: pd.DataFrame
    species: pd.DataFrame
    alpha: pd.Series


class MammalRecord(NamedTuple):
    """A species table, and the width of its bins in millions of years."""

    species: pd.DataFrame
    bin_width: float


def bias_curves(
    alphas: Sequence[float], rates: Sequence[float], *, n_species: int, seed: int = 0
) -> pd.DataFrame:
    """Estimate alpha three ways, on one simulated record for each true alpha and sampling rate."""
    rows = {
        (alpha, rate): likeliest(
            simulate_record(n_species, alpha=alpha, sampling_rate=rate, seed=seed).species
        )["alpha"]
        for alpha in alphas
        for rate in rates
    }
    return pd.DataFrame(rows).T.rename_axis(["alpha", "rate"])


def excavate(
    alpha: float, bin_width: float, finds_per_my: float, *, n_species: int, seed: int = 0
) -> Excavation:
    """Sample and bin one history, which depends only on alpha, its size and the seed.

    The rate, at most 8 finds per species per million years, thins one rich set of fossils.
    """
    if not 0 < finds_per_my <= _RICHEST:
        raise InputError(f"finds_per_my must be above 0 and at most {_RICHEST}, not {finds_per_my}")
    truth = _history(alpha, n_species, seed)
    luck = np.random.default_rng([seed, 1]).uniform(0, _RICHEST, len(truth.occurrences))
    finds = bin_occurrences(truth.occurrences[luck < finds_per_my], width=bin_width)
    table = species_table(finds).table
    table = table[table["cohort"] * bin_width <= RECORD_MY]
    return Excavation(truth.lives, finds, table, likeliest(table)["alpha"])


@lru_cache(maxsize=1)
def _history(alpha: float, n_species: int, seed: int) -> SimulatedRecord:
    # The record proper follows a lead-in, so that its oldest species can be told from new ones.
    return simulate_record(
        n_species,
        alpha=alpha,
        mean_life=MEAN_LIFE_MY,
        bins=RECORD_MY + 3 * MEAN_LIFE_MY,
        bin_width=1,
        sampling_rate=_RICHEST,
        seed=seed,
    )


def risk_by_age(duration: pd.Series, censored: pd.Series, *, oldest: int = 5) -> pd.Series:
    """Of the species that reach each duration and could outlast it, give the share that do not."""
    ages = range(1, oldest + 1)
    ending = np.array([((duration == age) & (censored == 0)).sum() for age in ages])
    return pd.Series(ending / (ending + [(duration > age).sum() for age in ages]), ages)


@cached
def mammal_record(name: str) -> MammalRecord:
    """Return one of `MAMMAL_RECORDS`, without the species first found in its youngest bin.

    "Default rules" are those of :func:`~paleosurv_lib.fossils.record.prepare_record`, which
    chooses the bins and leaves out loosely dated finds; they bring no isotope filter. The other
    records put every find in the 2-My bin of its midpoint, as the paper does.
    """
    if name not in MAMMAL_RECORDS:
        raise InputError(f"The records are {MAMMAL_RECORDS}, not {name!r}.")
    if name.startswith("2015"):
        table = smits.species_table(isotope_filter=name == MAMMAL_RECORDS[0])
        finds = smits.occurrences().merge(table["species"])
    else:
        finds = pbdb.north_american_mammals().table
        table = species_table(bin_occurrences(finds)).table
    if not name.endswith("default rules"):
        return MammalRecord(table, 2.0)
    record = prepare_record(finds, since=66)
    return MammalRecord(record.species.query("cohort > 1"), record.bin_width)
