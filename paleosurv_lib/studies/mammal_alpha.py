"""Alpha in each version of the mammal record, with cohort effects and a sampling rate a bin."""

from typing import Any

import numpy as np
import pandas as pd

from paleosurv_lib.analyses.age_dependence import MAMMAL_RECORDS, mammal_record
from paleosurv_lib.studies.runner import Study, Task
from paleosurv_lib.survival.fit import fit_survival
from paleosurv_lib.survival.ranges import prepare

SAMPLER: dict[str, Any] = {"chains": 2, "draws": 750, "max_draws": 3000}


def tasks() -> list[Task]:
    """List the records."""
    return [{"record": name} for name in MAMMAL_RECORDS]


def work(task: Task, seed: int) -> pd.DataFrame:
    """Return the default fit's summary, followed by each bin's sampling rate."""
    table = mammal_record(task["record"]).species
    fit = fit_survival(table, likelihood="sampled", seed=seed, **SAMPLER)
    quantiles = np.quantile(fit.draws("bin_sampling_rate"), [0.5, 0.025, 0.975], axis=0)
    bins = pd.DataFrame(quantiles.T, columns=["estimate", "lower", "upper"])
    bins = bins.assign(parameter="bin_sampling_rate", bin=prepare(table).number)
    rows = pd.concat([fit.summary, bins], ignore_index=True)
    return rows.assign(species=len(table), converged=fit.converged, divergences=fit.divergences)


STUDY = Study("mammal_alpha", tasks, work, settings=SAMPLER)
