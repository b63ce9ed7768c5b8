"""Our default fit, of all three parameters at once, on trees of the recovery study's design."""

import pandas as pd

from paleosurv_lib.paper.studies import recovery
from paleosurv_lib.paper.studies.runner import Study, Task
from paleosurv_lib.shapes.simulate import simulate_trees

TREES, EFFECTIVE = 5, 100
#: The cap on each chain, by tips. Like the effective draws, it is about a quarter of the default.
MAX_SWEEPS = {20: 125_000, 50: 125_000, 100: 75_000}


def tasks() -> list[Task]:
    """List the fits. Each is a task, as a few take minutes."""
    return [{**cell, "number": number} for number in range(TREES) for cell in recovery.cells()]


def _work(task: Task, seed: int) -> pd.DataFrame:
    cell = {name: task[name] for name in recovery.DESIGN}
    (made,) = simulate_trees(**cell, trees=1, seed=seed)
    cap = MAX_SWEEPS[task["tips"]]
    return pd.DataFrame([recovery.fit_one(made, seed, EFFECTIVE, cap, hold_beta=False)])


STUDY = Study(
    "joint_recovery",
    tasks,
    _work,
    {"trees_a_cell": TREES, "effective": EFFECTIVE, "max_sweeps": MAX_SWEEPS},
)
