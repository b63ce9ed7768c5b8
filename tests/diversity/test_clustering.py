import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from paleosurv_lib.diversity.clustering import clustering, heritable_values
from paleosurv_lib.errors import InputError
from paleosurv_lib.read.newick import parse_newick
from paleosurv_lib.tree import Tree
from tests.strategies import trees

SMALL = parse_newick("((a:1,b:1,c:1):3,(d:2,e:1):2);")


def yule_tree(tips, rng):
    parent, born, ended, alive, now = [-1], [0.0], {}, [0], 0.0
    while len(alive) < tips:
        node = alive.pop(rng.integers(len(alive)))
        ended[node] = now
        alive += [len(parent), len(parent) + 1]
        parent += [node, node]
        born += [now, now]
        now += rng.exponential(1 / len(alive))
    length = [ended.get(node, now) - start for node, start in enumerate(born)]
    return Tree.from_parents(parent, length, [f"t{node}" for node in range(len(parent))])


TREE = yule_tree(200, np.random.default_rng(0))


def test_simulated_values_have_the_trees_covariance():
    shared = np.array(
        [[4, 3, 3, 0, 0], [3, 4, 3, 0, 0], [3, 3, 4, 0, 0], [0, 0, 0, 4, 2], [0, 0, 0, 2, 3]]
    )
    values = heritable_values(SMALL, 0.6, columns=100_000)
    among_tips = (np.trace(shared) - shared.sum() / 5) / 4
    assert np.cov(values) == pytest.approx(0.6 * shared / among_tips + 0.4 * np.eye(5), abs=0.02)
    assert values.var().mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("cuts", [None, [0.65, 0.75, 0.85, 0.95], [0.75]])
def test_recovers_the_share_from_scores_categories_and_binary_outcomes(cuts):
    truths = np.repeat([0.2, 0.5, 0.8], 20)
    found = []
    for seed, truth in enumerate(truths):
        hidden = heritable_values(TREE, truth, seed=1000 + seed)[0]
        if cuts:
            hidden[:] = np.digitize(hidden.rank(pct=True), cuts)
        found.append(clustering(TREE, hidden, seed=seed))
    found = pd.DataFrame(found)
    assert found["estimate"].groupby(truths).median().to_numpy() == pytest.approx(
        [0.2, 0.5, 0.8], abs=0.12
    )
    assert ((found["lower"] <= truths) & (truths <= found["upper"])).mean() > 0.85


def test_p_is_uniform_without_a_link_and_small_with_one():
    tree = yule_tree(60, np.random.default_rng(1))
    noise = heritable_values(tree, 0, columns=100, seed=1000)
    p = np.array([clustering(tree, noise[seed], seed=seed).p for seed in noise])
    assert p.mean() == pytest.approx(0.5, abs=0.09)
    assert (p <= 0.05).mean() <= 0.11
    assert clustering(TREE, pd.Series(range(200), TREE.labels)) == (1, 1, 1, 0.005)


def test_only_the_order_of_the_known_values_matters():
    values = heritable_values(TREE, 0.5, seed=5)[0]
    known = values.iloc[::2]
    padded = np.exp(known).reindex([*values.index[::-1], "a stranger"])
    assert clustering(TREE, padded) == clustering(TREE.prune(known.index), known)


@given(trees(lengths=st.floats(0.1, 10)), st.integers(0, 100))
def test_any_tree_gives_an_ordered_interval(tree, seed):
    assume(tree.n_tips >= 4)
    values = pd.Series(np.random.default_rng(seed).permutation(tree.n_tips) % 3, tree.labels)
    found = clustering(tree, values)
    assert 0 <= found.lower <= found.estimate <= found.upper <= 1


def test_a_star_tree_says_nothing_of_the_share():
    found = clustering(parse_newick("(a:1,b:1,c:1,d:1,e:1);"), pd.Series(range(5), list("abcde")))
    assert (found.lower, found.upper, found.p) == (0, 1, 1)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (pd.Series(1, list("abcde")), "same value"),
        (pd.Series([1, 2, 3], list("abc")), "not 3"),
        (pd.Series(range(5), list("abcdd")), "more than one value for 'd'"),
        (pd.Series([1, 2, 3, 4, "EN"], list("abcde")), "not a number for 'e'"),
    ],
)
def test_bad_values_are_refused(values, cause):
    with pytest.raises(InputError, match=cause):
        clustering(SMALL, values)


@pytest.mark.parametrize("share", [-0.1, 1.1, np.nan])
def test_a_bad_share_is_refused(share):
    with pytest.raises(InputError, match="from 0 to 1"):
        heritable_values(SMALL, share)
