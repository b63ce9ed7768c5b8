"""What a reader should be told about a fit: what it rests on, and what it cannot tell."""

from collections.abc import Iterator

import pandas as pd

from paleosurv_lib.errors import some
from paleosurv_lib.survival import base_model as model
from paleosurv_lib.survival.default import model as sampled
from paleosurv_lib.survival.default.layout import Layout
from paleosurv_lib.survival.design import Design
from paleosurv_lib.survival.likelihoods import Spans
from paleosurv_lib.survival.mcmc.convergence import MAX_R_HAT, MIN_ESS, unconverged

#: alpha counts as unidentified if its 95% interval spans more than this factor.
ALPHA_SPREAD = 3.0
_RATE_SPREAD = 10.0
_FEW_COHORTS = 5


def fit_notes(
    summary: pd.DataFrame,
    design: Design,
    record: Spans | Layout,
    likelihood: str,
    divergences: int,
    made: int,
) -> Iterator[str]:
    """Say whether the sampler can be trusted, and which estimates owe most to their priors."""
    rows = summary.set_index("parameter")
    if divergences:
        yield (
            f"The fit has not converged: {divergences:,} of the sampler's iterations diverged, so "
            "its intervals may be wrong. Try fewer covariates."
        )
    elif stragglers := unconverged(summary):
        yield (
            f"The fit has not converged after {made:,} draws a chain: R-hat is above {MAX_R_HAT}, "
            f"or there are under {MIN_ESS} effective draws, for {some(stragglers)}. Do not rely "
            "on it; try fewer covariates, or more draws."
        )
    if "alpha" in rows.index:
        lower, upper = rows.loc["alpha", ["lower", "upper"]]
        if upper > ALPHA_SPREAD * lower:
            yield (
                f"The data do not identify alpha: its 95% interval runs from {lower:.2f} to "
                f"{upper:.2f}, and depends on the prior. This record is too thin to say whether "
                "age matters. More species, or closer dates, would help."
            )
        if likelihood == "paper":
            yield (
                "The paper's likelihood takes a count of bins as an exact age and the record as "
                "complete. That biases alpha, so do not read it as evidence of age dependence."
            )
    prior = (sampled if likelihood == "sampled" else model).COEFFICIENT_SD
    if vague := [name for name in design.matrix if rows.loc[name, "sd"] > prior / 3]:
        yield (
            f"The data say little about {some(vague)}: the prior shapes the estimate. This "
            "happens when a category has few species or no extinctions, or mirrors another trait."
        )
    if len(design.trees) > 1:
        yield f"The estimates pool {len(design.trees)} trees, so they include their disagreement."
    if 0 < design.cohorts.size < _FEW_COHORTS:
        yield (
            f"With only {design.cohorts.size} cohorts, sigma_cohort depends on its prior and "
            "widens the interval of the intercept."
        )
    if isinstance(record, Layout):
        yield from _record_notes(rows, record)
    elif not design.cohorts.size:
        yield "There are fewer than two cohorts, so the model has no cohort effect."


def _record_notes(rows: pd.DataFrame, layout: Layout) -> Iterator[str]:
    histories = layout.histories
    if layout.exact:
        yield "The ranges are taken as complete lives, and are fitted in continuous time."
    elif layout.complete:
        yield "The ranges are taken as complete, each from the base of a stage to the top of one."
    elif layout.sampling_rate is not None:
        yield f"Sampling was held at {layout.sampling_rate:g} finds a species in each unit of time."
    elif rows.loc["sampling_rate", "upper"] > _RATE_SPREAD * rows.loc["sampling_rate", "lower"]:
        lower, upper = rows.loc["sampling_rate", ["lower", "upper"]]
        yield (
            f"The sampling rate is not identified ({lower:.2g} to {upper:.2g}): too few ranges "
            "could show a gap, or none does. So its prior affects alpha, and the count of species "
            "that were never found."
        )
    for name, gaps in layout.series.isna().sum().items():
        if gaps:
            yield f"{name} has no value in {gaps} of the periods, which take its mean."
    if not histories.dated:
        yield (
            "The table does not place its species in time, so risk and sampling are taken to be "
            "the same at all times. A found_in column would place them."
        )
    elif histories.ending == "unknown":
        yield (
            f"The record stops at {histories.timeline.edges[-1]:g} Ma, and does not say whether "
            "the species then alive died out or lived on. Neither is assumed, so the last period's "
            "extinction rate has a wide interval."
        )
