"""Fossil occurrences: a PBDB download, or any table of species with their ages."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from paleosurv_lib.errors import InputError, dropped_table, some, within
from paleosurv_lib.read.names import is_open_name, keyword, name_key, species_name
from paleosurv_lib.read.preamble import Interval, Preamble
from paleosurv_lib.read.sheet import SPECIES_COLUMNS, Sheet, column_key, read_sheet
from paleosurv_lib.read.tables import full_names, name_columns

#: PBDB's default names, and the compact names of its ``vocab=com``.
_COMPACT = {
    "occurrence_no": "oid",
    "flags": "flg",
    "reid_no": "eid",
    "collection_no": "cid",
    "accepted_rank": "rnk",
    "early_interval": "oei",
    "late_interval": "oli",
    "max_ma": "eag",
    "min_ma": "lag",
    "paleolng": "pln",
    "paleolat": "pla",
    "taxon_environment": "jev",
    "motility": "jmo",
    "life_habit": "jlh",
    "diet": "jdt",
}
_OTHER_NAMES = {"lng": ("longitude", "lon", "long"), "lat": ("latitude",)}
COORDINATES = ("lng", "lat", "paleolng", "paleolat")
_ALWAYS = ("max_ma", "min_ma", "accepted_rank", "occurrence_no", "flags", "reid_no")
_SPECIES_RANKS = ("species", "subspecies", "3", "2", "3.0", "2.0")
_AGE_OF_EARTH_MA = 4600


class Occurrences(NamedTuple):
    """What an occurrence file holds."""

    #: One row a find, indexed by its line: ``species`` (missing above species rank), ``name`` as
    #: written, ``max_ma``, ``min_ma``, and other columns under PBDB's default names.
    table: pd.DataFrame
    #: Identifications that a later one in the file replaces.
    dropped: pd.DataFrame
    interval: Interval
    #: Whether the query's ``limit`` or ``offset`` left records out.
    partial: bool
    notes: list[str]


def find_column(sheet: Sheet, name: str) -> str | None:
    """Find a column by PBDB's default name, its compact name, or a usual synonym."""
    return sheet.find(name, _COMPACT.get(name, name), *_OTHER_NAMES.get(name, ()))


def holds_occurrences(sheet: Sheet) -> bool:
    """Tell whether a table is meant as occurrences, even if it lacks what they need."""
    if sheet.find("duration") is not None and sheet.find("censored") is not None:
        return False
    marks = ("max_ma", "min_ma", "occurrence_no")
    return any(find_column(sheet, name) for name in marks)


def read_occurrences(path: str | Path) -> Occurrences:
    """Read an occurrence file with all its columns."""
    with within(path):
        return sheet_occurrences(read_sheet(Path(path)))


def sheet_occurrences(sheet: Sheet, extra: Iterable[str] | None = None) -> Occurrences:
    """Read the names and ages of an open table, and its ``extra`` columns (by default, all)."""
    preamble = Preamble(sheet.preamble)
    first = next(sheet.body(), None)
    if first is None or first[1][0].startswith("THIS REQUEST RETURNED NO RECORDS"):
        raise InputError(" ".join(["the file has no records.", *preamble.warnings]))
    if lacking := [name for name in ("max_ma", "min_ma") if not find_column(sheet, name)]:
        raise InputError(f"occurrences need ages, but there is no column {' or '.join(lacking)}")
    if sheet.find(*SPECIES_COLUMNS) is None:
        raise InputError(f"no column 'accepted_name' or 'species' among {some(sheet.header, 20)}")
    naming = name_columns(sheet, ("accepted_name", "tna", *SPECIES_COLUMNS))
    asked = [*_ALWAYS, *([*_COMPACT, *COORDINATES] if extra is None else extra)]
    columns = {name: found for name in asked if (found := find_column(sheet, name))}
    if extra is None:
        others = [name for name in sheet.header if name not in columns.values()]
        columns = {column_key(name): name for name in others} | columns
    cells = sheet.cells(None if extra is None else [*naming, *columns.values()])
    table = pd.DataFrame({name: cells[column] for name, column in columns.items()})
    for name in ("max_ma", "min_ma", *COORDINATES):
        if name in table:
            table[name] = sheet.numbers(cells[columns[name]])
        elif extra is None or name in asked:
            table[name] = np.nan
    ages = table[["max_ma", "min_ma"]]
    if (too_old := ages.max(axis=1) > _AGE_OF_EARTH_MA).any():
        line = too_old.idxmax()
        raise InputError(
            f"line {line}: an age of {ages.loc[line].max():g} is older than the Earth; ages are "
            "in millions of years"
        )
    table["name"] = full_names(cells, naming)
    table["species"] = _species(table["name"], table.get("accepted_rank"))
    shortfall = preamble.shortfall(len(table))
    replaced = _replaced(table)
    return Occurrences(
        table[~replaced],
        dropped_table(
            [f"line {line}" for line in table.index[replaced]],
            "a later identification of this occurrence replaces it",
        ),
        preamble.interval(pd.unique(ages.to_numpy().ravel())),
        shortfall is not None,
        [*filter(None, [shortfall]), *(f"PBDB warned: {text}" for text in preamble.warnings)],
    )


def _species(names: pd.Series, rank: pd.Series | None) -> pd.Series:
    """Reduce names to species. Without ranks, labels such as ``sp12`` count as species too."""
    distinct = names.dropna().unique().tolist()
    species = {name: species_name(name) for name in distinct}
    # Among binomials, a word on its own is a genus or a higher taxon.
    binomials = 2 * sum(map(bool, species.values())) > len(distinct)
    labels: dict[str, str] = {}
    for name in distinct:
        if not (species[name] or is_open_name(name) or (binomials and name.isalpha())):
            species[name] = labels.setdefault(name_key(name), name)
    result = names.map(species).astype("str")
    if rank is None:
        return result
    specific = [each for each in rank.dropna().unique() if keyword(each) in _SPECIES_RANKS]
    return result.where(rank.isna() | rank.isin(specific))


def _replaced(table: pd.DataFrame) -> pd.Series:
    """Mark all but the latest row of an occurrence that ``idtype=all`` gave several."""
    if "occurrence_no" not in table or not {"flags", "reid_no"} & set(table):
        return pd.Series(False, index=table.index)
    repeats = table[table.occurrence_no.notna() & table.occurrence_no.duplicated(keep=False)]
    repeats = repeats.reindex(columns=["occurrence_no", "flags", "reid_no"]).astype("str")
    recency = repeats.reid_no.str.extract(r"([0-9]+)", expand=False).astype(float).fillna(0)
    recency[repeats["flags"].str.contains("R")] = -1
    outdated = recency < recency.groupby(repeats.occurrence_no).transform("max")
    return outdated.reindex(table.index, fill_value=False)
