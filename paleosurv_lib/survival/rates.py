"""The classic extinction rates, which count species in bins and take no account of age."""

import numpy as np
import pandas as pd

from paleosurv_lib.errors import InputError


def classic_rates(species: pd.DataFrame) -> pd.DataFrame:
    """Boundary-crosser (Foote 2000) and three-timer (Alroy 2008) rates for every bin.

    Parameters
    ----------
    species : DataFrame
        A species table with ``found_in``, whose bin 1 is the youngest.

    Returns
    -------
    DataFrame
        Indexed by bin, with rates per bin, and NaN where the counts give none.
        ``entering`` species are found both before the bin and in or after it.
        ``boundary_crosser`` is minus the log of the share of them that are found after it.
        ``completeness`` is the share that are found in the bin, of the species found in both
        its neighbours. ``three_timer`` is minus the log of the share found in the next bin, of
        the species found in this bin and the one before, corrected by the next bin's
        completeness. It can be negative by chance.
    """
    if "found_in" not in species or species.empty:
        raise InputError("classic rates need a species table with a found_in column")
    bins = species["found_in"].astype("str").reset_index(drop=True).str.split().explode()
    number = pd.to_numeric(bins, errors="coerce")
    if not ((number % 1 == 0) & number.between(1, 1e5)).all():
        raise InputError("found_in must list bin numbers from 1 to 100,000, as in '7 5 4'")
    number = number.astype(int)
    size = number.max() + 1
    first, last = number.groupby(level=0).max(), number.groupby(level=0).min()
    # Those that cross each bin's old edge have left no last find yet, and have left a first.
    entering = np.cumsum(np.bincount(last, minlength=size) - np.bincount(first, minlength=size))
    ending = np.bincount(last[first > last], minlength=size)

    key = number.index.to_numpy() * (size + 2) + number.to_numpy()
    before, after, two_before = (np.isin(key + step, key) for step in (1, -1, 2))
    two_timers = np.bincount(number[before], minlength=size)
    three_timers = np.bincount(number[before & after], minlength=size)
    part_timers = np.bincount(number[two_before & ~before] + 1, minlength=size)
    with np.errstate(divide="ignore", invalid="ignore"):
        completeness = three_timers / (three_timers + part_timers)
        rates = {
            "entering": entering,
            "boundary_crosser": np.log(entering / (entering - ending)),
            "completeness": completeness,
            "three_timer": np.log(two_timers / three_timers * np.roll(completeness, 1)),
        }
    return pd.DataFrame(rates).replace([np.inf, -np.inf], np.nan).rename_axis("bin").iloc[1:]
