"""Diversity in equal bins, as the chapter on the record counts it."""

import numpy as np
import pandas as pd


def diversity(ranges: pd.DataFrame) -> pd.DataFrame:
    """Count species in every bin, from a table with ``cohort`` and ``duration``.

    Returns
    -------
    pandas.DataFrame
        Indexed by bin: ``range_through``, the species whose range covers it; ``first`` and
        ``last``, those first and last found in it; and, where the table has ``found_in``,
        ``found``, those with a find in it.
    """
    size = int(ranges["cohort"].max()) + 1
    first = np.bincount(ranges["cohort"], minlength=size)
    last = np.bincount(ranges["cohort"] - ranges["duration"] + 1, minlength=size)
    counts = {"range_through": np.cumsum(last - first) + first, "first": first, "last": last}
    if "found_in" in ranges:
        finds = np.array(" ".join(ranges["found_in"].astype(str)).split(), dtype=np.int64)
        counts["found"] = np.bincount(finds, minlength=size)
    return pd.DataFrame(counts).rename_axis("bin").iloc[1:]
