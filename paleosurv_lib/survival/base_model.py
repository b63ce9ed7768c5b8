"""The survival model of a complete record, in NumPyro, and the effects that all models share.

Sites whose names start with an underscore are the coordinates that the sampler moves in. They are
exact changes of variable, chosen to be nearly independent, and the posterior is that of the plain
model: ``log rate = intercept + X b + c[cohort] + h``.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pandas as pd
from jax import Array
from numpyro.distributions import Distribution, HalfCauchy, Normal

from paleosurv_lib.survival import brownian, likelihoods
from paleosurv_lib.survival.design import Design
from paleosurv_lib.tree import Tree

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
    centred: np.ndarray | None
    """The species on the tree, if some are not."""


class Varying(NamedTuple):
    """Terms whose effect varies by cohort."""

    cohort: np.ndarray
    terms: np.ndarray
    owner: np.ndarray
    """(covariate, term): 1 where the term belongs to the covariate."""
    information: np.ndarray


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ModelData:
    """All that the model reads. Arrays are arguments, so one compilation serves any values."""

    record: Any
    """The spans, if the record is complete."""
    x: np.ndarray
    """A column of ones, then the coded covariates."""
    regression: np.ndarray
    """The pseudo-inverse of ``x``."""
    log_typical_age: float
    cohorts: Cohorts | None
    phylogeny: Phylogeny | None
    varying: Varying | None
    likelihood: str = field(metadata={"static": True})
    weibull: bool = field(metadata={"static": True})


def model(data: ModelData) -> None:
    """State the priors, each species' extinction rate, and the likelihood of a complete record."""
    alpha = numpyro.sample("alpha", HalfCauchy(CAUCHY_SCALE)) if data.weibull else 1.0
    unit = effect_unit(alpha)
    effects = random_effects(data, unit, HalfCauchy(CAUCHY_SCALE / unit))
    log_rate = data.x @ _coefficients(data, effects, alpha) + effects
    likelihood = likelihoods.paper if data.likelihood == "paper" else likelihoods.binned
    pointwise = numpyro.deterministic("log_likelihood", likelihood(data.record, log_rate, alpha))
    numpyro.factor("_record", pointwise.sum())


def guesses(species: pd.DataFrame) -> dict[str, tuple[float, float]]:
    """Guess the correlated sites' means and SDs, to spare the warm-up a search for their scale."""
    sd = float(min(2 / np.sqrt((1 - species["censored"]).sum()), 0.5))
    sigmas = {"_sigma_cohort": (-1.0, 0.2), "_sigma_phylogeny": (-1.0, 0.2)}
    return {"alpha": (0.0, sd / 2), "_totals": (0.0, sd), "_sigma_varying": (-1.5, 0.5), **sigmas}


def effect_unit(alpha: Array | float) -> Array | float:
    """Return the unit in which the sampler measures every effect on the log rate.

    A small clade may allow a large alpha with all effects enlarged to match, as that leaves the
    typical lives unchanged. A unit that grows with alpha straightens this ridge.
    """
    return (1 + alpha) / 2


def random_effects(data: ModelData, unit: Array | float, prior: Distribution) -> Array:
    """Draw what cohort and ancestry add to each log rate. Each sigma has ``prior``, in units."""

    def draw(name: str, information: np.ndarray, owner: np.ndarray | None = None) -> Array:
        scale = numpyro.sample(
            f"_sigma_{name}", prior.expand(() if owner is None else (len(owner),))
        )
        numpyro.deterministic(f"sigma_{name}", unit * scale)
        return unit * normal_effects(name, scale if owner is None else scale @ owner, information)

    effects = jnp.zeros(len(data.x))
    if cohorts := data.cohorts:
        c = cohorts.rotation @ draw("cohort", cohorts.information)
        effects += numpyro.deterministic("cohort_effect", c)[cohorts.of_species]
    if varying := data.varying:
        shifts = draw("varying", varying.information, varying.owner)
        numpyro.deterministic("varying_effect", shifts)
        effects += (shifts[varying.cohort] * varying.terms).sum(axis=1)
    if tree := data.phylogeny:
        h = brownian.tip_values(tree.basis, draw("phylogeny", tree.information))
        h = h[tree.tip]
        if tree.centred is not None:
            # Those on the tree are the well-found, so they get no effect as a group.
            h -= tree.centred * (h @ tree.centred) / tree.centred.sum()
        effects += numpyro.deterministic("phylogenetic_effect", h)
    return effects


def normal_effects(
    name: str, scale: Array, information: np.ndarray, mean: Array | float = 0.0
) -> Array:
    """Draw independent N(mean, scale) effects, each of which the data inform about this much.

    Each effect is measured in its own posterior SDs. That is the centred form for an effect with
    much information and the non-centred form for one with little, so that neither large nor small
    clades meet a funnel.
    """
    stretch = jnp.sqrt(1 + scale**2 * information)
    moved = numpyro.sample(f"_{name}", Normal(mean * scale * information / stretch, stretch))
    return (scale * moved + mean / stretch) / stretch


def _coefficients(data: ModelData, effects: Array, alpha: Array | float) -> Array:
    """Draw the intercept and b together with whatever else would mimic them.

    The data fix that sum far more tightly than its parts: a rise in the intercept is undone by a
    fall in all the cohort effects, in a deep branch, or in alpha.
    """
    is_intercept = np.arange(data.x.shape[1]) == 0
    mimic = data.regression @ effects + is_intercept * alpha * data.log_typical_age
    prior_sd = np.where(is_intercept, INTERCEPT_SD, COEFFICIENT_SD)
    unit = effect_unit(alpha)
    coefficients = unit * numpyro.sample("_totals", Normal(mimic / unit, prior_sd / unit)) - mimic
    numpyro.deterministic("intercept", coefficients[0])
    numpyro.deterministic("b", coefficients[1:])
    return coefficients


def model_data(
    design: Design, record: Any, *, likelihood: str, weibull: bool, by_birth: bool = False
) -> list[ModelData]:
    """Lay a design out for a model, once for each of its trees.

    ``by_birth`` leaves the cohort effect to a likelihood that sums over the time of birth.
    """
    species = design.species
    x = np.column_stack([np.ones(len(species)), design.matrix.fillna(0).to_numpy(dtype=float)])
    # Roughly what one species tells of its log rate. It affects the sampler's speed alone.
    weight = (0.4 if likelihood == "sampled" else 0.7) * (1 - species["censored"].mean())
    cohorts = varying = None
    if design.cohorts.size:
        index = np.searchsorted(design.cohorts, species["cohort"]).astype(np.int32)
        cohorts = None if by_birth else Cohorts(index, *_cohort_axes(index, x, weight))
        if design.varying:
            terms = design.varying_terms
            within = (terms - terms.groupby(index).transform("mean")) ** 2
            widths = [len(each.levels) or 1 for each in design.varying]
            owner = np.repeat(np.eye(len(widths)), widths, axis=1)
            information = weight * within.groupby(index).sum().to_numpy()
            varying = Varying(index, terms.to_numpy(), owner, information)
    data = ModelData(
        record=record,
        x=x,
        regression=np.linalg.pinv(x),
        log_typical_age=float(np.log(species["duration"].mean() - 0.5)),
        cohorts=cohorts,
        phylogeny=None,
        varying=varying,
        likelihood=likelihood,
        weibull=weibull,
    )

    whole = all(placed.all() for placed in design.placed)

    def with_tree(tree: Tree, placed: np.ndarray) -> ModelData:
        basis, tip = brownian.contrasts(tree), tree.tip_positions(species["species"])
        centred = None if whole else placed.astype(float)
        return replace(
            data, phylogeny=Phylogeny(tip.astype(np.int32), basis, weight * basis.leverage, centred)
        )

    return list(map(with_tree, design.trees, design.placed)) or [data]


def _cohort_axes(index: np.ndarray, x: np.ndarray, weight: float) -> tuple[np.ndarray, np.ndarray]:
    """Diagonalise what the data say of the cohort effects, once the covariates have had theirs."""
    overlap = pd.DataFrame(np.linalg.qr(x).Q).groupby(index).sum().to_numpy()
    values, vectors = np.linalg.eigh(np.diag(np.bincount(index)) - overlap @ overlap.T)
    return vectors, weight * np.maximum(values, 0)
