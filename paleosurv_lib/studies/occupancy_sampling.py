"""Whether a fit in which range also changes the sampling rate tells its two effects apart.

It refits records of :mod:`~paleosurv_lib.studies.occupancy_null` in which wide ranges leave more
fossils: those of the one null that the default measure fails, and those with a true effect.
"""

import numpy as np
import pandas as pd

from paleosurv_lib.analyses.single_effect import single_effect
from paleosurv_lib.fossils.occupancy import occupancy
from paleosurv_lib.studies import occupancy_null
from paleosurv_lib.studies.occupancy_null import WORLDS, simulate_dig
from paleosurv_lib.studies.runner import Study, Task

REPLICATES = 20
LINKED = ("no effect, the same in a poor record", "range protects, and leaves more fossils")


def _tasks() -> list[Task]:
    return [{"world": name, "replicate": i} for name in LINKED for i in range(REPLICATES)]


def _work(task: Task, seed: int) -> pd.DataFrame:
    dig = simulate_dig(WORLDS[task["world"]], seed=seed)
    measures = {"spread": occupancy(dig.finds), "true radius": np.log(dig.radius_km)}
    rows = [
        (name, *single_effect(dig.species, values, likelihood="sampled", affects_sampling=True))
        for name, values in measures.items()
    ]
    return pd.DataFrame(rows, columns=["measure", "estimate", "sd"])


STUDY = Study("occupancy_sampling", _tasks, _work, settings=occupancy_null.STUDY.settings)
