"""Diet and locomotion of each species, from the Paleobiology Database's ecological columns."""

from collections.abc import Mapping

import pandas as pd

from paleosurv_lib.errors import InputError

DIETS: Mapping[str, str] = {
    "herbivore": "herbivore",
    "grazer": "herbivore",
    "browser": "herbivore",
    "folivore": "herbivore",
    "granivore": "herbivore",
    "omnivore": "omnivore",
    "frugivore": "omnivore",
    "carnivore": "carnivore",
    "insectivore": "insectivore",
}
"""The database's diets, and the coarser classes that Smits (2015) gave them."""

LOCOMOTION: Mapping[str, str] = {
    "ground dwelling": "ground",
    "fossorial": "ground",
    "semifossorial": "ground",
    "saltatorial": "ground",
    "cursorial": "ground",
    "arboreal": "arboreal",
    "scansorial": "scansorial",
}
"""The database's life habits, and their locomotor classes."""


def recode(values: pd.Series, classes: Mapping[str, str]) -> pd.Series:
    """Put the first value of each comma-separated list into its class.

    A value that `classes` does not know, such as ``piscivore``, keeps its own name. Blank cells
    become missing.
    """
    first = values.astype("str").str.replace(r"(?s),.*", "", regex=True).str.strip().str.lower()
    return first.replace(dict(classes)).where(first != "")


def species_traits(occurrences: pd.DataFrame) -> pd.DataFrame:
    """Return the ``diet`` and ``locomotion`` of every species, indexed by its name.

    They are recoded from the columns ``diet`` and ``life_habit``. Where the rows of a species
    disagree, the commonest class wins, and of equally common ones the first in the alphabet.
    A trait is missing for a species none of whose rows gives it.
    """
    if "diet" not in occurrences and "life_habit" not in occurrences:
        raise InputError(
            "The occurrences have no 'diet' or 'life_habit' column. "
            "Add show=ecospace to the Paleobiology Database query."
        )
    rows = occurrences.reindex(columns=["species", "diet", "life_habit"]).dropna(subset="species")
    species = pd.Index(rows["species"].unique(), name="species").sort_values()
    return pd.DataFrame(
        {
            "diet": _commonest(rows[["species", "diet"]], DIETS),
            "locomotion": _commonest(rows[["species", "life_habit"]], LOCOMOTION),
        },
        index=species,
    )


def _commonest(rows: pd.DataFrame, classes: Mapping[str, str]) -> pd.Series:
    """Return the commonest class of each species, recoding each distinct pair only once."""
    pairs = rows.set_axis(["species", "value"], axis=1).value_counts().reset_index()
    pairs["value"] = recode(pairs["value"], classes)
    votes = pairs.groupby(["species", "value"], as_index=False)["count"].sum()
    winners = votes.sort_values("count", ascending=False, kind="stable").drop_duplicates("species")
    return winners.set_index("species")["value"]
