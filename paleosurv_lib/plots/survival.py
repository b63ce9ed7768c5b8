"""Figures of survival curves, and of what a fitted model says of traits and cohorts."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from paleosurv_lib.plots.style import BLACK, BLUE, COLOURS, GREY, figure, plain, styled, time_axis
from paleosurv_lib.survival.design import PARAMETERS
from paleosurv_lib.survival.effects import cohort_draws, intervals
from paleosurv_lib.survival.fit import SurvivalFit
from paleosurv_lib.survival.predictive import PredictiveCheck

LINES = ("-", "--", "-.", ":")
_MARKERS = "osD^v<>"


@styled
def predictive_survival(
    check: PredictiveCheck, bin_width: float | None = None, *, unit: str = "bins"
) -> Figure:
    """Draw the real survival curve over the simulated ones, on a plain and a logarithmic axis.

    Durations are in ``unit``, or in million years if ``bin_width`` is given.
    """
    fig, axes = figure(1, 2, height=3.4)
    age = check.observed["duration"] * (bin_width or 1)
    lower, upper = check.survival.quantile([0.025, 0.975]).to_numpy()
    for ax, log in zip(axes, (False, True), strict=True):
        ax.step(age, check.survival[:100].T, where="post", color=BLUE, alpha=0.05, linewidth=1)
        band = "Simulated from the fit (95%)"
        ax.fill_between(age, lower, upper, step="post", facecolor=BLUE, alpha=0.3, label=band)
        ax.step(age, check.observed["survival"], where="post", color=BLACK, label="Observed")
        survival_axes(ax, bin_width, log, unit)
    axes[1].set(ylabel="The same, on a log scale", ylim=(0.5 / len(check.residuals), 1.2))
    fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return fig


@styled
def effects(summary: pd.DataFrame) -> Figure:
    """Draw a summary's trait effects with their 95% intervals; without any, draw the other rows."""
    traits = summary[~summary["parameter"].str.fullmatch(PARAMETERS.pattern)]
    if traits.empty:
        rest = summary[~summary["parameter"].isin(["sampling_rate", "intercept"])]
        rest = summary if rest.empty else rest
        return forest({"": rest.set_index("parameter")}, label="Estimate, with 95% interval")
    found = summary.assign(parameter=summary["parameter"].str.extract(r"(?s)^sampling\[(.*)\]$")[0])
    dying, finding = (
        each.dropna(subset="parameter").set_index("parameter") for each in (traits, found)
    )
    if finding.empty:
        return forest({"": traits.set_index("parameter")})
    label = "Effect on the log rate (above 0: dies sooner, or is found more often)"
    return forest({"on extinction": dying, "on being found": finding}, label=label)


@styled
def forest(
    tables: Mapping[str, pd.DataFrame],
    *,
    label: str = "Effect on log extinction rate (above 0: dies sooner)",
) -> Figure:
    """Draw named tables side by side. Each has ``estimate``, ``lower`` and ``upper`` by row."""
    names = list(dict.fromkeys(name for table in tables.values() for name in table.index))
    fig, ax = figure(height=1.3 + len(names) * (0.22 + 0.06 * len(tables)))
    for offset, (name, table), colour, marker in zip(
        _offsets(len(tables), 0.2), tables.items(), cycle(COLOURS), cycle(_MARKERS)
    ):
        y = np.array([names.index(row) for row in table.index]) + offset
        ax.hlines(y, table["lower"], table["upper"], color=colour)
        ax.plot(table["estimate"], y, marker, color=colour, markersize=5, label=plain(name))
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(names)), [literal_label(name) for name in names])
    ax.set(xlabel=label, ylim=(len(names) - 0.5, -0.5))
    if len(tables) > 1:
        fig.legend(loc="outside upper center", ncols=min(len(tables), 4))
    return fig


@styled
def cohort_effects(fit: SurvivalFit, bin_width: float | None, youngest: float = 0.0) -> Figure:
    """Draw the cohort effects through time; see :func:`through_time` for the arguments."""
    label = "Cohort effect on log extinction rate"
    return through_time({label: cohort_draws(fit)}, bin_width, youngest)


@styled
def through_time(
    panels: Mapping[str, pd.DataFrame], bin_width: float | None, youngest: float = 0.0
) -> Figure:
    """Draw medians and 80% intervals from tables of draws with one column a cohort.

    Each table gets a panel, labelled with its name. Bin 1 ends at ``youngest`` million years ago.
    If ``bin_width`` is None, the axis shows the cohorts' numbers.
    """
    fig, axes = figure(len(panels), height=1.6 + 2 * len(panels), squeeze=False)
    for ax, (label, draws) in zip(axes[:, 0], panels.items(), strict=True):
        bounds, x = intervals(draws, probability=0.8), draws.columns.to_numpy(dtype=float)
        if bin_width is None:
            ax.set(xlabel="Cohort", xlim=(x.max() + 1, x.min() - 1))
            ax.locator_params(axis="x", integer=True)
        else:
            x = youngest + (x - 0.5) * bin_width
            time_axis(ax, x.max() + bin_width, max(youngest, x.min() - 1.5 * bin_width))
        ax.axhline(0, color=GREY, linewidth=0.8)
        ax.vlines(x, bounds["lower"], bounds["upper"], color=BLUE)
        ax.plot(x, bounds["median"], "o", color=BLUE, markersize=4)
        ax.set_ylabel(plain(label))
    return fig


def survival_axes(ax: Axes, bin_width: float | None, log: bool, unit: str = "bins") -> None:
    ax.set(
        xlabel=f"Duration ({'million years' if bin_width else unit})",
        ylabel="Share of species that last longer",
        yscale="log" if log else "linear",
        xlim=(0, None),
    )


def _offsets(count: int, gap: float) -> np.ndarray:
    return (np.arange(count) - (count - 1) / 2) * gap


def literal_label(name: object) -> str:
    text = str(name)
    return plain(text if len(text) <= 40 else f"{text[:19]}…{text[-20:]}")
