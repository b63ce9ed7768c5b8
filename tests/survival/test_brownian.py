import jax
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from paleosurv_lib.survival.brownian import contrasts, tip_values
from paleosurv_lib.tree import Tree


@st.composite
def trees(draw):
    """Any shape: polytomies, one-child nodes, fossil tips and branches of length zero."""
    nodes = draw(st.integers(3, 12))
    parent = [-1, 0, 0] + [draw(st.integers(0, node - 1)) for node in range(3, nodes)]
    length = [0, 1.0] + [draw(st.sampled_from([0, 0.1, 1, 2.5])) for _ in range(nodes - 2)]
    return Tree.from_parents(parent, length, [f"t{node}" for node in range(nodes)])


@given(trees())
@settings(max_examples=40)
def test_covariance_is_shared_history(tree):
    basis = contrasts(tree)
    factor = np.asarray(jax.jit(jax.jacfwd(tip_values, 1))(basis, np.zeros(tree.n_tips)))
    shared = [[tree.depth[tree.mrca([a, b])] for a in tree.labels] for b in tree.labels]
    np.testing.assert_allclose(factor @ factor.T, np.array(shared) / tree.height, atol=1e-12)
    np.testing.assert_allclose(basis.leverage, factor.var(axis=0) * tree.n_tips, atol=1e-12)


def test_a_deep_ladder_has_the_right_variance():
    n = 20_000
    parent = [*range(-1, n - 2), *range(n - 1), n - 2]
    tree = Tree.from_parents(parent, np.ones(2 * n - 1), [str(k) for k in range(2 * n - 1)])
    basis = contrasts(tree)
    for tip in (0, n // 2, n - 1):
        row = jax.grad(lambda values, tip=tip: tip_values(basis, values)[tip])(np.zeros(n))
        np.testing.assert_allclose(row @ row, tree.depth[tree.tips[tip]] / tree.height, rtol=1e-7)
