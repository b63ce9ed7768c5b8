"""The coverage study's main scenarios again, by the sampler itself beside Laplace's method."""

import numpy as np
import pandas as pd

from paleosurv_lib.studies.runner import Study, Task
from paleosurv_lib.studies.sampling_coverage import record, truths
from paleosurv_lib.survival.fit import fit_survival
from paleosurv_lib.survival.laplace import approximate_fit

CHAINS, DRAWS, REPEATS = 1, 500, 10


def tasks() -> list[Task]:
    """List the records of each alpha and each kind of sampling."""
    kinds = [("steady", 1.0), ("steady", 3.0), ("steady", np.inf), ("threefold", 1.2)]
    return [
        {"scenario": scenario, "rate": rate, "alpha": alpha, "repeat": repeat}
        for scenario, rate in kinds
        for alpha in (0.7, 1.0, 1.5)
        for repeat in range(REPEATS)
    ]


def work(task: Task, seed: int) -> pd.DataFrame:
    """Fit one record both ways."""
    table = record(task["scenario"], task["alpha"], task["rate"], seed)
    fit = fit_survival(
        table,
        likelihood="sampled",
        covariates=["trait"],
        seed=seed,
        chains=CHAINS,
        draws=DRAWS,
        max_draws=DRAWS,
    )
    rows = approximate_fit(table, covariates=["trait"])
    rows = rows.merge(fit.summary, on="parameter", suffixes=("_laplace", ""))
    return rows.assign(truth=truths(task, table), divergences=fit.divergences)


STUDY = Study("sampling_check", tasks, work, settings={"chains": CHAINS, "draws": DRAWS})
