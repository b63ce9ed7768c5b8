"""The hierarchical survival model, in NumPyro.

Sites whose names start with an underscore are the coordinates that the sampler moves in. They are
exact changes of variable, chosen to be nearly independent, and the posterior is that of the plain
model: ``log rate = intercept + X b + c[cohort] + h``.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pandas as pd
from jax import Array
from numpyro.distributions import HalfCauchy, Normal

from paleosurv_lib import runtime
from paleosurv_lib.survival import brownian, likelihoods, linked, sampled
from paleosurv_lib.survival.design import Design

runtime.configure_jax()

INTERCEPT_SD = 10.0
COEFFICIENT_SD = 5.0
CAUCHY_SCALE = 2.5


class Cohorts(NamedTuple):
    """Cohort effects, as combinations that the data inform independently."""

    of_species: np.ndarray
    rotation: np.ndarray
    information: np.ndarray


class Phylogeny(NamedTuple):
    """The tree's contrasts, and each species' tip."""

    tip: np.ndarray
    basis: brownian.Contrasts
    information: np.ndarray


class Varying(NamedTuple):
    """Terms whose effect varies by cohort."""

    terms: np.ndarray
    owner: np.ndarray
    """(covariate, term): 1 where the term belongs to the covariate."""
    information: np.ndarray


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ModelData:
    """All that the model reads. Arrays are arguments, so one compilation serves any values."""

    record: Any
    """The spans, in the form that the likelihood takes."""
    x: np.ndarray
    """A column of ones, then the coded covariates."""
    regression: np.ndarray
    """The pseudo-inverse of ``x``."""
    log_typical_age: float
    cohorts: Cohorts | None
    phylogeny: Phylogeny | None
    varying: Varying | None
    sampling_trait: np.ndarray | None
    """The coded covariate that also changes the sampling rate."""
    likelihood: str = field(metadata={"static": True})
    weibull: bool = field(metadata={"static": True})


def model(data: ModelData) -> None:
    """State the priors, each species' extinction rate, and the likelihood of the record."""
    alpha = numpyro.sample("alpha", HalfCauchy(CAUCHY_SCALE)) if data.weibull else 1.0

    effects = jnp.zeros(len(data.x))
    if cohorts := data.cohorts:
        c = cohorts.rotation @ _normal_effects("cohort", cohorts.information, alpha)
        effects += numpyro.deterministic("cohort_effect", c)[cohorts.of_species]
        if varying := data.varying:
            shifts = _normal_effects("varying", varying.information, alpha, varying.owner)
            numpyro.deterministic("varying_effect", shifts)
            effects += (shifts[cohorts.of_species] * varying.terms).sum(axis=1)
    if tree := data.phylogeny:
        h = brownian.tip_values(tree.basis, _normal_effects("phylogeny", tree.information, alpha))
        effects += numpyro.deterministic("phylogenetic_effect", h[tree.tip])

    log_rate = data.x @ _coefficients(data, effects, alpha) + effects
    pointwise = numpyro.deterministic("log_likelihood", _log_likelihood(data, log_rate, alpha))
    numpyro.factor("_record", pointwise.sum())


def _unit(alpha: Array | float) -> Array | float:
    """Return the unit in which the sampler measures every effect on the log rate.

    A small clade may allow a large alpha with all effects enlarged to match, as that leaves the
    typical lives unchanged. A unit that grows with alpha straightens this ridge.
    """
    return (1 + alpha) / 2


def _normal_effects(
    name: str, information: np.ndarray, alpha: Array | float, owner: np.ndarray | None = None
) -> Array:
    """Draw a half-Cauchy ``sigma_<name>``, and independent N(0, sigma) effects.

    Each effect is measured in its own posterior SDs. That is the centred form for an effect with
    much information and the non-centred form for one with little, so that neither large nor small
    clades meet a funnel. With ``owner``, the last axis of the effects is shared among sigmas.
    """
    shape = () if owner is None else (len(owner),)
    scale = numpyro.sample(f"_sigma_{name}", HalfCauchy(CAUCHY_SCALE / _unit(alpha)).expand(shape))
    numpyro.deterministic(f"sigma_{name}", _unit(alpha) * scale)
    scale = scale if owner is None else scale @ owner
    stretch = jnp.sqrt(1 + scale**2 * information)
    return _unit(alpha) * scale * numpyro.sample(f"_{name}", Normal(0, stretch)) / stretch


def _coefficients(data: ModelData, effects: Array, alpha: Array | float) -> Array:
    """Draw the intercept and b together with whatever else would mimic them.

    The data fix that sum far more tightly than its parts: a rise in the intercept is undone by a
    fall in all the cohort effects, in a deep branch, or in alpha.
    """
    is_intercept = np.arange(data.x.shape[1]) == 0
    mimic = data.regression @ effects + is_intercept * alpha * data.log_typical_age
    prior_sd = np.where(is_intercept, INTERCEPT_SD, COEFFICIENT_SD)
    unit = _unit(alpha)
    coefficients = unit * numpyro.sample("_totals", Normal(mimic / unit, prior_sd / unit)) - mimic
    numpyro.deterministic("intercept", coefficients[0])
    numpyro.deterministic("b", coefficients[1:])
    return coefficients


def _log_likelihood(data: ModelData, log_rate: Array, alpha: Array | float) -> Array:
    if data.likelihood == "sampled":
        rates = sampled.sample_rates(data.record)
        numpyro.factor("_alpha_ceiling", -((alpha / sampled.ALPHA_CEILING) ** 4))
        if (trait := data.sampling_trait) is None:
            return sampled.log_likelihood(data.record, log_rate, alpha, rates)
        slope = numpyro.sample("sampling_effect", Normal(0, linked.SLOPE_SD))
        return linked.log_likelihood(data.record, log_rate, alpha, rates, trait=trait, slope=slope)
    complete = likelihoods.paper if data.likelihood == "paper" else likelihoods.binned
    return complete(data.record, log_rate, alpha)


def varying_terms(design: Design) -> pd.DataFrame:
    """Return the columns that vary by cohort. Every level has one, so none is privileged."""
    return pd.concat(
        [each.encode(design.species, reference=True) for each in design.varying], axis=1
    )


def model_data(
    design: Design,
    record: Any,
    *,
    likelihood: str,
    weibull: bool,
    sampling_trait: str | None = None,
) -> ModelData:
    """Lay a design out for :func:`model`."""
    species = design.species
    x = np.column_stack([np.ones(len(species)), design.matrix.to_numpy(dtype=float)])
    # Roughly what one species tells of its log rate. It affects the sampler's speed alone.
    weight = 0.7 * (1 - species["censored"].mean())
    cohorts = phylogeny = varying = None
    if design.cohorts.size:
        index = np.searchsorted(design.cohorts, species["cohort"]).astype(np.int32)
        cohorts = Cohorts(index, *_cohort_axes(index, x, weight))
        if design.varying:
            terms = varying_terms(design).reset_index(drop=True)
            within = (terms - terms.groupby(index).transform("mean")) ** 2
            widths = [len(each.levels) or 1 for each in design.varying]
            owner = np.repeat(np.eye(len(widths)), widths, axis=1)
            varying = Varying(terms.to_numpy(), owner, weight * within.groupby(index).sum().values)
    if design.tree is not None:
        basis = brownian.contrasts(design.tree)
        tip = design.tree.tip_positions(species["species"]).astype(np.int32)
        phylogeny = Phylogeny(tip, basis, weight * basis.leverage)
    return ModelData(
        record=record,
        x=x,
        regression=np.linalg.pinv(x),
        log_typical_age=float(np.log(species["duration"].mean() - 0.5)),
        cohorts=cohorts,
        phylogeny=phylogeny,
        varying=varying,
        sampling_trait=design.matrix[sampling_trait].to_numpy() if sampling_trait else None,
        likelihood=likelihood,
        weibull=weibull,
    )


def _cohort_axes(index: np.ndarray, x: np.ndarray, weight: float) -> tuple[np.ndarray, np.ndarray]:
    """Diagonalise what the data say of the cohort effects, once the covariates have had theirs."""
    overlap = pd.DataFrame(np.linalg.qr(x).Q).groupby(index).sum().to_numpy()
    values, vectors = np.linalg.eigh(np.diag(np.bincount(index)) - overlap @ overlap.T)
    return vectors, weight * np.maximum(values, 0)
