"""What an estimate of eta responds to: unequal abundances, or their place in the tree."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from paleosurv_lib.plots import style
from paleosurv_lib.plots.birds import diagonal, scatter
from paleosurv_lib.plots.loss import legend_above, style_cycle


def unrelated_abundances(table: pd.DataFrame) -> Figure:
    """Draw eta, and the permutation p value, against the ``spread`` of unrelated abundances."""
    fig, (left, right) = style.figure(1, 2, height=3.2, sharex=True)
    left.vlines(table["spread"], table["lower"], table["upper"], alpha=0.4)
    left.plot(table["spread"], table["estimate"], "o", markersize=4)
    left.axhline(1, color=style.GREY, linestyle=":")
    right.plot(table["spread"], table["p"], "o", markersize=4)
    right.axhline(0.05, color=style.GREY, linestyle=":")
    left.set(ylabel="Estimated η, with 95% interval")
    right.set(ylabel="Permutation p value", ylim=(0, 1.03))
    fig.supxlabel("Standard deviation of the natural log of abundance", fontsize=10)
    return fig


def signal_under_the_model(table: pd.DataFrame) -> Figure:
    """Draw the mean ``signal`` and ``loss`` of simulated trees against eta, a line a beta."""
    fig, axes = style.figure(1, 2, height=3.3, sharex=True)
    labels = {"signal": "Abundance signal", "loss": "PD lost beyond random (fraction)"}
    for ax, (column, label) in zip(axes, labels.items(), strict=True):
        for (beta, rows), look in zip(table.groupby("beta"), style_cycle(), strict=False):
            means = rows.groupby("eta")[column].agg(["mean", "sem"])
            ax.errorbar(means.index, means["mean"], 2 * means["sem"], label=f"β = {beta:g}", **look)
        ax.axhline(0, color=style.GREY, linestyle=":")
        ax.set(xlabel="True η", ylabel=label)
    legend_above(fig)
    return fig


def real_and_shuffled(groups: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw each group's eta against its shuffled eta, and against the spread of its ranges."""
    fig, (left, right) = style.figure(1, 2, height=3.7, sharey=True)
    scatter(left, groups, "eta_shuffled", "eta")
    diagonal(left)
    scatter(right, groups, "spread", "eta")
    left.set(xlabel="η with ranges shuffled", ylabel="η with real ranges")
    right.set(xlabel="Standard deviation of log range")
    legend_above(fig)
    return fig


def clade_by_clade(table: pd.DataFrame, level: float = 0.05) -> Figure:
    """Draw each group's ``signal`` and ``loss``, filled where ``signal_q`` or ``loss_q`` is low."""
    table = table.sort_values("signal")
    fig, axes = style.figure(1, 2, height=1 + 0.17 * len(table), sharey=True)
    labels = {"signal": "Abundance signal", "loss": "PD lost beyond random\n(fraction)"}
    for ax, (column, label) in zip(axes, labels.items(), strict=True):
        ax.hlines(table.index, 0, table[column], color="0.8", linewidth=1)
        clear = table[f"{column}_q"] <= level
        found, rest = table.loc[clear, column], table.loc[~clear, column]
        ax.plot(found, found.index, "o", color=style.VERMILION, label="Beyond chance")
        ax.plot(rest, rest.index, "o", color=style.BLUE, fillstyle="none", label="Within chance")
        ax.axvline(0, color=style.GREY, linewidth=0.8)
        ax.set(xlabel=label, ylim=(-1, len(table)))
    axes[0].tick_params(axis="y", labelsize=8, length=0)
    legend_above(fig)
    return fig
