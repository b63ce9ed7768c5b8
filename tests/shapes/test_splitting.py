import numpy as np
import pytest
from scipy import integrate, special

from paleosurv_lib.shapes import splitting
from paleosurv_lib.shapes.simulator.envelopes import build_tables

BETAS = [-1.999, -1.5, -1, -0.6, -0.4, 0, 3, 1000]


@pytest.mark.parametrize("beta", BETAS)
def test_the_running_sum_is_the_total_weight(beta):
    table = splitting.log_sampled_rate(beta, 300)
    for n in (2, 3, 17, 300):
        total = special.logsumexp(splitting.log_split_weight(beta, n, np.arange(1, n)))
        assert table[n] == pytest.approx(total, abs=1e-9)


@pytest.mark.parametrize("beta", BETAS[:-1])
def test_the_unsampled_rate_is_the_integral_of_its_density(beta):
    table = splitting.log_unsampled_rate(beta, 3000)
    y = np.geomspace(splitting.EPSILON, 60, 20_001)
    for n in (2, 50, 3000):
        density = 2 * np.exp(-(n + beta + 1) * y) * (1 - np.exp(-y)) ** beta
        assert np.exp(table[n]) == pytest.approx(integrate.simpson(density, x=y), rel=1e-7)


def test_yule_splits_are_uniform():
    np.testing.assert_allclose(splitting.split_probabilities(0, 11), 0.1)


@pytest.mark.parametrize("beta", BETAS)
@pytest.mark.parametrize("tips", [200, 1600])
def test_envelopes_cover_their_densities(beta, tips):
    tables = build_tables(beta, tips)
    rate = splitting.log_unsampled_rate(beta, tips)
    for n in (2, 7, 130, tips - 1, tips):
        start, width, log_bound, _ = (table[n] for table in tables.split)
        k = np.arange(1, n // 2 + 1)
        log_weight = tables.log_factor[k] + tables.log_factor[n - k] - np.log(2) * (2 * k == n)
        assert start[0] == 1 and (log_weight <= np.repeat(log_bound, width) + 1e-9).all()

        start, width, log_bound, _ = (table[n] for table in tables.shrinkage)
        y = start[:, None] + width[:, None] * np.linspace(0, 1, 101)
        log_density = splitting.log_unsampled_density(beta, n, y)
        assert (log_density <= log_bound[:, None] + 1e-9).all()
        covered = integrate.simpson(np.exp(log_density - rate[n]), x=y).sum()
        assert covered == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("beta", BETAS)
def test_alias_tables_pick_cells_by_area(beta):
    tables = build_tables(beta, 200)
    for envelope in (tables.split, tables.shrinkage):
        for n in (2, 31, 200):
            area = envelope.width[n] * special.softmax(envelope.log_bound[n])
            own, other = np.modf(envelope.alias[n])
            chance = own + np.bincount(other.astype(int), 1 - own, minlength=len(own))
            np.testing.assert_allclose(chance / len(own), area / area.sum(), atol=1e-11)
