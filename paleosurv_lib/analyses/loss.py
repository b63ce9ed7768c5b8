"""The PD loss of a user's trees, from files."""

from pathlib import Path

from paleosurv_lib.analyses.joins import tip_abundance
from paleosurv_lib.diversity.loss import ObservedLoss, observed_loss
from paleosurv_lib.errors import within
from paleosurv_lib.read.trees import read_trees


def analyse_loss(tree: str | Path, *, abundance: str | Path, column: str) -> ObservedLoss:
    """Find how a tree, or a sample of trees, loses PD when its rarest species die first.

    Parameters
    ----------
    tree
        A Newick or NEXUS file with branch lengths.
    abundance, column
        A table with one row a species, and its column of abundances or range sizes.
    """
    trees = read_trees(tree)
    joined = tip_abundance(trees, abundance, column)
    with within(tree):
        result = observed_loss(trees, joined.values)
    return result._replace(dropped=joined.listing(result.dropped))
