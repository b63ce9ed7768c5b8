"""From the ages of fossils to time bins, and from bins to a table of species.

Bins are numbered backwards in time: bin 1 is the youngest of the record.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from paleosurv_lib.errors import InputError, dropped_table


class SpeciesTable(NamedTuple):
    """The species whose survival can be studied, and those that were left out."""

    table: pd.DataFrame
    dropped: pd.DataFrame


def bin_occurrences(
    occurrences: pd.DataFrame, *, width: float = 2.0, youngest: float = 0.0
) -> pd.DataFrame:
    """Give each occurrence the bin that holds the midpoint of its ages.

    Parameters
    ----------
    occurrences
        One row a find, with ``max_ma`` and ``min_ma``.
    width
        Length of a bin, in millions of years.
    youngest
        Age of the young edge of bin 1, in millions of years.

    Returns
    -------
    pandas.DataFrame
        A copy with a ``bin`` column. A midpoint on an edge goes to the older bin. A find
        younger than `youngest` gets a number below 1.
    """
    if not (np.isfinite(width) and width > 0):
        raise InputError(f"The bin width must be a positive number, not {width}.")
    if not np.isfinite(youngest):
        raise InputError(f"The young edge of the record must be a finite age, not {youngest}.")
    oldest_age, youngest_age = occurrences[["max_ma", "min_ma"]].to_numpy(float).T
    unusable = ~(np.isfinite(oldest_age + youngest_age) & (oldest_age >= youngest_age))
    if unusable.any():
        raise InputError(f"{unusable.sum()} occurrences have missing or reversed ages.")
    # Rounding keeps an age on an edge there: in floating point, 0.3 / 0.1 is less than 3.
    position = np.round(((oldest_age + youngest_age) / 2 - youngest) / width, 9)
    return occurrences.assign(bin=np.floor(position).astype(np.int64) + 1)


def bin_age(bins: ArrayLike, *, width: float = 2.0, youngest: float = 0.0) -> NDArray[np.float64]:
    """Return the age of the middle of each bin, in millions of years."""
    return youngest + (np.asarray(bins, dtype=np.float64) - 0.5) * width


def species_ranges(binned: pd.DataFrame) -> pd.DataFrame:
    """Summarise the finds of every species, those of the youngest cohort included.

    Parameters
    ----------
    binned
        One row a find, with ``species`` and ``bin`` (1 or more).

    Returns
    -------
    pandas.DataFrame
        One row a species, in alphabetical order: ``species``; ``cohort``, its first bin;
        ``duration``, the bins from first to last inclusive; ``censored``, 1 if it was found in
        bin 1; ``bins_found``, how many bins hold a find; and ``found_in``, their numbers as
        text, oldest first.
    """
    if binned.empty:
        raise InputError("There are no occurrences to make a species table from.")
    if binned["species"].isna().any():
        raise InputError("Some occurrences name no species: remove them first.")
    if (binned["bin"] < 1).any():
        raise InputError("Some occurrences are younger than bin 1, the end of the record.")
    code, species = pd.factorize(binned["species"], sort=True)
    found = pd.DataFrame({"code": code, "bin": binned["bin"].to_numpy()}).drop_duplicates()
    bins = found.sort_values(["code", "bin"], ascending=[True, False])["bin"].to_numpy()
    bins_found = np.bincount(found["code"])
    stop = np.cumsum(bins_found)
    start = stop - bins_found
    text = bins.astype(str).tolist()
    return pd.DataFrame(
        {
            "species": species,
            "cohort": bins[start],
            "duration": bins[start] - bins[stop - 1] + 1,
            "censored": (bins[stop - 1] == 1).astype(np.int64),
            "bins_found": bins_found,
            "found_in": [" ".join(text[a:b]) for a, b in zip(start, stop, strict=True)],
        }
    )


def species_table(binned: pd.DataFrame) -> SpeciesTable:
    """Return :func:`species_ranges` without cohort 1, whose species had no chance to die."""
    ranges = species_ranges(binned)
    youngest = ranges["cohort"] == 1
    return SpeciesTable(
        ranges[~youngest].reset_index(drop=True),
        dropped_table(ranges.loc[youngest, "species"], "first found in the youngest bin"),
    )
