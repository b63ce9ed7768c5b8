"""Fit the survival model to a table of species."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from numbers import Integral
from typing import Literal, get_args

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr
from tqdm import tqdm

from paleosurv_lib.errors import InputError, some
from paleosurv_lib.survival import sampled
from paleosurv_lib.survival.design import Design, build_design
from paleosurv_lib.survival.likelihoods import Spans
from paleosurv_lib.survival.model import model, model_data, varying_terms
from paleosurv_lib.survival.sampler import Chains, Draws
from paleosurv_lib.survival.summary import (
    MAX_R_HAT,
    MIN_ESS,
    identification_notes,
    named_draws,
    summarise,
    unconverged,
)
from paleosurv_lib.tree import Tree

Likelihood = Literal["paper", "binned", "sampled"]
Distribution = Literal["weibull", "exponential"]

_KEPT_DRAWS = 2_000  # over all chains; a run that samples on is thinned to about this
_DIVERGENCE_RATE = 0.002  # above this, the draws are discarded and made again with shorter steps
_RETRIES = 2
_DIMS = {
    "b": ["coefficient"],
    "cohort_effect": ["cohort"],
    "phylogenetic_effect": ["species"],
    "sigma_varying": ["covariate"],
    "varying_effect": ["cohort", "term"],
    "duration": ["species"],
    "censored": ["species"],
}


@dataclass(frozen=True)
class SurvivalFit:
    """A fitted survival model."""

    summary: pd.DataFrame
    """``parameter``, ``estimate`` (the mean), ``sd``, ``lower``, ``upper``, ``r_hat``, ``ess``."""
    posterior: xr.DataTree
    """ArviZ groups ``posterior``, ``log_likelihood``, ``sample_stats`` and ``observed_data``."""
    converged: bool
    """Whether every R-hat is at most 1.01, and every effective sample size at least 400."""
    divergences: int
    notes: tuple[str, ...]
    """Sentences that a reader of the estimates should see."""
    design: Design
    likelihood: Likelihood
    distribution: Distribution
    record: Spans | sampled.Record
    """The spans, as the likelihood read them."""
    sampling_trait: str | None = None
    """The covariate whose effect on the log sampling rate is ``sampling_effect``."""

    def draws(self, name: str) -> np.ndarray:
        """Return all chains' draws of a parameter of ``summary`` or a variable of ``posterior``.

        The first axis is the draw. ``alpha`` is 1 in an exponential model.
        """
        found = self.posterior["posterior"].to_dataset()
        known = {name: each.to_numpy() for name, each in found.items()} | named_draws(found)
        known.setdefault("alpha", np.ones_like(known["intercept"]))
        if name not in known:
            raise InputError(f"the fit has no {name!r}; it has {some(known, 30)}")
        return np.concatenate(known[name])

    def coefficients(self) -> pd.DataFrame:
        """Return the draws of b: one row a draw, one column a coefficient."""
        return pd.DataFrame(
            {name: self.draws(name) for name in self.design.matrix},
            index=range(len(self.draws("intercept"))),
        )

    def log_rates(self, draws: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return each species' log extinction rate in the chosen draws, as (draw, species)."""
        design = self.design
        total = self.coefficients().to_numpy()[draws] @ design.matrix.to_numpy(dtype=float).T
        total += self.draws("intercept")[draws, None]
        if design.cohorts.size:
            cohort = np.searchsorted(design.cohorts, design.species["cohort"])
            total += self.draws("cohort_effect")[draws][:, cohort]
        if design.varying:
            shifts = self.draws("varying_effect")[draws]
            for column, term in enumerate(varying_terms(design).to_numpy().T):
                total += shifts[:, cohort, column] * term
        if design.tree is not None:
            total += self.draws("phylogenetic_effect")[draws]
        return total


def fit_survival(
    species: pd.DataFrame,
    *,
    likelihood: Likelihood,
    covariates: Sequence[str] = (),
    tree: Tree | None = None,
    distribution: Distribution = "weibull",
    sampling_rate: float | None = None,
    sampling: sampled.Sampling = sampled.DEFAULT_SAMPLING,
    sampling_trait: str | None = None,
    varying: Sequence[str] = (),
    seed: int = 0,
    chains: int = 4,
    warmup: int = 300,
    draws: int = 500,
    max_draws: int = 8_000,
    progress: bool = False,
) -> SurvivalFit:
    """Estimate how age, traits, cohort and ancestry bear on the extinction of species.

    A species survives to age ``t``, in bins, with probability ``exp(-rate * t**alpha)``, where
    ``log rate = intercept + X b + c[cohort] + h``, and ``h`` is Brownian motion on the tree.

    Parameters
    ----------
    species
        One row a species: ``species``, ``duration`` (bins, inclusive), ``censored`` (0 or 1),
        ``cohort`` (its first bin; without it there is no cohort effect), and the covariates.
    likelihood
        ``"sampled"`` allows for bins and for missed fossils, and ``"binned"`` for bins alone.
        ``"paper"`` is that of Smits (2015): it allows for neither, and biases alpha.
    covariates
        Columns to fit. Numeric ones are centred and divided by two standard deviations. A
        categorical one is compared with its alphabetically first level.
    tree
        A tree with branch lengths and a tip for every species. Other tips are pruned.
    distribution
        ``"exponential"`` holds alpha at 1, so that risk does not depend on age.
    sampling_rate, sampling
        For the ``sampled`` likelihood: finds per species per bin if known, and otherwise whether
        to estimate one rate (``"constant"``) or one for each bin (``"by_bin"``).
    sampling_trait
        A numeric covariate that may also change the estimated sampling rate, as range does. It
        adds ``sampling_effect``, the change in the log of that rate.
    varying
        Covariates whose effect may differ among cohorts. Each adds ``sigma_cohort[name]``.
    seed, chains, warmup, draws, max_draws
        Each chain adapts for ``warmup`` iterations and then makes ``draws``. Until the fit
        converges that number is doubled, up to ``max_draws``. The added run is thinned, so that
        memory stays that of about 2,000 draws in all. If more than 1 iteration in 500 diverges,
        the draws are made afresh with steps of half the length, at most twice.
    progress
        Show a progress bar, if there is a terminal.

    Raises
    ------
    InputError
        If the table, the tree or an option cannot be used.
    """
    _check_choice("likelihood", likelihood, get_args(Likelihood))
    _check_choice("distribution", distribution, get_args(Distribution))
    _check_counts(seed=(seed, 0), chains=(chains, 1), warmup=(warmup, 20), draws=(draws, 10))
    _check_counts(max_draws=(max_draws, 10))
    if sampling_rate is not None and likelihood != "sampled":
        raise InputError(f"the {likelihood} likelihood takes no sampling rate: use sampled")
    design = build_design(species, covariates=covariates, tree=tree, varying=varying)
    if sampling_trait is not None:
        if likelihood != "sampled" or sampling_rate is not None:
            raise InputError("sampling_trait needs the sampled likelihood, with no fixed rate")
        if sampling_trait not in design.matrix:
            raise InputError(f"sampling_trait must be a numeric covariate, not {sampling_trait!r}")
    table = design.species
    record = (
        sampled.prepare(table, sampling_rate=sampling_rate, sampling=sampling)
        if likelihood == "sampled"
        else Spans.of(table["duration"].to_numpy(), table["censored"].to_numpy())
    )
    weibull = distribution == "weibull"
    data = model_data(
        design, record, likelihood=likelihood, weibull=weibull, sampling_trait=sampling_trait
    )

    hidden = None if progress else True
    with tqdm(
        total=warmup, desc="Sampling", unit=" iterations", leave=False, disable=hidden
    ) as bar:
        run = Chains(
            model, data, guesses=_guesses(table), chains=chains, warmup=warmup, seed=seed, bar=bar
        )
        sites, divergences, made = _sample(run, design, chains, draws, max_draws)

    posterior = _posterior(sites, design)
    found = posterior["posterior"].to_dataset()
    summary = summarise(named_draws(found))
    stragglers = unconverged(summary)
    notes = _sampler_notes(stragglers, divergences, made) + identification_notes(summary, design)
    if isinstance(record, sampled.Record):
        summary, sampling_notes = sampled.report(summary, found, record)
        notes += sampling_notes
    if likelihood == "paper" and weibull:
        notes.append(
            "The paper's likelihood takes a count of bins as an exact age and the record as "
            "complete. That biases alpha, so do not read it as evidence of age dependence."
        )
    return SurvivalFit(
        summary=summary,
        posterior=posterior,
        converged=not stragglers,
        divergences=divergences,
        notes=tuple(notes),
        design=design,
        likelihood=likelihood,
        distribution=distribution,
        record=record,
        sampling_trait=sampling_trait,
    )


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _check_counts(**counts: tuple[int, int]) -> None:
    for name, (value, least) in counts.items():
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")


def _guesses(species: pd.DataFrame) -> dict[str, tuple[float, float]]:
    """Guess the correlated sites' means and SDs, to spare the warm-up a search for their scale."""
    sd = float(min(2 / np.sqrt((1 - species["censored"]).sum()), 0.5))
    return {
        "alpha": (0.0, sd / 2),
        "_totals": (0.0, sd),
        "_sigma_cohort": (-1.0, 0.2),
        "_sigma_phylogeny": (-1.0, 0.2),
        "_sigma_varying": (-1.5, 0.5),
        "log_sampling_rate": (-0.7, 0.2),
        "sampling_effect": (0.0, min(2 * sd, 0.7)),
    }


def _sample(
    run: Chains, design: Design, chains: int, draws: int, max_draws: int
) -> tuple[Draws, int, int]:
    """Sample to convergence or the cap. Return the sites, divergences and iterations a chain."""
    room = max(draws, ceil(_KEPT_DRAWS / chains))
    for retries_left in range(_RETRIES, -1, -1):
        (sites, divergences), made, every = run.draw(draws), draws, 1
        while not (diverged := retries_left and divergences > _DIVERGENCE_RATE * chains * made):
            found = _posterior(sites, design)["posterior"].to_dataset()
            if made >= max_draws or not unconverged(summarise(named_draws(found))):
                break
            count = min(made, max_draws - made)
            if (made + count) / every > 1.5 * room:
                sites, every = (
                    {name: each[:, ::2].copy() for name, each in sites.items()},
                    2 * every,
                )
            more, diverging = run.draw(count, every=every)
            sites = {name: np.concatenate([sites.pop(name), more.pop(name)], 1) for name in [*more]}
            made, divergences = made + count, divergences + diverging
        if not diverged:
            break
        run.shorten_steps()
    return sites, divergences, made


def _posterior(sites: Draws, design: Design) -> xr.DataTree:
    """Label the draws. Users' names are only ever labels, as netCDF restricts variables' names."""
    species = design.species
    labels = {"species": species["species"], "coefficient": design.matrix.columns}
    if design.varying:
        labels["covariate"] = [each.name for each in design.varying]
        labels["term"] = varying_terms(design).columns
    coords = {dim: [_storable(name) for name in names] for dim, names in labels.items()}
    found = {name: values for name, values in sites.items() if values.size}
    return az.from_dict(
        {
            "log_likelihood": {"duration": found.pop("log_likelihood")},
            "sample_stats": {name: found.pop(name) for name in ("diverging", "n_steps")},
            "posterior": found,
            "observed_data": {name: species[name].to_numpy() for name in ("duration", "censored")},
        },
        coords=coords | {"cohort": design.cohorts},
        dims=_DIMS,
        check_conventions=False,
    )


def _storable(name: str) -> str:
    return name.encode(errors="replace").decode().replace("\0", "?")


def _sampler_notes(stragglers: list[str], divergences: int, made: int) -> list[str]:
    notes = []
    if stragglers:
        notes.append(
            f"The fit has not converged after {made:,} draws a chain: R-hat is above {MAX_R_HAT}, "
            f"or there are under {MIN_ESS} effective draws, for {some(stragglers)}. Do not rely "
            "on it; try fewer covariates, or more draws."
        )
    if divergences:
        notes.append(
            f"{divergences:,} of the sampler's iterations diverged, in {made:,} a chain. A few do "
            "little harm; many mean that the tails of the intervals may be wrong."
        )
    return notes
