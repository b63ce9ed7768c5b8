from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paleosurv_lib.errors import InputError
from paleosurv_lib.read.newick import parse_newick, write_newick
from paleosurv_lib.tree import Tree
from tests.strategies import trees


def distances(tree):
    """Tip-to-tip path lengths, by walking to the root."""
    paths = {}
    for node, name in zip(tree.tips, tree.labels, strict=True):
        paths[name] = set()
        while node > 0:
            paths[name].add(node)
            node = tree.parent[node]
    pairs = combinations(sorted(paths), 2)
    return {(a, b): sum(tree.length[node] for node in paths[a] ^ paths[b]) for a, b in pairs}


def tip_depths(tree):
    return dict(zip(tree.labels, tree.depth[tree.tips], strict=True))


@given(trees(), st.data())
def test_pruning_keeps_distances_and_on_request_depths(tree, data):
    kept = data.draw(st.sets(st.sampled_from(tree.labels), min_size=1))
    pruned = tree.prune(kept)
    assert set(pruned.labels) == kept
    assert not (pruned.n_children == 1).any()
    assert distances(pruned) == pytest.approx(
        {pair: length for pair, length in distances(tree).items() if set(pair) <= kept}
    )
    assert tip_depths(tree.prune(kept, keep_root=True)) == pytest.approx(
        {name: depth for name, depth in tip_depths(tree).items() if name in kept}
    )


@given(trees())
def test_resolving_gives_a_binary_tree_with_the_same_distances(tree):
    binary = tree.resolve(np.random.default_rng(0))
    assert set(binary.n_children) <= {0, 2}
    assert distances(binary) == pytest.approx(distances(tree))


def test_each_resolution_of_a_trichotomy_is_as_likely():
    star, rng = parse_newick("(a,b,c);"), np.random.default_rng(0)
    resolved = (star.resolve(rng) for _ in range(900))
    outgroups = Counter(tree.labels[list(tree.parent[tree.tips]).index(0)] for tree in resolved)
    assert all(250 < outgroups[name] < 350 for name in "abc")


def test_the_common_ancestor_gives_the_clade():
    tree = parse_newick("(((a:1,b:1):1,c:2):1,(d:2,e:2):1);")
    assert write_newick(tree.subtree(tree.mrca("ac"))) == "((a:1.0,b:1.0):1.0,c:2.0);"
    assert tree.mrca("bd") == 0


def test_toytree_keeps_names_that_its_own_reader_would_break():
    drawn = parse_newick("(('Homo sapiens':1,'a, b':1):2,c:3);").to_toytree()
    assert drawn.get_tip_labels() == ["Homo sapiens", "a, b", "c"]
    assert drawn.treenode.height == 3


@pytest.mark.parametrize("parent", [[-1, -1, 0], [1, 0], [-1, 2, 1]])
def test_nodes_that_are_not_one_tree_are_refused(parent):
    with pytest.raises(InputError, match="one rooted tree"):
        Tree.from_parents(parent, None, "abc")
