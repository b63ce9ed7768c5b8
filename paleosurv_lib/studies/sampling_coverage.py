"""Do the default fit's intervals cover the truth, and what happens when its assumptions fail?

Over a thousand simulated records are fitted by Laplace's approximation to the default model.
:mod:`~paleosurv_lib.studies.sampling_check` compares that with the sampler.
"""

from typing import Any

import numpy as np
import pandas as pd

from paleosurv_lib.fossils.record import prepare_record
from paleosurv_lib.studies.runner import Study, Task
from paleosurv_lib.survival.laplace import approximate_fit
from paleosurv_lib.survival.records import simulate_record

SPECIES = 1000
BINS = 12
EFFECT = -0.5

#: Boundaries in Ma since the late Eocene, as the Paleobiology Database gives them.
LAND_MAMMAL_AGES = (0, 1.4, 4.7, 9.4, 12.5, 16.3, 18.5, 23.1, 24.7, 29.5, 31.8, 33.9, 37)
STAGES = (0, 2.58, 3.6, 5.333, 7.246, 11.63, 13.82, 15.97, 20.44, 23.03, 27.82, 33.9, 37.71)


def record(scenario: str, alpha: float, rate: float, seed: int) -> pd.DataFrame:
    """Simulate the species table of one scenario."""
    rates = np.full(BINS, rate)
    if scenario == "threefold":
        rates *= np.random.default_rng([seed, 1]).permutation(np.resize([3**-0.5, 3**0.5], BINS))
    departures: dict[str, dict[str, Any]] = {
        "species 0.5": {"sigma_species_sampling": 0.5},
        "species 1": {"sigma_species_sampling": 1.0},
        "cohorts": {"sigma_cohort": 0.3},
        "young clade": {"lead_in": 0},
        "mammal ages, 2 My": {"stages": LAND_MAMMAL_AGES},
        "mammal ages": {"stages": LAND_MAMMAL_AGES},
        "stages": {"stages": STAGES},
    }
    options: dict[str, Any] = {"bins": BINS, "sampling_rate": rates, **departures.get(scenario, {})}
    if "stages" in options:
        options |= {"bins": 18, "sampling_rate": rate}
    truth = simulate_record(
        SPECIES * 3 // 2 if "stages" in options else SPECIES,
        alpha=alpha,
        effects={"trait": EFFECT},
        seed=seed,
        **options,
    )
    table = truth.species
    if scenario in ("mammal ages", "stages"):
        table = prepare_record(truth.occurrences, since=36).species
        table = table.merge(truth.lives[["species", "trait"]])
    # Names are in no order of time, so these are a random sample. One size means one compilation.
    return table.head(SPECIES)


def tasks() -> list[Task]:
    """List the scenarios, each with its true alpha, sampling rate, fitted model and repeats."""
    alphas = (0.7, 1.0, 1.5)
    departures = ("species 0.5", "species 1", "cohorts", "young clade")
    plan = [
        *[("steady", rate, "by_bin", 50) for rate in (1, 3, np.inf)],
        *[("threefold", 1.2, model, 50) for model in ("by_bin", "constant")],
        *[(scenario, 1.2, "by_bin", 15) for scenario in departures],
        *[(scenario, 1.2, "by_bin", 30) for scenario in ("mammal ages", "stages")],
        *[("mammal ages, 2 My", 1.2, model, 15) for model in ("by_bin", "constant")],
    ]
    return [
        {"scenario": scenario, "alpha": alpha, "rate": float(rate), "sampling": model, "repeat": k}
        for scenario, rate, model, repeats in plan
        for alpha in alphas
        for k in range(repeats)
    ]


def work(task: Task, seed: int) -> pd.DataFrame:
    """Fit one record, and set the estimates of alpha and the trait's effect beside the truth."""
    table = record(task["scenario"], task["alpha"], task["rate"], seed)
    summary = approximate_fit(table, covariates=["trait"], sampling=task["sampling"])
    return summary.assign(truth=truths(task, table))


def truths(task: Task, table: pd.DataFrame) -> list[float]:
    """Give the true alpha, and the trait's effect for two of its standard deviations."""
    return [task["alpha"], EFFECT * 2 * table["trait"].std()]


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    """Give each scenario's mean estimate, its scatter, and how often the interval covers."""
    rows = rows.assign(
        covered=rows["truth"].between(rows["lower"], rows["upper"]),
        width=rows["upper"] - rows["lower"],
    )
    cells = rows.groupby(["scenario", "rate", "sampling", "alpha", "parameter"], sort=False)
    return cells.agg(
        records=("covered", "size"),
        failed=("width", lambda width: width.isna().sum()),
        truth=("truth", "mean"),
        estimate=("estimate", "mean"),
        sd=("estimate", "std"),
        width=("width", "mean"),
        coverage=("covered", "mean"),
    ).reset_index()


STUDY = Study(
    "sampling_coverage",
    tasks,
    work,
    settings={
        "species": SPECIES,
        "bins": BINS,
        "effect": EFFECT,
        "posterior": "Laplace approximation",
    },
    summarise=summarise,
)
