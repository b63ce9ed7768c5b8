import numpy as np
import pytest

from paleosurv_lib.errors import InputError
from paleosurv_lib.studies.occupancy_null import WORLDS, simulate_dig
from paleosurv_lib.survival import linked, sampled
from paleosurv_lib.survival.fit import fit_survival
from paleosurv_lib.survival.records import simulate_record
from paleosurv_lib.survival.replicates import replicate


@pytest.mark.parametrize("trait", [-1.0, 0.0, 1.0])
def test_a_species_at_a_level_has_that_levels_sampling_rate(trait):
    table = simulate_record(60, bins=6).species
    record = sampled.prepare(table)
    log_rate, rates = np.linspace(-1, 0, 60), np.full(len(record.barren), 1.5)
    mixed = linked.log_likelihood(record, log_rate, 1.2, rates, trait=np.full(60, trait), slope=0.7)
    plain = sampled.log_likelihood(record, log_rate, 1.2, rates * np.exp(0.7 * trait))
    np.testing.assert_allclose(mixed, plain, atol=1e-6)


def test_being_easy_to_find_does_not_pass_for_a_long_life():
    dig = simulate_dig(WORLDS["no effect, the same in a poor record"], n_species=1000)
    table = dig.species.assign(range=dig.species["species"].map(np.log(dig.radius_km)))
    options = {"chains": 1, "warmup": 150, "draws": 200, "max_draws": 200}
    fit = fit_survival(
        table, likelihood="sampled", covariates=["range"], sampling_trait="range", **options
    )
    rows = fit.summary.set_index("parameter")
    assert abs(rows.estimate["range"]) < 3 * rows.sd["range"] < 0.45  # one rate for all gives -0.5
    assert rows.lower["sampling_effect"] > 0.5

    wide = (table["range"] > table["range"].median()).to_numpy()
    made = replicate(fit, records=50).duration
    for half in (wide, ~wide):
        assert made[:, half].mean() == pytest.approx(table["duration"][half].mean(), rel=0.08)


@pytest.mark.parametrize(
    "options", [{"likelihood": "binned"}, {"sampling_rate": 2}, {"sampling_trait": "duration"}]
)
def test_a_sampling_trait_needs_a_covariate_and_a_rate_to_change(options):
    table = simulate_record(60, effects={"x": 0}).species
    usual = {"likelihood": "sampled", "covariates": ["x"], "sampling_trait": "x"}
    with pytest.raises(InputError, match="sampling_trait"):
        fit_survival(table, **usual | options)
