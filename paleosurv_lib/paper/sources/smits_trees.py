"""The published trees that Smits (2015) combined, and the supertrees that he made of them."""

from paleosurv_lib.datasets.registry import fetch, read_r
from paleosurv_lib.paper.sources.phylo import tree_from_phylo
from paleosurv_lib.read.trees import read_trees
from paleosurv_lib.tree import Tree


def source_trees() -> dict[str, Tree]:
    """Return the two published trees, whole: one of fossil mammals and one of living ones."""
    return {
        "Raia et al. 2012": read_trees(fetch("smits/raia.nwk"))[0],
        "Bininda-Emonds et al. 2007": read_trees(fetch("smits/bininda_emonds.nex"))[0],
    }


def author_tree() -> Tree:
    """Return the author's dated supertree, which has more species than his analysis used."""
    return tree_from_phylo(read_r("smits/supertree_scaled.rdata")["spt"])


def author_parsimony_trees() -> list[Tree]:
    """Return the trees from the author's parsimony search, before he pruned and dated one."""
    return [tree_from_phylo(tree) for tree in read_r("smits/supertrees_mrp.rdata")["big.tree"]]
