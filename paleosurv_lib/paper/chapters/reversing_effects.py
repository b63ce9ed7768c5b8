"""A simulated fossil record in which the effects of traits change at a known time."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from paleosurv_lib.errors import InputError
from paleosurv_lib.survival.records import simulate_record


def record_with_a_change(
    n_species: int,
    *,
    before: Mapping[str, float],
    after: Mapping[str, float],
    switch: int,
    bins: int,
    sampling_rate: float = 1.5,
    seed: int = 0,
) -> pd.DataFrame:
    """Return a table of about ``n_species`` exponential lives, spliced from two records.

    Cohorts 1 to ``switch``, the youngest of ``bins``, have the effects ``after``, and the older
    cohorts have the effects ``before``. A species keeps its cohort's effects for life.
    """
    if set(before) != set(after):
        raise InputError("before and after must name the same traits")
    if not 1 <= switch < bins:
        raise InputError(f"switch must be a cohort from 1 to {bins - 1}, not {switch}")
    old, young = (
        simulate_record(
            n_species, bins=bins, sampling_rate=sampling_rate, effects=effects, seed=int(each)
        ).species
        for effects, each in zip(
            (before, after), np.random.SeedSequence(seed).generate_state(2), strict=True
        )
    )
    table = pd.concat(
        [old[old["cohort"] > switch], young[young["cohort"] <= switch]], ignore_index=True
    )
    return table.assign(species=[f"Simulatus s{row}" for row in table.index])
