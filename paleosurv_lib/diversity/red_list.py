"""Red List categories as a ranking, and as chances of extinction."""

from typing import Literal, get_args

import numpy as np
import pandas as pd

from paleosurv_lib.errors import InputError, some

CATEGORIES = ("LC", "NT", "VU", "EN", "CR")
"""From Least Concern (level 0) to Critically Endangered (4). Extinct in the Wild counts as CR."""

THREATENED = CATEGORIES.index("VU")
"""The lowest level that the Red List calls threatened."""

CENTURY_CHANCES = (0.0001, 0.01, 0.1, 0.667, 0.999)
"""Each level's chance of extinction in 100 years, as Mooers, Faith and Maddison (2008) set it."""

Unassessed = Literal["typical", "safe", "critical"]
"""What species with no level are taken to be: like the assessed ones, all LC, or all CR."""


def threat_levels(status: pd.Series) -> pd.Series:
    """Number the categories from 0 to 4. Data Deficient, Not Evaluated and missing become NaN."""
    levels = dict(zip(CATEGORIES, range(5), strict=True)) | {"EW": 4, "DD": np.nan, "NE": np.nan}
    if len(bad := status[status.notna() & ~status.isin(levels)].unique()):
        raise InputError(f"{some(bad)} is not the Red List category of a living species")
    return status.map(levels).astype(float).rename("threat")


def fill_levels(status: pd.Series, unassessed: Unassessed, rng: np.random.Generator) -> pd.Series:
    """Give every species a level; a "typical" one is that of a random assessed species."""
    levels = threat_levels(status)
    unknown = levels.isna()
    levels[unknown] = rng.choice(_stand_ins(levels, unassessed), unknown.sum())
    return levels


def extinction_chances(status: pd.Series, unassessed: Unassessed = "typical") -> pd.Series:
    """Each species' chance of extinction in 100 years; a "typical" one is the assessed mean."""
    levels, chances = threat_levels(status), np.array(CENTURY_CHANCES)
    usual = chances[_stand_ins(levels, unassessed)].mean()
    return levels.map(dict(enumerate(chances))).fillna(usual).rename("chance")


def _stand_ins(levels: pd.Series, unassessed: Unassessed) -> np.ndarray:
    """The levels that an unassessed species might have, each as likely as the others."""
    if unassessed not in get_args(Unassessed):
        raise InputError(f"unassessed must be {some(get_args(Unassessed))}, not {unassessed!r}")
    if levels.isna().all():
        raise InputError("no species has been assessed")
    pools = {"typical": levels.dropna(), "safe": [0], "critical": [len(CATEGORIES) - 1]}
    return np.asarray(pools[unassessed], dtype=int)
