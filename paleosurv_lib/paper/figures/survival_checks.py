"""Figures that check a survival fit: its chains, residuals, predictions and hazard."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from paleosurv_lib.errors import InputError
from paleosurv_lib.plots.style import BLACK, BLUE, COLOURS, GREY, figure, plain
from paleosurv_lib.survival.effects import intervals
from paleosurv_lib.survival.fit import SurvivalFit
from paleosurv_lib.survival.predictive import PredictiveCheck

_FEWEST_AT_RISK = 10


def traces(fit: SurvivalFit, parameters: Sequence[str]) -> Figure:
    """Draw each chain's path through the values of some parameters."""
    fig, axes = figure(
        len(parameters), height=0.6 + 1.2 * len(parameters), sharex=True, squeeze=False
    )
    chains = fit.posterior["posterior"].sizes["chain"]
    for ax, name in zip(axes[:, 0], parameters, strict=True):
        ax.plot(fit.draws(name).reshape(chains, -1).T, linewidth=0.4, alpha=0.8)
        ax.set_ylabel(plain(name))
    ax.set_xlabel("Draw (one colour a chain)")
    return fig


def residuals(check: PredictiveCheck, fit: SurvivalFit) -> Figure:
    """Draw deviance residuals against each species' fitted rate, and against normal quantiles."""
    fig, (left, right) = figure(1, 2, height=3.4, sharey=True)
    values, log_rate = check.residuals.to_numpy(), fit.log_rates().mean(axis=0)
    died = fit.design.species["censored"].to_numpy() == 0
    left.scatter(log_rate[died], values[died], s=5, alpha=0.4, linewidths=0, label="Extinct")
    left.scatter(log_rate[~died], values[~died], s=10, marker="x", linewidths=0.7, label="Censored")
    left.axhline(0, color=GREY, linewidth=0.8)
    left.set(xlabel="Fitted log extinction rate (per bin)", ylabel="Deviance residual")
    left.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, markerscale=2)
    right.plot(*stats.probplot(values, fit=False), ".", color=BLUE, markersize=3)
    right.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    right.set_xlabel("Quantile of a standard normal")
    return fig


def predictive_statistics(checks: Mapping[str, PredictiveCheck]) -> Figure:
    """Draw the simulated mean and quartiles of named checks of one record, against the real."""
    fig, axes = figure(2, 2, height=4.8, sharey="none")
    for ax, name in zip(
        axes.flat, ("mean", "lower quartile", "median", "upper quartile"), strict=True
    ):
        real = next(iter(checks.values())).statistics.loc[name, "observed"]
        values = [check.simulated[name] for check in checks.values()]
        low, high = min(real, *map(min, values)), max(real, *map(max, values))
        if name == "mean":
            edges = np.linspace(low, high, 25)
        else:
            edges = np.arange(np.floor(low) - 1.5, high + 2)
            ax.locator_params(axis="x", integer=True)
        ax.hist(values, edges, label=[plain(label) for label in checks])
        ax.axvline(real, color=BLACK, label="Observed")
        ax.set(xlabel=f"{name.capitalize()} duration (bins)", ylabel="Simulated records")
    fig.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return fig


def hazards(fits: Mapping[str, SurvivalFit], checks: Mapping[str, PredictiveCheck]) -> Figure:
    """Draw an average species' fitted hazard, and the whole record's against its simulations."""
    fig, (left, right) = figure(1, 2, height=3.6)
    observed = next(iter(checks.values())).observed[1:].query(f"at_risk >= {_FEWEST_AT_RISK}")
    spans, ages = observed["duration"], np.linspace(0.05, max(len(observed), 1), 80)
    for (name, fit), colour, line in zip(fits.items(), cycle(COLOURS), cycle(("-", "--", ":"))):
        curve = intervals(hazard_draws(fit, ages))
        left.plot(ages, curve["median"], line, color=colour, label=plain(name))
        left.fill_between(ages, curve["lower"], curve["upper"], facecolor=colour, alpha=0.2)
        band = intervals(checks[name].hazard[spans])
        right.plot(spans, band["median"], line, color=colour)
        right.fill_between(spans, band["lower"], band["upper"], facecolor=colour, alpha=0.2)
    right.plot(spans, observed["hazard"], "o", color=BLACK, label="Observed")
    left.set(title="An average species", xlabel="Age (bins)", ylabel="Hazard (per bin)", ylim=0)
    right.set(title="All species", xlabel="Bins spanned", ylabel="Share that go no further", ylim=0)
    fig.legend(loc="outside upper center", ncols=3)
    return fig


def alpha_precision(estimates: pd.DataFrame, truth: float) -> Figure:
    """Draw the median and central 90% of each column of ``alpha_by_sample_size``."""
    fig, ax = figure()
    names = {"exact": "Exact lives", "binned": "Bins, binned likelihood"}
    names["paper"] = "Bins, paper's likelihood"
    by_size = estimates.groupby("species")
    for shift, (column, name), marker in zip((0.9, 1, 1.11), names.items(), "osD", strict=True):
        low, middle, high = (by_size[column].quantile(q) for q in (0.05, 0.5, 0.95))
        ax.errorbar(
            middle.index * shift, middle, (middle - low, high - middle), fmt=marker, label=name
        )
    ax.axhline(truth, color=GREY, linewidth=0.8, zorder=0)
    ax.set(xscale="log", xlabel="Species in the record", ylabel="Estimate of the Weibull shape α")
    ax.set_xticks(middle.index, [f"{size:,}" for size in middle.index])
    ax.minorticks_off()
    ax.legend()
    return fig


def hazard_draws(fit: SurvivalFit, ages: np.ndarray) -> pd.DataFrame:
    """Return draws of the extinctions per bin of a species of average log rate, by age in bins."""
    ages = np.asarray(ages, dtype=float)
    if not np.all((ages > 0) & np.isfinite(ages)):
        raise InputError("ages must be positive and finite")
    alpha, rate = fit.draws("alpha")[:, None], np.exp(fit.log_rates().mean(axis=1))[:, None]
    return pd.DataFrame(rate * alpha * ages ** (alpha - 1), columns=ages)
