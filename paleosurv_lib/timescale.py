"""Named intervals of geological time, after the 2023 International Chronostratigraphic Chart."""

import functools

import pandas as pd

from paleosurv_lib.paths import PROJECT_DATA


@functools.cache
def timescale() -> pd.DataFrame:
    """List eras, periods, epochs and stages by name, with ``rank``, ``max_ma`` and ``min_ma``."""
    return pd.read_csv(PROJECT_DATA / "timescale.csv", index_col="name")
