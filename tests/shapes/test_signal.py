import numpy as np
import pytest
from scipy import stats

from paleosurv_lib.shapes.ranking import rank_nodes
from paleosurv_lib.shapes.signal import abundance_signal
from paleosurv_lib.shapes.simulate import simulate_trees


def rankings(*, eta=1.0, tips=30, trees=1):
    rng = np.random.default_rng(0)
    drawn = simulate_trees(beta=-1, alpha=0, eta=eta, tips=tips, trees=trees)
    return [(rank_nodes(tree, rng), logs) for tree, logs in drawn]


@pytest.mark.parametrize("kind", ["heavy tails", "ties and gaps"])
def test_p_is_uniform_when_abundance_is_unrelated_to_the_tree(kind):
    rng, p = np.random.default_rng(1), []
    for seed, (ranking, _) in enumerate(rankings(trees=150)):
        logs = rng.normal(0, 3, ranking.n_tips)
        if kind == "ties and gaps":
            logs = np.where(rng.random(len(logs)) < 0.2, np.nan, np.round(logs / 3))
        p.append(abundance_signal(ranking, logs, seed=seed).p)
    assert stats.kstest(p, "uniform").pvalue > 0.01


@pytest.mark.parametrize(("eta", "sign"), [(0.5, -1), (4.0, 1)])
def test_both_directions_are_detected(eta, sign):
    ((ranking, logs),) = rankings(eta=eta, tips=200)
    signal = abundance_signal(ranking, logs)
    assert signal.p <= 0.01
    assert np.sign(signal.excess) == sign


def test_equal_abundances_show_nothing():
    ((ranking, logs),) = rankings()
    assert abundance_signal(ranking, np.ones_like(logs)) == (0, 1)
