"""What an estimate of eta responds to: unequal abundances, or their place in the tree."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from paleosurv_lib.paper.figures.bird_estimates import diagonal, scatter
from paleosurv_lib.paper.figures.curves import legend_above, style_cycle
from paleosurv_lib.plots import style

_TESTS = {"signal": "Abundance signal", "loss": "Excess loss (fraction of PD)"}


def unrelated_abundances(fits: pd.DataFrame, tests: pd.DataFrame) -> Figure:
    """Draw eta against the ``spread`` of unrelated abundances, and the tests' p values."""
    fig, (left, right) = style.figure(1, 2, height=3.3)
    left.vlines(fits["spread"], fits["lower"], fits["upper"], alpha=0.4)
    left.plot(fits["spread"], fits["estimate"], "o", markersize=4)
    left.axhline(1, color=style.GREY, linestyle=":")
    left.set(xlabel="Standard deviation of ln abundance", ylabel="Estimated η, with 95% interval")
    named = _TESTS | {"fit": "Likelihood"}
    for (name, label), look in zip(named.items(), style_cycle(), strict=False):
        right.ecdf(tests[f"{name}_p"], label=label.partition(" (")[0], **look)
    diagonal(right)
    right.set(xlabel="p value", ylabel="Share of trees with a smaller one")
    right.legend()
    return fig


def signal_under_the_model(table: pd.DataFrame) -> Figure:
    """Draw the ``signal`` and ``loss`` of simulated trees against their true ``eta``."""
    fig, axes = style.figure(1, 2, height=3.1, sharex=True)
    for ax, (column, label) in zip(axes, _TESTS.items(), strict=True):
        ax.plot(table["eta"], table[column], ".", color=style.GREY, alpha=0.35)
        ax.plot(table.groupby("eta")[column].mean(), "o-", markersize=4)
        ax.axhline(0, color=style.GREY, linestyle=":")
        ax.set(xlabel="True η", ylabel=label)
    return fig


def real_and_shuffled(groups: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw each group's eta against its shuffled eta, and against the spread of its ranges."""
    fig, (left, right) = style.figure(1, 2, height=3.7, sharey=True)
    scatter(left, groups, "eta_shuffled", "eta")
    diagonal(left)
    scatter(right, groups, "spread", "eta")
    left.set(xlabel="η with ranges shuffled", ylabel="η with real ranges")
    right.set(xlabel="Standard deviation of ln range")
    legend_above(fig)
    return fig


def clade_by_clade(table: pd.DataFrame, level: float = 0.05) -> Figure:
    """Draw each group's ``signal`` and ``loss``, filled where ``signal_q`` or ``loss_q`` is low."""
    table = table.sort_values("signal")
    fig, axes = style.figure(1, 2, height=1 + 0.17 * len(table), sharey=True)
    for ax, (column, label) in zip(axes, _TESTS.items(), strict=True):
        ax.hlines(table.index, 0, table[column], color="0.8", linewidth=1)
        clear = table[f"{column}_q"] <= level
        found, rest = table.loc[clear, column], table.loc[~clear, column]
        ax.plot(found, found.index, "o", color=style.VERMILION, label="Beyond chance")
        ax.plot(rest, rest.index, "o", color=style.BLUE, fillstyle="none", label="Within chance")
        ax.axvline(0, color=style.GREY, linewidth=0.8)
        ax.locator_params(axis="x", nbins=4)
        ax.set(xlabel=label.replace(" (", "\n("), ylim=(-1, len(table)))
    axes[0].tick_params(axis="y", labelsize=8, length=0)
    legend_above(fig)
    return fig
