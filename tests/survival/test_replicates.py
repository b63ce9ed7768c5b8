import numpy as np
import pytest

from paleosurv_lib.survival import sampled
from paleosurv_lib.survival.predictive import deviance_residuals
from paleosurv_lib.survival.records import simulate_record
from paleosurv_lib.survival.replicates import found_spans


@pytest.mark.parametrize("alpha", [0.7, 1.6])
def test_two_waits_give_the_spans_of_a_record_simulated_find_by_find(alpha):
    rates = np.tile([0.5, 1.2, 3.0], 4)
    truth = simulate_record(30_000, alpha=alpha, bins=12, sampling_rate=rates, seed=2)
    record = sampled.prepare(truth.species, sampling="by_bin")
    rate = np.full(30_000, np.exp(truth.intercept))
    spans = found_spans(record, rate, alpha, rates[record.number - 1], np.random.default_rng(0))
    real = truth.species["duration"]
    for span in range(1, 8):
        assert (spans == span).mean() == pytest.approx((real == span).mean(), abs=0.012)
    gap = (real - spans).groupby(truth.species["cohort"]).agg(["mean", "sem"])
    assert (gap["mean"].abs() <= 4 * gap["sem"]).all()


def test_deviance_residuals_by_hand():
    found = deviance_residuals(np.array([1.0, 2.0, np.e, 0.0]), np.array([0, 1, 0, 1]))
    np.testing.assert_allclose(found, [0, -2, -np.sqrt(2 * (np.e - 2)), 0])
