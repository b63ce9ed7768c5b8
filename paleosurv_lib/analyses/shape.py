"""The shape parameters of a user's trees, from files."""

from pathlib import Path

from paleosurv_lib.analyses.joins import tip_abundance
from paleosurv_lib.errors import InputError, within
from paleosurv_lib.read.trees import read_trees
from paleosurv_lib.shapes.estimate import ShapeEstimate, estimate_shape


def analyse_shape(
    tree: str | Path,
    *,
    abundance: str | Path | None = None,
    column: str | None = None,
    only_beta: bool = False,
    seed: int = 0,
    progress: bool = False,
) -> ShapeEstimate:
    """Estimate beta, alpha and, with abundances, eta for each tree in a file.

    Parameters
    ----------
    tree
        A Newick or NEXUS file. For alpha and eta, its trees must be dated, with living tips.
    abundance, column
        A table with one row a species, and its column of abundances or range sizes.
    only_beta
        Estimate the balance alone, which needs no branch lengths.
    """
    if (abundance is None) != (column is None):
        raise InputError("--abundance and --column go together: give both, or neither")
    trees = read_trees(tree)
    joined = tip_abundance(trees, abundance, column) if abundance and column is not None else None
    values = None if joined is None else joined.values
    with within(tree):
        result = estimate_shape(trees, values, only_beta=only_beta, seed=seed, progress=progress)
    if joined is None or only_beta:
        return result
    return result._replace(dropped=joined.listing(result.dropped))
