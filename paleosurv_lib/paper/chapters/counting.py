"""Simulated worlds as a counter sees them, beside what a perfect record would have given."""

import numpy as np
import pandas as pd

from paleosurv_lib.fossils.periods import place_finds
from paleosurv_lib.paper.chapters.simulated_worlds import SimulatedWorld
from paleosurv_lib.timeline import Timeline


def numbered_finds(made: SimulatedWorld) -> pd.DataFrame:
    """Keep the finds that lie in one ``period``, numbered from 0, and mark the ``extant``."""
    finds = made.finds.join(place_finds(made.finds, Timeline.from_table(made.truth))["period"])
    living = made.lives.loc[made.lives["end_ma"] == 0, "species"]
    return finds.assign(extant=finds["species"].isin(living))[finds["period"] >= 0]


def true_counts(made: SimulatedWorld) -> pd.DataFrame:
    """Give each period's species ``alive`` at any time, and its true per-capita ``extinction``."""
    born, died = (made.lives[[name]].to_numpy() for name in ("origin_ma", "end_ma"))
    older, younger = made.truth[["max_ma", "min_ma"]].to_numpy().T
    entering = (born > older) & (died < older)
    through = (entering & ((died < younger) | (died == 0))).sum(axis=0)
    return made.truth[["max_ma", "min_ma", "name"]].assign(
        alive=((born > younger) & (died < older)).sum(axis=0),
        extinction=np.log(entering.sum(axis=0) / np.where(through > 0, through, np.nan)),
    )
