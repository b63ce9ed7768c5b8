"""A survival model of a user's fossils, from files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from pandas.api.types import is_numeric_dtype

from paleosurv_lib.analyses.species import SpeciesData, read_species
from paleosurv_lib.errors import InputError, within
from paleosurv_lib.survival.fit import Distribution, Likelihood, SurvivalFit, fit_survival


class SurvivalAnalysis(NamedTuple):
    """A fit, and the data that it was fitted to."""

    #: The fitted model.
    fit: SurvivalFit
    #: The species table and tree, and what was left out.
    data: SpeciesData
    #: In millions of years, if known.
    bin_width: float | None

    @property
    def notes(self) -> list[str]:
        """All that a reader should know about the data and the fit."""
        return [*self.data.notes, *self.fit.notes]


def analyse_survival(
    path: str | Path,
    *,
    traits: str | Path | None = None,
    tree: str | Path | None = None,
    covariates: Sequence[str] = (),
    likelihood: Likelihood | Literal["auto"] = "auto",
    distribution: Distribution = "weibull",
    bin_width: float | None = None,
    since: float | None = None,
    until: float | None = None,
    sampling_rate: float | Literal["complete"] | None = None,
    seed: int = 0,
    progress: bool = False,
) -> SurvivalAnalysis:
    """Fit species' durations, from occurrences or from a table with one row a species.

    Parameters
    ----------
    path
        A PBDB download; any table of ``species``, ``max_ma`` and ``min_ma``; or a table of
        ``species``, ``duration``, ``censored`` and ``cohort``.
    traits, tree
        A table of traits and a tree with branch lengths, joined by species name.
    covariates
        Columns of either table, or ``occupancy``, ``occupancy_paper``, ``diet`` and
        ``locomotion``, which are derived from occurrences. ``occupancy`` may change the sampling
        rate as well as the extinction rate.
    likelihood
        ``"auto"`` is ``"sampled"``, or ``"binned"`` if the record is said to be complete.
    bin_width, since, until
        In millions of years. The width follows the resolution of the ages, and the bounds follow
        the query in a download's preamble, unless they are given.
    sampling_rate
        Finds per species per bin, or ``"complete"``. It is estimated unless given.
    """
    data = read_species(
        path,
        traits=traits,
        tree=tree,
        covariates=list(dict.fromkeys(covariates)),
        bin_width=bin_width,
        since=since,
        until=until,
        seed=seed,
    )
    if likelihood == "auto" or likelihood == "sampled":
        likelihood = "binned" if sampling_rate == "complete" else "sampled"
    with within(path):
        if likelihood == "sampled" and sampling_rate is None and "bins_found" not in data.table:
            raise InputError(
                "a species table must say how complete its record is, since missed fossils bias "
                "alpha: add a bins_found column, or give --sampling-rate (finds per species per "
                "bin, or 'complete')"
            )
        # Wide ranges leave more fossils, which must not pass for longer lives.
        ranged = "occupancy" in covariates and is_numeric_dtype(data.table["occupancy"])
        estimated = likelihood == "sampled" and sampling_rate is None
        fit = fit_survival(
            data.table,
            likelihood=likelihood,
            covariates=covariates,
            tree=data.tree,
            distribution=distribution,
            sampling_rate=None if sampling_rate == "complete" else sampling_rate,
            sampling_trait="occupancy" if ranged and estimated else None,
            seed=seed,
            progress=progress,
        )
    return SurvivalAnalysis(fit, data, data.record.bin_width if data.record else bin_width)
