"""A taxonomy as a source tree, and how well a supertree fits its sources."""

import pandas as pd

from paleosurv_lib.errors import InputError, some
from paleosurv_lib.fossils.parsimony import Fitch, pack
from paleosurv_lib.tree import Tree


def taxonomy_tree(taxonomy: pd.DataFrame) -> Tree:
    """Turn a classification into a tree.

    `taxonomy` is indexed by species, and has a column for each rank, from the highest to the
    lowest. A blank rank is skipped, so a genus with no family hangs from its order.
    """
    if not taxonomy.index.is_unique:
        twice = taxonomy.index[taxonomy.index.duplicated()]
        raise InputError(f"The taxonomy lists some species twice: {some(twice.unique())}.")
    parent, names = [-1], [""]
    nodes: dict[tuple[int, int, str], int] = {}
    for species, *taxa in taxonomy.itertuples():
        above = 0
        for rank, name in enumerate([*taxa, species]):
            if pd.notna(name) and name != "":
                if (above, rank, name) not in nodes:
                    nodes[above, rank, name] = len(parent)
                    parent.append(above)
                    names.append(name)
                above = nodes[above, rank, name]
    tree = Tree.from_parents(parent, None, names)
    return tree.prune(tree.labels)


def parsimony_score(tree: Tree, matrix: pd.DataFrame, *, rooted: bool = True) -> int:
    """Count the fewest changes that explain `matrix` on `tree`, from an ancestor of zeros.

    The tree is pruned to the matrix's species, and must then be binary. If not `rooted`, the
    ancestor is free, so the score is no more than that of the tree's best rooting.
    """
    tree = tree.prune(matrix.index)
    if tree.polytomies:
        raise InputError("Fitch's rule needs a binary tree: resolve the polytomies first.")
    fitch = Fitch(matrix.shape[1])
    rows = pack(matrix.loc[list(tree.labels)].to_numpy())
    arriving: list[list[int]] = [[] for _ in range(tree.n_nodes)]
    score = 0
    for node in reversed(range(tree.n_nodes)):
        if tree.is_tip[node]:
            states = rows.pop()
        else:
            states = fitch.join(*arriving[node])
            score += fitch.changes(*arriving[node])
        arriving[tree.parent[node]].append(states)
    return score + rooted * fitch.changes(states, fitch.ancestor)
