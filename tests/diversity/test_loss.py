import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paleosurv_lib.diversity.distinctiveness import expected_loss, fair_proportion
from paleosurv_lib.diversity.loss import loss_curve, observed_loss, random_loss
from paleosurv_lib.errors import InputError
from paleosurv_lib.read.newick import parse_newick
from paleosurv_lib.tree import Tree

TREE = parse_newick("((a:1,b:1):2,(c:2,d:2):1);")
RANGES = pd.Series({"a": 1.0, "b": 2.0, "c": 3.0, "d": 4.0})


@st.composite
def small_trees(draw):
    """Any shape of up to six tips, with polytomies and one-child nodes."""
    parent = [-1] + [draw(st.integers(max(0, i - 4), i)) for i in range(draw(st.integers(2, 6)))]
    length = [draw(st.floats(0.1, 5)) for _ in parent]
    return Tree.from_parents(parent, length, [f"s{i}" for i in range(len(parent))])


def fraction_lost(tree, survivors):
    kept = set()
    for node in tree.tips[list(survivors)]:
        while node > 0:
            kept.add(node)
            node = tree.parent[node]
    return 1 - tree.length[list(kept)].sum() / tree.length.sum()


@given(small_trees(), st.lists(st.integers(0, 2), min_size=6, max_size=6))
def test_curves_are_means_over_every_order_of_ties(tree, levels):
    safety = np.array(levels[: tree.n_tips])
    curves = [
        [fraction_lost(tree, order[gone:]) for gone in range(tree.n_tips + 1)]
        for order in itertools.permutations(range(tree.n_tips))
        if (np.diff(safety[list(order)]) >= 0).all()
    ]
    np.testing.assert_allclose(loss_curve(tree, safety), np.mean(curves, axis=0), atol=1e-12)


def test_random_loss_of_a_long_comb_has_its_closed_form():
    n = 10_000
    parent = np.concatenate([np.arange(-1, n - 2), np.arange(n - 1), [n - 2]])
    length = np.concatenate([np.ones(n - 1), np.zeros(n)])
    comb = Tree.from_parents(parent, length, [str(i) for i in range(2 * n - 1)])
    # The spine has a branch for each clade size k = 2..n-1, and C(m, k) / C(n, k) sums over
    # k >= 1 to m / (n - m + 1).
    m = np.arange(n)
    np.testing.assert_allclose(
        random_loss(comb)[:-1], (m / (n - m + 1) - m / n) / (n - 2), atol=1e-12
    )


def test_trees_are_averaged_and_joined_by_name():
    other = parse_newick("((d:1,a:1):2,(c:2,b:2):1);")
    result = observed_loss([TREE, other], RANGES[::-1])
    np.testing.assert_allclose(result.curve["mean"], np.array([0, 1, 3.5, 6, 9]) / 9)
    np.testing.assert_allclose(result.curve["random"], random_loss(TREE))
    assert result.dropped.empty and not result.notes


def test_unknown_is_dropped_but_zero_dies_first():
    result = observed_loss([TREE], pd.Series({"a": 5, "b": np.nan, "c": 0, "d": 4, "e": 1}))
    np.testing.assert_allclose(result.curve["mean"], np.array([0, 2, 5, 8]) / 8)
    assert result.dropped.to_numpy().tolist() == [["b", "no abundance"], ["e", "not in the tree"]]
    assert "zero" in result.notes[0]


def test_species_missing_from_some_trees_are_listed():
    result = observed_loss([TREE, TREE.prune("abc")], RANGES)
    assert result.dropped.to_numpy().tolist() == [["d", "not in every tree"]]


def test_slightly_negative_branches_and_fossil_tips_are_noted():
    result = observed_loss([parse_newick("((a:1,b:1):-0.001,(c:2,d:2):1);")], RANGES)
    np.testing.assert_allclose(result.curve["mean"], np.array([0, 1, 2, 4, 7]) / 7)
    assert "Negative" in result.notes[0] and "present" in result.notes[1]


@pytest.mark.parametrize(
    ("newick", "ranges", "message"),
    [
        ("((a,b),(c,d));", RANGES, "no branch lengths"),
        ("((a:1,b:1):-1,(c:2,d:2):1);", RANGES, "negative branches"),
        ("(a:0,b:0);", RANGES, "longer than zero"),
        ("(a:1,b:1);", -RANGES, "abundance of a"),
        ("(a:1,b:1);", RANGES * np.inf, "abundance of a"),
        ("(a:1,b:1);", pd.Series({"a": "many", "b": 1}), "many"),
        ("(a:1,b:1);", pd.concat([RANGES, RANGES]), "more than one"),
        ("(a:1,x:1);", RANGES, "2 or more"),
    ],
)
def test_unusable_input_is_refused(newick, ranges, message):
    with pytest.raises(InputError, match=message):
        observed_loss([parse_newick(newick)], ranges)


def test_fair_proportion_shares_each_branch():
    assert fair_proportion(TREE).to_dict() == {"a": 2, "b": 2, "c": 2.5, "d": 2.5}


@given(small_trees(), st.lists(st.floats(0, 1), min_size=6, max_size=6))
def test_expected_loss_is_the_mean_over_every_outcome(tree, chances):
    risk = pd.Series(chances[: tree.n_tips], index=list(tree.labels))
    expected = sum(
        np.where(dies, risk, 1 - risk).prod() * fraction_lost(tree, np.flatnonzero(~np.array(dies)))
        for dies in itertools.product([False, True], repeat=tree.n_tips)
    )
    result = expected_loss(tree, risk[::-1])
    assert result.fraction == pytest.approx(expected, abs=1e-12)
    saved = expected_loss(tree, risk.mask(risk.index == tree.labels[0], 0))
    assert result.species.iloc[0] == pytest.approx(result.total - saved.total, abs=1e-12)


@pytest.mark.parametrize("risk", [RANGES, RANGES[:3] / 10])
def test_every_tip_needs_a_probability(risk):
    with pytest.raises(InputError, match="between 0 and 1"):
        expected_loss(TREE, risk)
