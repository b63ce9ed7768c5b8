"""Run chains until they converge, and label their draws for ArviZ."""

from math import ceil

import numpy as np
import xarray as xr
from arviz_base import from_dict

from paleosurv_lib.survival.default.layout import Layout
from paleosurv_lib.survival.design import Design
from paleosurv_lib.survival.likelihoods import Spans
from paleosurv_lib.survival.mcmc.convergence import has_converged
from paleosurv_lib.survival.mcmc.density import Draws
from paleosurv_lib.survival.mcmc.sampler import Chains

_KEPT_DRAWS = 2_000  # over all chains; a run that samples on is thinned to about this
#: A fit that samples on keeps adapting until it has made this many times the draws asked for.
_ADAPTED = 4
_DIMS = {
    **{name: ["coefficient"] for name in ("b", "covariate_mean")},
    **{name: ["species"] for name in ("phylogenetic_effect", "duration", "censored")},
    **{name: ["period"] for name in ("period_risk", "period_births", "period_pulse", "birth_risk")},
    "period_shift": ["period", "changing"],
    "sigma_shift": ["changing"],
    "time_b": ["series"],
    "sampling_b": ["linked"],
    "rock_quality": ["rocks"],
    "label_rate": ["label"],
    "cohort_effect": ["cohort"],
    "sigma_varying": ["covariate"],
    "varying_effect": ["cohort", "term"],
}


def converged_draws(run: Chains, trees: int, draws: int, max_draws: int) -> tuple[Draws, int, int]:
    """Sample to convergence or the cap. Return the draws, divergences and draws a chain."""
    (sites, divergences), made, every = run.draw(draws), draws, 1
    room = max(draws, ceil(_KEPT_DRAWS / len(sites["diverging"])))
    while not divergences and made < max_draws and not has_converged(sites, trees):
        if made < _ADAPTED * draws:
            run.retune()
        count = min(50 * ceil(made / 800), max_draws - made)
        if (made + count) / every > 2 * room:
            sites, every = {name: each[:, 1::2].copy() for name, each in sites.items()}, 2 * every
        more, divergences = run.draw(count, every=every)
        sites = {name: np.concatenate([sites.pop(name), more.pop(name)], 1) for name in [*more]}
        made += count
    return sites, divergences, made


def labelled(sites: Draws, design: Design, record: Spans | Layout) -> xr.DataTree:
    """Label the draws. Users' names are only ever labels, as netCDF restricts variables' names."""
    species = design.species
    labels = {"species": species["species"], "coefficient": design.matrix.columns}
    if design.varying:
        labels["covariate"] = [each.name for each in design.varying]
        labels["term"] = design.varying_terms.columns
    if isinstance(record, Layout):
        line = record.histories.timeline.table[["max_ma", "min_ma"]].to_numpy()
        labels["linked"] = design.matrix.columns[record.linked]
        labels["label"] = [f"{a:.10g} to {b:.10g}" for a, b in record.histories.labels]
        periods = ["before", *(f"{a:.10g} to {b:.10g}" for a, b in line), "after"]
        labels["changing"] = [*record.changing.names, "newcomers"][: record.changing.terms]
        labels["series"] = record.series.columns
        labels["period"] = periods[: len(record.events)]
    coords = {dim: [_storable(name) for name in names] for dim, names in labels.items()}
    found = {name: values for name, values in sites.items() if values.size}
    return from_dict(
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
