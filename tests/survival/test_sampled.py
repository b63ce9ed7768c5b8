import jax
import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.special import gammainc
from scipy.stats import chi2

from paleosurv_lib.survival import likelihoods, sampled
from paleosurv_lib.survival.fit import fit_survival
from paleosurv_lib.survival.records import simulate_record

log_likelihood = jax.jit(sampled.log_likelihood)


def at_rate(table, psi, log_rate, alpha):
    record = sampled.prepare(table, sampling_rate=psi)
    log_rate = np.broadcast_to(np.asarray(log_rate, float), len(table))
    return np.asarray(log_likelihood(record, log_rate, float(alpha), sampled.sample_rates(record)))


def by_quadrature(duration, psi, log_rate, alpha):
    """G(1) = E S(s) and G(k) = E S(s + g + e), where s + e is a gamma variable."""

    def expected(density, start):
        def integrand(x):
            return density(x) * np.exp(-np.exp(log_rate) * (start + x) ** alpha)

        edges = [0, 0.01, 0.1, 1, 1.1, 10, np.inf]
        return sum(quad(integrand, *edges[i : i + 2], epsabs=1e-13)[0] for i in range(6))

    def reaches(k):
        if k == 1:
            return expected(lambda x: psi * np.exp(-psi * x), 0)
        return expected(lambda x: gammainc(2, psi * x) - gammainc(2, psi * max(x - 1, 0)), k - 2)

    return np.log((reaches(duration) - reaches(duration + 1)) / reaches(1))


SPANS = pd.DataFrame({"duration": np.tile([1, 2, 3, 6], 4), "censored": 0})


@pytest.mark.parametrize("alpha", [0.5, 1, 1.5, 2.2])
@pytest.mark.parametrize("psi", [0.2, 1, 5, 300])
def test_matches_quadrature(alpha, psi):
    log_rate = np.linspace(-3.5, -0.5, len(SPANS))
    exact = [by_quadrature(y, psi, r, alpha) for y, r in zip(SPANS.duration, log_rate, strict=True)]
    np.testing.assert_allclose(at_rate(SPANS, psi, log_rate, alpha), exact, atol=5e-4)


@pytest.mark.parametrize("alpha", [0.7, 1, 2])
def test_lives_far_shorter_than_a_bin(alpha):
    table = SPANS.assign(duration=np.tile([1, 2], 8))
    log_rate = np.linspace(0, 5 * alpha, len(table))
    exact = [by_quadrature(y, 1, r, alpha) for y, r in zip(table.duration, log_rate, strict=True)]
    np.testing.assert_allclose(at_rate(table, 1, log_rate, alpha), exact, rtol=0.05, atol=0.01)


@pytest.mark.parametrize("alpha", [0.7, 1.0, 1.5])
def test_tends_to_the_binned_likelihood(alpha):
    table = SPANS.assign(censored=np.repeat([0, 1], 8))
    log_rate = np.tile(np.linspace(-2, 0.5, 8), 2)
    spans = likelihoods.Spans.of(table.duration, table.censored)
    binned = likelihoods.binned(spans, log_rate, alpha)
    errors = [abs(at_rate(table, psi, log_rate, alpha) - binned).max() for psi in (10, 100, 1e5)]
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 2e-3


@pytest.mark.parametrize("alpha", [0.7, 1.6])
def test_every_pattern_of_finds_has_its_simulated_frequency(alpha):
    rates = np.array([0.6, 2.0, 1.0, 0.5, 1 / 0.6])  # Their median is their geometric mean.
    truth = simulate_record(40_000, alpha=alpha, bins=5, sampling_rate=rates, lead_in=30, seed=3)
    counts = truth.species.drop(columns="species").value_counts().reset_index()
    assert len(counts) == 2**5 - 1
    record = sampled.prepare(counts, sampling="by_bin")
    log_rate = np.full(len(counts), truth.intercept)
    chance = pd.Series(np.exp(log_likelihood(record, log_rate, alpha, rates[::-1])))
    np.testing.assert_allclose(chance.groupby(counts.cohort).sum(), 1, atol=1e-5)
    expected = chance * counts.groupby("cohort")["count"].transform("sum")
    assert chi2.sf(((counts["count"] - expected) ** 2 / expected).sum(), 31 - 5) > 0.001


def test_long_survivors_keep_their_whole_chance_when_risk_falls_with_age():
    """Having reached old age, these are likelier to be seen again than a newborn is to be seen."""
    patterns = [np.flatnonzero(code >> np.arange(5) & 1)[::-1] + 1 for code in range(32)]
    found_in = [[6, *bins] for bins in patterns]
    table = pd.DataFrame(
        {
            "found_in": [" ".join(map(str, bins)) for bins in found_in],
            "duration": [7 - bins[-1] for bins in found_in],
            "censored": [int(bins[-1] == 1) for bins in found_in],
        }
    )
    record = sampled.prepare(table, sampling="by_bin")
    chances = np.exp(log_likelihood(record, np.zeros(32), 0.5, np.array([0.5, 1, 1, 1, 1, 3])))
    assert chances.sum() == pytest.approx(1, abs=1e-4)


def test_chances_sum_to_one_when_the_search_goes_on_past_the_last_bin():
    table = pd.DataFrame(
        {
            "found_in": ["3", "3 2", "3", "3 2"],
            "duration": [1, 2, 3, 3],
            "censored": [0, 0, 1, 1],
        }
    )
    record = sampled.prepare(table, sampling="by_bin")
    chances = np.exp(log_likelihood(record, np.full(4, -1.0), 1.3, np.array([0.5, 2.0, 1.0])))
    assert chances.sum() == pytest.approx(1, abs=1e-5)


def test_gradient_matches_finite_differences_and_is_finite_at_extremes():
    table = simulate_record(60, bins=6, effects={"x": 1}, seed=1).species
    record, x = sampled.prepare(table, sampling="by_bin"), table["x"].to_numpy()

    @jax.jit
    @jax.value_and_grad
    def total(p):
        return sampled.log_likelihood(record, p[0] + p[1] * x, p[2], p[3:]).sum()

    point = np.array([-0.7, 1, 1.3, 1, 2, 0.5, 1, 3, 1])
    slopes = [(total(point + h)[0] - total(point - h)[0]) / 2e-3 for h in 1e-3 * np.eye(9)]
    np.testing.assert_allclose(total(point)[1], slopes, atol=0.01)
    rng = np.random.default_rng(0)
    for _ in range(200):
        wild = np.r_[rng.normal(0, 8, 2), rng.lognormal(0, 1), rng.lognormal(1, 3, 6)]
        value, gradient = total(wild)
        assert np.isfinite(gradient).all()
        assert -np.inf < value < 0


def test_default_fit_recovers_the_truth_when_sampling_varies():
    rates = np.tile([0.8, 2.4], 5)
    truth = simulate_record(1500, alpha=1.5, bins=10, sampling_rate=rates, effects={"x": -0.6})
    fit = fit_survival(
        truth.species, likelihood="sampled", covariates=["x"], chains=1, draws=200, max_draws=200
    )
    rows = fit.summary.set_index("parameter")
    for name, value in {"alpha": 1.5, "x": -0.6, "sampling_rate": np.sqrt(0.8 * 2.4)}.items():
        assert abs(rows.estimate[name] - value) < 3 * rows.sd[name]
    assert rows.sd["alpha"] < 0.15 and rows.sd["x"] < 0.15
    estimated = fit.draws("bin_sampling_rate").mean(axis=0)[::-1]
    assert np.corrcoef(estimated[1:-1], rates[1:-1])[0, 1] > 0.8


def reported(table, draws, **options):
    summary = pd.DataFrame(
        {"parameter": ["alpha", "sampling_rate"], "estimate": 1.0, "sd": 0.1, "lower": 0.8}
    ).assign(upper=1.2)
    record = sampled.prepare(table, **options)
    summary, notes = sampled.report(summary, {"sampling_rate": np.array(draws)}, record)
    return summary.set_index("parameter"), " ".join(notes)


def test_a_record_without_gaps_gives_only_a_lower_bound():
    rows, notes = reported(SPANS.assign(bins_found=SPANS.duration), [5, 2000])
    assert np.isnan(rows.estimate["sampling_rate"])
    assert rows.loc["sampling_rate", ["lower", "upper"]].tolist() == [0.8, np.inf]
    assert rows.estimate["alpha"] == 1
    assert "only a lower bound" in notes


def test_says_when_the_rate_is_not_identified():
    patchy = SPANS.assign(bins_found=SPANS.duration.clip(upper=2))
    assert "no species spans three bins" in reported(patchy.query("duration < 3"), [1, 900])[1]
    assert "poorly identified" in reported(patchy, [0.1, 8])[1]
    assert reported(patchy, [0.9, 1.1])[1] == ""


def test_a_fit_says_when_it_can_identify_neither_the_rate_nor_alpha():
    table = simulate_record(60, mean_life=0.3, bins=4, sampling_rate=1).species
    table = table.query("duration < 3")
    fit = fit_survival(table, likelihood="sampled", chains=1, draws=300, max_draws=300)
    notes = " ".join(fit.notes)
    assert "sampling rate is not identified" in notes
    assert "do not identify alpha" in notes


@pytest.mark.parametrize("alpha", [0.02, 0.05, 0.2])
def test_the_mixtures_error_makes_no_false_peak_where_nearly_all_die_at_birth(alpha):
    table = pd.DataFrame({"duration": np.arange(1, 9), "censored": 0})
    for log_rate in np.linspace(1, 4, 31):
        for psi in (0.2, 2, 20):
            chances = np.exp(at_rate(table, psi, np.full(8, log_rate), alpha))
            assert chances[2:].sum() <= 1.01


def test_a_patchy_record_is_far_less_likely_at_a_tiny_alpha():
    """These are the Paleogene crocodiles' durations. The mixture's error must not favour them."""
    table = pd.DataFrame({"duration": np.repeat([1, 2, 3], [62, 10, 2]), "censored": 0})

    def best(alpha):
        rates = np.linspace(-1, 3.5, 46)
        return max(at_rate(table, 1, np.full(74, each), alpha).sum() for each in rates)

    assert best(0.03) < best(1) - 5
