"""Our default fit, of all three parameters at once, on the recovery study's first trees."""

import pandas as pd

from paleosurv_lib.paper.studies import recovery
from paleosurv_lib.paper.studies.runner import Study, Task

TREES, EFFECTIVE = 1, 100
#: The cap on each chain, by tips. The default is 100,000.
MAX_SWEEPS = {20: 20_000, 50: 10_000, 100: 5_000}


def _work(task: Task, seed: int) -> pd.DataFrame:
    """The same tasks have the same seeds, and so the same trees."""
    first, cap = {**task, "trees": TREES}, MAX_SWEEPS[task["tips"]]
    return recovery.fit_trees(first, seed, EFFECTIVE, cap, hold_beta=False)


STUDY = Study(
    "joint_recovery",
    recovery.tasks,
    _work,
    {"trees_a_cell": TREES, "effective": EFFECTIVE, "max_sweeps": MAX_SWEEPS},
)
