import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from paleosurv_lib.errors import InputError
from paleosurv_lib.survival.curves import kaplan_meier


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
@given(st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=1, max_size=40))
def test_matches_scipy(rows):
    duration, censored = np.array(rows).T
    curve = kaplan_meier(duration, censored)
    peer = stats.ecdf(stats.CensoredData.right_censored(duration, censored.astype(bool))).sf
    np.testing.assert_allclose(curve["survival"], peer.evaluate(curve["duration"]), atol=1e-12)
    inside = curve[curve["survival"].between(0, 1, inclusive="neither")]
    bounds = peer.confidence_interval(method="log-log")
    np.testing.assert_allclose(inside["lower"], bounds.low.evaluate(inside["duration"]))
    np.testing.assert_allclose(inside["upper"], bounds.high.evaluate(inside["duration"]))


@pytest.mark.parametrize(
    ("duration", "censored"),
    [([], []), ([1, 2], [0]), ([0], [0]), ([1.5], [0]), ([np.nan], [0]), ([1e12], [0]), ([1], [2])],
)
def test_refuses_bad_input(duration, censored):
    with pytest.raises(InputError):
        kaplan_meier(duration, censored)
