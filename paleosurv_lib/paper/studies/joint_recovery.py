"""Our default fit, of all three parameters at once, on trees of the recovery study's design."""

import numpy as np
import pandas as pd

from paleosurv_lib.paper.studies import recovery
from paleosurv_lib.paper.studies.runner import Study, Task
from paleosurv_lib.shapes.posterior import sweep_cap
from paleosurv_lib.shapes.ranking import rank_nodes
from paleosurv_lib.shapes.simulate import simulate_trees

TREES = 8
#: A quarter of the default. Each chain also gets a quarter of the default cap on its sweeps.
EFFECTIVE = 100


def tasks() -> list[Task]:
    """List the fits. Each is a task, as a few take minutes."""
    return [{**cell, "number": number} for number in range(TREES) for cell in recovery.cells()]


def _work(task: Task, seed: int) -> pd.DataFrame:
    cell = {name: task[name] for name in recovery.DESIGN}
    (made,) = simulate_trees(**cell, trees=1, seed=seed)
    cap = sweep_cap(rank_nodes(made.tree, np.random.default_rng(seed))) // 4
    return pd.DataFrame([recovery.fit_one(made, seed, EFFECTIVE, cap, hold_beta=False)])


STUDY = Study("joint_recovery", tasks, _work, {"trees_a_cell": TREES, "effective": EFFECTIVE})
