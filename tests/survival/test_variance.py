import numpy as np
import pytest
from scipy import stats

from paleosurv_lib.errors import InputError
from paleosurv_lib.survival.variance import variance_shares


@pytest.mark.parametrize(("alpha", "cohort", "phylogeny"), [(1.3, 0.5, 0.3), (0.8, 0.2, 0.3)])
def test_closed_form_matches_simulation(alpha, cohort, phylogeny):
    c, h = np.random.default_rng(0).normal(size=(2, 50_000)) * [[cohort], [phylogeny]]

    def life(effect):
        return stats.weibull_min(alpha, scale=np.exp((0.8 - effect) / alpha))

    parts = np.array([life(c + h).var().mean(), life(c).mean().var(), life(h).mean().var()])
    shares = variance_shares(alpha, cohort, phylogeny).iloc[0]
    np.testing.assert_allclose(shares, parts / parts.sum(), rtol=0.04)


def test_extremes_stay_shares():
    shares = variance_shares([1, 0.01, 50], [0, 30, 1], 0)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert shares.iloc[0].tolist() == [1, 0, 0]


@pytest.mark.parametrize("values", [(0, 1, 1), (1, -1, 1), (1, 1, np.nan)])
def test_refuses_impossible_values(values):
    with pytest.raises(InputError):
        variance_shares(*values)
