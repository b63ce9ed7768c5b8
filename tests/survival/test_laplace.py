import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from paleosurv_lib.datasets.results import stored_result
from paleosurv_lib.studies import sampling_coverage
from paleosurv_lib.studies.runner import run_task
from paleosurv_lib.survival.laplace import approximate_fit
from paleosurv_lib.survival.likeliest import likeliest


def test_intervals_cover_when_sampling_varies_threefold():
    task = {"scenario": "threefold", "alpha": 1.5, "rate": 1.2, "sampling": "by_bin"}
    study = sampling_coverage.STUDY
    rows = pd.concat(run_task(study, task | {"repeat": k}) for k in range(20))
    cells = sampling_coverage.summarise(rows)
    assert (cells.failed == 0).all()
    assert (cells.coverage >= 0.8).all()
    assert (abs(cells.estimate - cells.truth) < cells.width / 4).all()  # one posterior SD
    assert cells.width.between(2.5 * cells.sd, 6 * cells.sd).all()


def test_a_complete_record_gives_the_alpha_of_the_binned_likelihood():
    """The posterior's mode, at the lowest rate that leaves no gap, is some 7% above it."""
    tables = [sampling_coverage.record("steady", 1.5, np.inf, seed) for seed in range(4)]
    ratios = [approximate_fit(t).estimate[0] / likeliest(t).alpha["binned"] for t in tables]
    assert np.mean(ratios) == pytest.approx(1, abs=0.04)


def test_the_stored_intervals_cover_wherever_the_model_holds():
    cells = stored_result("sampling_coverage").query(
        "scenario in ('steady', 'threefold') and sampling == 'by_bin'"
    )
    assert len(cells) == 24
    assert (cells.failed == 0).all()
    assert (cells.coverage * cells.records >= binom.ppf(0.001, cells.records, 0.95)).all()
    assert cells.groupby("parameter").coverage.mean().between(0.90, 0.98).all()


def test_the_samplers_stored_intervals_cover_at_their_nominal_rate():
    rows = stored_result("sampling_check")
    covered = rows.truth.between(rows.lower, rows.upper).groupby(rows.parameter)
    assert (covered.size() == 120).all()
    assert (covered.sum() >= binom.ppf(0.05, 120, 0.95)).all()


def test_the_stored_check_finds_the_approximation_close_to_the_sampler():
    rows = stored_result("sampling_check")
    for column in ("estimate", "lower", "upper"):
        assert (abs(rows[f"{column}_laplace"] - rows[column]) / rows.sd).mean() < 0.3
