"""How bins and missed fossils move alpha, and the versions of the mammal record that test it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from paleosurv_lib.cache import cached
from paleosurv_lib.datasets import pbdb, smits
from paleosurv_lib.errors import InputError
from paleosurv_lib.fossils.binning import bin_occurrences, species_table
from paleosurv_lib.fossils.record import prepare_record
from paleosurv_lib.survival.likeliest import likeliest
from paleosurv_lib.survival.records import simulate_record

MAMMAL_RECORDS = (
    "2015, as published",
    "2015, no isotope filter",
    "2022, midpoints",
    "2022, default rules",
)

RECORD_MY = 36
MEAN_LIFE_MY = 4


class Excavation(NamedTuple):
    """Some lives, the fossils found of them, and what each likelihood makes of those."""

    lives: pd.DataFrame
    finds: pd.DataFrame
    alpha: pd.Series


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
    """Sample and bin one history, which depends only on alpha and the seed.

    The rate, at most 8 finds per species per million years, thins one rich set of fossils.
    """
    richest = 8
    if not 0 < finds_per_my <= richest:
        raise InputError(f"finds_per_my must be above 0 and at most {richest}, not {finds_per_my}")
    # The record proper follows a lead-in, so that its oldest species can be told from new ones.
    truth = simulate_record(
        n_species,
        alpha=alpha,
        mean_life=MEAN_LIFE_MY,
        bins=RECORD_MY + 3 * MEAN_LIFE_MY,
        bin_width=1,
        sampling_rate=richest,
        seed=seed,
    )
    luck = np.random.default_rng([seed, 1]).uniform(0, richest, len(truth.occurrences))
    finds = bin_occurrences(truth.occurrences[luck < finds_per_my], width=bin_width)
    table = species_table(finds).table
    estimates = likeliest(table[table["cohort"] * bin_width <= RECORD_MY])
    return Excavation(truth.lives, finds, estimates["alpha"])


@cached
def mammal_record(name: str) -> pd.DataFrame:
    """Return the species table of one of `MAMMAL_RECORDS`.

    All but the last have the paper's 2-My bins and midpoint ages. The last is what
    :func:`~paleosurv_lib.fossils.record.prepare_record` makes of the download.
    """
    if name not in MAMMAL_RECORDS:
        raise InputError(f"The records are {MAMMAL_RECORDS}, not {name!r}.")
    if name.startswith("2015"):
        return smits.species_table(isotope_filter=name == MAMMAL_RECORDS[0])
    finds = pbdb.north_american_mammals().table
    if name == MAMMAL_RECORDS[2]:
        return species_table(bin_occurrences(finds)).table
    return prepare_record(finds, since=66).species
