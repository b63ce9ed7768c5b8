"""The bird trees of Jetz et al. (2012), cut into clades, and AVONET's range sizes."""

import functools

import pandas as pd

from paleosurv_lib.datasets.registry import fetch, read_r
from paleosurv_lib.paper.sources.phylo import tree_from_phylo
from paleosurv_lib.read.names import tidy_name
from paleosurv_lib.read.trees import read_trees
from paleosurv_lib.tree import Tree

LEAST_SPECIES = 50
"""The smallest group that is analysed, as in Maliet, Gascuel and Lambert."""


@functools.cache
def range_sizes() -> pd.Series:
    """Each species' range in square kilometres (Tobias et al. 2022), and NaN where unknown."""
    table = pd.read_csv(fetch("birds/avonet.csv"), usecols=["Species3", "Range.Size"], index_col=0)
    return table["Range.Size"].rename("range_km2").rename_axis("species")


def taxonomy() -> pd.DataFrame:
    """Each species' ``family``, the family's ``english`` name, and its BirdTree ``clade``.

    The clades are the units in which the trees were built. Species that BirdTree placed on its
    backbone alone have none.
    """
    names = {"BLFamilyLatin": "family", "BLFamilyEnglish": "english", "Clade": "clade"}
    table = read_r("birds/taxonomy.rda")["BirdTree_tax"].astype(str)
    table.index = pd.Index(table["TipLabel"].map(tidy_name), name="species")
    return table.rename(columns=names)[list(names.values())].replace({"clade": {"Skeleton": None}})


@functools.cache
def full_tree() -> Tree:
    """The summary tree of all 9,993 species, a third of which were placed without DNA."""
    return read_trees(fetch("birds/jetz_full_mcc.nwk"))[0]


@functools.cache
def dna_tree() -> Tree:
    """The summary tree of the 6,670 species with DNA."""
    return read_trees(fetch("birds/jetz_dna_mcc.nex"))[0]


@functools.cache
def posterior_trees() -> tuple[Tree, ...]:
    """Five trees of all species from the posterior."""
    return tuple(map(tree_from_phylo, read_r("birds/jetz_posterior5.rds")))


def families() -> dict[str, Tree]:
    """The full tree pruned to each family of 50 or more species, as in the paper.

    Fewer than half of these families are monophyletic.
    """
    return _groups(full_tree(), "family")


def dna_clades() -> dict[str, Tree]:
    """The DNA-only tree pruned to each BirdTree clade that has 50 or more species in it."""
    return _groups(dna_tree(), "clade")


def _groups(tree: Tree, level: str) -> dict[str, Tree]:
    members = taxonomy().loc[list(tree.labels)].groupby(level).groups
    return {name: tree.prune(tips) for name, tips in members.items() if len(tips) >= LEAST_SPECIES}
