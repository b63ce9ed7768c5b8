"""The recovery study of Maliet, Gascuel and Lambert: 3,600 trees whose parameters are known."""

import itertools

import numpy as np
import pandas as pd

from paleosurv_lib.paper.studies.runner import Study, Task
from paleosurv_lib.shapes.beta import estimate_beta
from paleosurv_lib.shapes.posterior import sample_posterior
from paleosurv_lib.shapes.ranking import rank_nodes
from paleosurv_lib.shapes.simulate import simulate_trees

DESIGN = {
    "alpha": (-1.0, 0.0, 1.0, 2.0),
    "eta": (0.2, 0.5, 1.0, 1.5, 2.0),
    "beta": (-1.0, 0.0, 1.0),
    "tips": (20, 50, 100),
}
TREES = 20
EFFECTIVE = 50

#: The cap on each chain, by tips. It is a small part of the default, to keep the study short.
MAX_SWEEPS = {20: 1000, 50: 600, 100: 400}


def tasks() -> list[Task]:
    """List the cells of the design."""
    cells = itertools.product(*DESIGN.values())
    return [dict(zip(DESIGN, cell, strict=True), trees=TREES) for cell in cells]


def _work(task: Task, seed: int) -> pd.DataFrame:
    return fit_trees(task, seed, EFFECTIVE, MAX_SWEEPS[task["tips"]], hold_beta=True)


def fit_trees(task: Task, seed: int, effective: int, cap: int, *, hold_beta: bool) -> pd.DataFrame:
    """Simulate a cell's trees, and fit each."""
    rng, rows = np.random.default_rng(seed), []
    for number, (tree, logs) in enumerate(simulate_trees(**task, seed=seed)):
        beta = estimate_beta(tree)
        fit = sample_posterior(
            [(rank_nodes(tree, rng), logs)],
            beta.estimate if hold_beta else None,
            seed=seed + number,
            effective=effective,
            max_sweeps=cap,
        )
        found = {"beta": beta._asdict(), **fit.summary.to_dict("index")}
        rows.append(
            {
                f"{name}_{part}": round(values[part], 3)
                for name, values in found.items()
                for part in ("estimate", "lower", "upper")
            }
            | {"ess": round(fit.summary.ess.min()), "converged": int(fit.converged)}
        )
    return pd.DataFrame(rows)


STUDY = Study(
    "recovery",
    tasks,
    _work,
    {"trees_a_cell": TREES, "effective": EFFECTIVE, "max_sweeps": MAX_SWEEPS},
)
