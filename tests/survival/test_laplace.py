import pandas as pd

from paleosurv_lib.datasets.results import stored_result
from paleosurv_lib.studies import sampling_coverage
from paleosurv_lib.studies.runner import run_task


def test_intervals_cover_when_sampling_varies_threefold():
    task = {"scenario": "threefold", "alpha": 1.5, "rate": 1.2, "sampling": "by_bin"}
    study = sampling_coverage.STUDY
    rows = pd.concat(run_task(study, task | {"repeat": k}) for k in range(20))
    cells = sampling_coverage.summarise(rows)
    assert (cells.failed == 0).all()
    assert (cells.coverage >= 0.8).all()
    assert (abs(cells.estimate - cells.truth) < 0.08).all()
    assert cells.width.between(2.5 * cells.sd, 6 * cells.sd).all()


def test_the_stored_check_finds_the_approximation_close_to_the_sampler():
    rows = stored_result("sampling_check")
    for column in ("estimate", "lower", "upper"):
        assert (abs(rows[f"{column}_laplace"] - rows[column]) / rows.sd).mean() < 0.3
