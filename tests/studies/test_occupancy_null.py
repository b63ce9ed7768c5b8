import numpy as np
import pytest

from paleosurv_lib.analyses.single_effect import single_effect
from paleosurv_lib.datasets.results import stored_result
from paleosurv_lib.studies import occupancy_sampling
from paleosurv_lib.studies.occupancy_null import STUDY, WORLDS, dig_effects, simulate_dig


def z_scores(world):
    effects = dig_effects(simulate_dig(WORLDS[world], seed=1)).query("likelihood == 'sampled'")
    effects = effects.set_index("measure")
    return effects["estimate"] / effects["sd"], effects


def test_the_papers_measure_fails_the_null_and_the_default_passes():
    z, _ = z_scores("no effect, common and rare species")
    assert z["paper"] < -5
    assert abs(z["spread"]) < 3


def test_the_default_finds_a_true_effect_and_the_true_radius_recovers_it():
    z, effects = z_scores("range protects")
    estimate, sd = effects.loc["true radius", ["estimate", "sd"]]
    assert z["spread"] < -3
    assert estimate == pytest.approx(WORLDS["range protects"].effect, abs=3 * sd)


def test_letting_range_change_sampling_removes_its_false_effect():
    dig = simulate_dig(WORLDS["no effect, the same in a poor record"], seed=1)
    radius = np.log(dig.radius_km)
    plain = single_effect(dig.species, radius, likelihood="sampled")
    allowing = single_effect(dig.species, radius, likelihood="sampled", affects_sampling=True)
    assert plain.estimate < -4 * plain.sd
    assert abs(allowing.estimate) < 3 * allowing.sd


@pytest.mark.parametrize("study", [STUDY, occupancy_sampling.STUDY], ids=lambda study: study.name)
def test_the_stored_table_holds_every_task(study):
    stored = stored_result(study.name)[["world", "replicate"]].drop_duplicates()
    assert stored.to_dict("records") == study.tasks()
