"""From finds or ranges to a species table that keeps their ages as they are given."""

import numpy as np
import pandas as pd

from paleosurv_lib.errors import InputError
from paleosurv_lib.fossils.binning import bin_occurrences, species_ranges
from paleosurv_lib.fossils.record import (
    FossilRecord,
    check_options,
    default_width,
    lost_species,
    sift,
    span_words,
)


def dated_record(
    occurrences: pd.DataFrame,
    *,
    ranges: bool = False,
    bin_width: float | None = None,
    since: float | None = None,
    until: float | None = None,
) -> FossilRecord:
    """Make the species table of the ``sampled`` likelihood. It keeps every dated species.

    The table lists each species' distinct ages in ``found_ma``, or its range in ``first_ma`` and
    ``last_ma``. It carries the options as columns, so that it can be fitted alone. It also
    describes each range in equal bins, which the ``sampled`` likelihood does not use.

    Parameters
    ----------
    occurrences
        ``species``, ``max_ma``, ``min_ma`` and perhaps ``extant``. The index names the rows.
    ranges
        A row is a first and last appearance, and not a find.
    bin_width
        Equal periods of this many million years, which is then the unit of time.
    since, until
        Finds that lie wholly before or after these ages are left out.
    """
    end = until or 0.0
    check_options(bin_width, since, end)
    finds, dropped, _, _ = sift(occurrences, since, end)
    dropped.append(lost_species(occurrences, finds))
    by_species = finds.groupby("species")
    if ranges:
        table = by_species.agg(first_ma=("max_ma", "max"), last_ma=("min_ma", "min"))
        ages = table.stack().rename("max_ma").reset_index().assign(min_ma=lambda t: t["max_ma"])
    else:
        ages = finds.drop_duplicates(["species", "max_ma", "min_ma"])
        ages = ages.sort_values(["max_ma", "min_ma"], ascending=False)
        words = {
            age: np.format_float_positional(age, 9, trim="-")
            for age in np.unique(ages[["max_ma", "min_ma"]])
        }
        labels = ages["max_ma"].map(words) + " to " + ages["min_ma"].map(words)
        table = labels.groupby(ages["species"]).agg("; ".join).to_frame("found_ma")
    if len(table) < 2:
        raise InputError(f"a fit needs at least 2 species, and only {table.index[0]!r} is dated")
    table["extant"] = by_species["extant"].max().astype("Int64") if "extant" in finds else pd.NA
    given = {"since": since, "until": until, "bin_width": bin_width}
    table = table.assign(**{name: age for name, age in given.items() if age is not None})

    width = bin_width or default_width(ages, end)
    finds, ages = (bin_occurrences(each, width=width, youngest=end) for each in (finds, ages))
    finds["bin"], ages["bin"] = finds["bin"].clip(lower=1), ages["bin"].clip(lower=1)
    species = species_ranges(ages).join(table, on="species")
    at_end = species["species"].isin(
        ages.loc[(ages["bin"] == 1) & (ages["min_ma"] <= end), "species"]
    )
    species["censored"] = (
        species["extant"]
        .astype("Int64")
        .fillna(at_end * 1)
        .clip(lower=at_end * (end > 0))
        .astype(int)
    )
    species["duration"] = species["duration"].mask(species["censored"] == 1, species["cohort"])
    if ranges:
        species = species.drop(columns=["bins_found", "found_in"])
    notes = [f"The record lies {span_words(since, end)}."]
    if species["extant"].isna().all() and finds["min_ma"].min() == 0:
        notes.append(
            "The file does not say which species are alive, so both fates are allowed for."
        )
    return FossilRecord(
        species, finds, pd.concat(dropped, ignore_index=True), notes, width, since, end
    )
