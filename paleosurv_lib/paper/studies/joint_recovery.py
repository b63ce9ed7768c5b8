"""Our default fit, of all three parameters at once, on the recovery study's first trees."""

import pandas as pd

from paleosurv_lib.paper.studies import recovery
from paleosurv_lib.paper.studies.runner import Study, Task

TREES = 2
#: The cap on each chain, by tips. The default is 100,000.
MAX_SWEEPS = {20: 30_000, 50: 20_000, 100: 10_000}


def _work(task: Task, seed: int) -> pd.DataFrame:
    """The same tasks have the same seeds, and so the same trees."""
    return recovery.fit_trees({**task, "trees": TREES}, seed, MAX_SWEEPS, hold_beta=False)


STUDY = Study(
    "joint_recovery",
    recovery.tasks,
    _work,
    {"trees_a_cell": TREES, "effective": recovery.EFFECTIVE, "max_sweeps": MAX_SWEEPS},
)
