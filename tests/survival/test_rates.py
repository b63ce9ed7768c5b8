import numpy as np
import pandas as pd
import pytest

from paleosurv_lib.errors import InputError
from paleosurv_lib.survival.rates import classic_rates
from paleosurv_lib.survival.records import simulate_record


def test_a_worked_example():
    finds = ["4 3 2 1", "4 3 2", "4 3", "4 3", "4 2", "3 1", "3"]
    row = classic_rates(pd.DataFrame({"found_in": finds})).loc[3]
    assert row.entering == 5
    assert row.boundary_crosser == pytest.approx(np.log(5 / 3))
    assert row.completeness == pytest.approx(2 / 3)
    assert row.three_timer == pytest.approx(np.log(4 / 2) + np.log(1 / 2))


def test_both_recover_a_constant_rate_but_only_three_timers_do_near_the_end():
    table = simulate_record(40_000, mean_life=2, bins=14, sampling_rate=0.8).species
    rates = classic_rates(table)
    assert rates.boundary_crosser.loc[6:11].mean() == pytest.approx(0.5, abs=0.03)
    assert rates.three_timer.mean() == pytest.approx(0.5, abs=0.04)
    assert rates.completeness.mean() == pytest.approx(1 - np.exp(-0.8), abs=0.02)
    assert rates.boundary_crosser[2] > 0.65
    assert rates.loc[1, ["boundary_crosser", "three_timer"]].isna().all()


@pytest.mark.parametrize("table", [{"duration": [1]}, {"found_in": ["3 x"]}, {"found_in": [""]}])
def test_refuses(table):
    with pytest.raises(InputError, match="found_in"):
        classic_rates(pd.DataFrame(table))
