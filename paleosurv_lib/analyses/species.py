"""From a user's files to the species table and tree that a survival model is fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from paleosurv_lib.analyses.joins import join_names
from paleosurv_lib.errors import InputError, dropped_table, some, within
from paleosurv_lib.fossils.occupancy import occupancy
from paleosurv_lib.fossils.record import FossilRecord, prepare_record
from paleosurv_lib.fossils.traits import species_traits
from paleosurv_lib.read.occurrences import COORDINATES, holds_occurrences, sheet_occurrences
from paleosurv_lib.read.sheet import Sheet, read_sheet
from paleosurv_lib.read.tables import one_row_each, species_rows, trait_values
from paleosurv_lib.read.trees import read_trees
from paleosurv_lib.tree import Tree

#: The covariates that can be derived from occurrences, and the columns that each needs.
DERIVED = {
    "occupancy": COORDINATES,
    "occupancy_paper": COORDINATES,
    "diet": ("diet",),
    "locomotion": ("life_habit",),
}


@dataclass
class SpeciesData:
    """A species table, with the account of how it came from the files."""

    table: pd.DataFrame
    dropped: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    #: The binned finds, if the file held occurrences.
    record: FossilRecord | None = None
    tree: Tree | None = None

    def keep(self, kept: pd.Series, dropped: pd.DataFrame) -> None:
        """Keep some rows, and add to the list of what was left out."""
        self.table = self.table[kept].reset_index(drop=True)
        self.dropped = pd.concat([self.dropped, dropped], ignore_index=True)

    def drop(self, unusable: pd.Series, reason: str) -> None:
        """Leave out some rows for one reason."""
        if unusable.all():
            raise InputError(f"no species is left, as each is dropped for this reason: {reason}")
        self.keep(~unusable, dropped_table(self.table.loc[unusable, "species"], reason))


def read_species(
    path: str | Path,
    *,
    traits: str | Path | None = None,
    tree: str | Path | None = None,
    covariates: Sequence[str] = (),
    bin_width: float | None = None,
    since: float | None = None,
    until: float | None = None,
    seed: int = 0,
) -> SpeciesData:
    """Read occurrences or a species table, and join traits and a tree to it by name.

    A covariate is taken from ``traits`` if it is there, and otherwise from the main file.
    """
    trait_sheet, joined = None, []
    if traits is not None:
        with within(traits):
            trait_sheet = read_sheet(Path(traits))
            joined = [name for name in covariates if trait_sheet.find(name) is not None]
    own = [name for name in covariates if name not in joined]
    with within(path):
        sheet = read_sheet(Path(path))
        derived = DERIVED if holds_occurrences(sheet) else {}
        if unknown := [name for name in own if name not in derived and sheet.find(name) is None]:
            offered = f"{traits} has {some(trait_sheet.header, 20)}; " if trait_sheet else ""
            offered += f"occurrences give {', '.join(derived)}; " if derived else ""
            raise InputError(
                f"no column for the covariate {some(unknown)}: {offered}"
                f"this file has {some(sheet.header, 12)}"
            )
        if derived:
            data = _from_occurrences(sheet, own, bin_width, since, until, seed)
        elif (since, until) != (None, None):
            raise InputError("--since and --until need occurrences, and this is a species table")
        else:
            data = _from_species_table(sheet, own)
        for name in own:
            data.drop(data.table[name].isna(), f"no value for {name}")
    if trait_sheet and joined:
        with within(traits):
            _join_traits(data, trait_sheet, joined)
    elif trait_sheet:
        data.notes.append("The trait table is not used: name its columns with --covariates.")
    if tree is not None:
        trees = read_trees(tree)
        with within(tree):
            _join_tree(data, trees)
    return data


def _refuse_clashes(table: pd.DataFrame, covariates: Sequence[str]) -> None:
    if clashes := [name for name in covariates if name in table]:
        raise InputError(f"{some(clashes)} describes the durations, and cannot be a covariate")


def _from_species_table(sheet: Sheet, covariates: Sequence[str]) -> SpeciesData:
    if sheet.find("duration") is None:
        raise InputError(
            "neither occurrences (species, max_ma, min_ma) nor a species table (species, duration, "
            f"censored, cohort): the columns are {some(sheet.header, 20)}"
        )
    counts = ["duration", "censored", *_present(sheet, "bins_found")]
    cohort = _present(sheet, "cohort")
    rows, nameless = species_rows(
        sheet, numbers=counts, traits=[*cohort, *covariates], text=_present(sheet, "found_in")
    )
    data = SpeciesData(rows.sort_index().reset_index(), nameless)
    for name in [*counts, *cohort]:
        data.drop(data.table[name].isna(), f"no value for {name}")
    if not cohort:
        data.notes.append("The table has no cohort column, so the model has no cohort effect.")
    elif not data.table["cohort"].astype(str).str.fullmatch(r"\d+\.0").all():
        data.table["cohort_name"] = data.table["cohort"]
        data.table["cohort"] = pd.factorize(data.table["cohort"], sort=True)[0] + 1
        data.notes.append("Cohorts are numbered in sorted order; species.csv gives their names.")
    return data


def _present(sheet: Sheet, name: str) -> list[str]:
    return [] if sheet.find(name) is None else [name]


def _from_occurrences(
    sheet: Sheet,
    covariates: Sequence[str],
    bin_width: float | None,
    since: float | None,
    until: float | None,
    seed: int,
) -> SpeciesData:
    sources = {name: DERIVED[name] if _is_derived(sheet, name) else (name,) for name in covariates}
    found = sheet_occurrences(sheet, extra=[each for names in sources.values() for each in names])
    if found.interval.unknown and None in (since, until):
        raise InputError(
            f"the query's interval {found.interval.unknown!r} is not in the international time "
            "scale: give its ages with --since and --until"
        )
    record = prepare_record(
        found.table,
        bin_width=bin_width,
        since=found.interval.since if since is None else since,
        until=found.interval.until if until is None else until,
    )
    dropped = pd.concat([found.dropped, record.dropped], ignore_index=True)
    data = SpeciesData(record.species.copy(), dropped, [*found.notes, *record.notes], record)
    data.drop(data.table["cohort"] == 1, "first found in the youngest bin, with no time to die")
    _refuse_clashes(data.table, covariates)
    named = found.table.dropna(subset="species")
    for name in covariates:
        if not _is_derived(sheet, name):
            column = trait_values(sheet, named[name]).to_frame(name)
            values = one_row_each(column, named["species"])[name]
        elif name in ("diet", "locomotion"):
            values = species_traits(named)[name]
        elif name == "occupancy":
            values = occupancy(record.occurrences, seed=seed)
        else:
            values = occupancy(record.occurrences, measure="paper", seed=seed)
        data.table[name] = data.table["species"].map(values)
    return data


def _is_derived(sheet: Sheet, name: str) -> bool:
    """A column of the file wins over a derivation, save PBDB's raw ``diet``, which is recoded."""
    return name == "diet" or (name in DERIVED and sheet.find(name) is None)


def _join_traits(data: SpeciesData, sheet: Sheet, covariates: Sequence[str]) -> None:
    _refuse_clashes(data.table, covariates)
    traits, nameless = species_rows(sheet, traits=covariates)
    found, unmatched = join_names(
        data.table["species"],
        traits.index,
        lacks="not in the trait table",
        spare="in the trait table, but not among the species to be fitted",
    )
    data.keep(data.table["species"].isin(found), pd.concat([unmatched, nameless]))
    for name in covariates:
        data.table[name] = data.table["species"].map(found).map(traits[name])
        data.drop(data.table[name].isna(), f"no value for {name}")


def _join_tree(data: SpeciesData, trees: list[Tree]) -> None:
    if trees[0].length is None:
        raise InputError("the tree has no branch lengths, which the phylogenetic effect needs")
    if len(trees) > 1:
        data.notes.append(f"The tree file holds {len(trees):,} trees, and the first is used.")
    found, unmatched = join_names(
        data.table["species"],
        trees[0].labels,
        lacks="not in the tree",
        spare="in the tree, but not among the species to be fitted",
    )
    data.keep(data.table["species"].isin(found), unmatched)
    data.tree = trees[0].prune(found.values()).relabel({tip: name for name, tip in found.items()})
