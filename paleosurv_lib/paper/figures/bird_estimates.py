"""The shape parameters of groups of birds, and the PD that they would lose."""

from collections.abc import Mapping
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from paleosurv_lib.paper.figures.curves import legend_above
from paleosurv_lib.plots import style
from paleosurv_lib.plots.loss import loss_axes
from paleosurv_lib.plots.shape import PARAMETERS

#: The curves of ``analyses.birds.loss_curves``, with their looks.
CURVES: dict[str, dict[str, Any]] = {
    "rarest": {"label": "Real, rarest first", "color": style.VERMILION, "linestyle": "-"},
    "random": {"label": "Real, random order", "color": style.BLUE, "linestyle": "--"},
    "model": {"label": "Model, Yule ages", "color": style.BLACK, "linestyle": "-."},
    "dated": {"label": "Model, real ages", "color": style.GREEN, "linestyle": (0, (1, 0.6))},
}


def scatter(ax: Axes, groups: Mapping[str, pd.DataFrame], x: str, y: str) -> None:
    """Plot two columns of each of two tables, with 95% intervals where the tables have them."""
    for (label, table), colour, marker in zip(groups.items(), style.COLOURS, "o^", strict=False):
        faint: dict = {"color": colour, "alpha": 0.2, "linewidth": 0.8}
        if f"{x}_lower" in table:
            ax.hlines(table[y], table[f"{x}_lower"], table[f"{x}_upper"], **faint)
        if f"{y}_lower" in table:
            ax.vlines(table[x], table[f"{y}_lower"], table[f"{y}_upper"], **faint)
        ax.plot(table[x], table[y], marker, color=colour, markersize=3.5, label=label)


def diagonal(ax: Axes) -> None:
    """Draw the line on which two estimates agree, without changing the limits."""
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    ax.axline((0, 0), slope=1, color=style.GREY, linestyle=":", linewidth=1)


def parameter_map(groups: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw eta against alpha and against beta, with the thin ice zone as the paper states it."""
    fig, axes = style.figure(1, 2, height=3.9, sharey=True)
    for ax, name, edge, limits in zip(
        axes, ("alpha", "beta"), (0, -1), ((-1, 1.5), (-1.7, 1.5)), strict=True
    ):
        scatter(ax, groups, name, "eta")
        ax.fill_between([-4, edge], 1, 10, color="0.88", zorder=0, label="Thin ice zone")
        ax.set(xlabel=PARAMETERS[name][0], xlim=limits)
    top = max(table["eta"].max() for table in groups.values())
    axes[0].set(ylabel=PARAMETERS["eta"][0], ylim=(0.7, top + 0.4))
    legend_above(fig)
    return fig


def alone_and_joint(groups: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw alpha from the ranking alone against alpha fitted with the ranges."""
    fig, ax = style.figure(width=5.6, height=3.8)
    scatter(ax, groups, "alpha_alone", "alpha")
    diagonal(ax)
    ax.set(xlabel="α from the ranked tree alone", ylabel="α fitted jointly with η")
    legend_above(fig)
    return fig


def against_size(groups: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw each estimate against the number of species in the group."""
    fig, axes = style.figure(2, 2, height=5, sharex=True)
    labels = {name: label for name, (label, _) in PARAMETERS.items()}
    labels |= {"alpha": "α, jointly", "alpha_alone": "α, alone"}
    for ax, name in zip(axes.flat, ("beta", "eta", "alpha_alone", "alpha"), strict=True):
        scatter(ax, groups, "tips", name)
        ax.axhline(PARAMETERS[name.partition("_")[0]][1], color=style.GREY, linestyle=":")
        values = pd.concat(table[name] for table in groups.values())
        ax.set(ylabel=labels[name], xscale="log", ylim=(values.min() - 0.4, values.max() + 0.4))
        ax.set_xticks([50, 100, 200, 400], ["50", "100", "200", "400"])
        ax.minorticks_off()
    for ax in axes[1]:
        ax.set(xlabel="Species")
    legend_above(fig)
    return fig


def across_trees(summary: pd.DataFrame, posterior: list[pd.DataFrame]) -> Figure:
    """Draw each family's estimates on the posterior trees beside that on the summary tree."""
    fig, axes = style.figure(3, 1, height=5.6, sharex=True)
    place = np.arange(1, len(summary) + 1)
    for ax, (name, (label, _)) in zip(axes, PARAMETERS.items(), strict=True):
        ordered = summary.sort_values(name)
        others = np.array([table.loc[ordered.index, name] for table in posterior])
        ends = ordered[f"{name}_lower"], ordered[f"{name}_upper"]
        ax.vlines(place, *ends, color="0.85", linewidth=4, label="Its 95% interval")
        ax.plot(place, ordered[name], "_", color=style.BLACK, label="Summary tree")
        places = np.tile(place, len(others))
        ax.plot(
            places, others.ravel(), ".", color=style.BLUE, markersize=3, label="Posterior trees"
        )
        ax.set(
            ylabel=label, ylim=(others.min() - 0.2, max(others.max(), ordered[name].max()) + 0.2)
        )
    axes[-1].set(xlabel="Families, in order of each estimate")
    legend_above(fig)
    return fig


def clade_losses(curves: Mapping[str, pd.DataFrame], *, columns: int = 3) -> Figure:
    """Draw the real and the predicted loss of PD, a panel a group."""
    rows, roomy = -(-len(curves) // columns), columns <= 3
    fig, axes = style.figure(rows, columns, height=0.8 + 6.8 * rows / columns)
    for ax, (name, table) in zip(axes.flat, curves.items(), strict=False):
        loss_axes(ax)
        band = table.index, table["lower"], table["upper"]
        ax.fill_between(*band, color=style.GREEN, alpha=0.15, linewidth=0)
        for column, look in CURVES.items():
            ax.plot(table[column], linewidth=1.3 if roomy else 0.8, **look)
        title = "\n".join(fill(part, 24) for part in name.split(": "))
        ax.set_title(title, fontsize=9 if roomy else 7.5, pad=2)
        ax.set(xlabel="", ylabel="", xticklabels=["0", "", "1"], yticklabels=["0", "", "1"])
        ax.label_outer()
    for ax in axes.flat[len(curves) :]:
        ax.remove()
    fig.supxlabel("Fraction of species lost", fontsize=10)
    fig.supylabel("Fraction of PD lost", fontsize=10)
    legend_above(fig)
    return fig


def predicted_and_real(curves: Mapping[str, pd.DataFrame], at: tuple[float, ...]) -> Figure:
    """Draw every group's real loss against the model's, at some fractions of species lost."""
    fig, axes = style.figure(1, len(at), height=3.7)
    for ax, fraction in zip(axes, at, strict=True):
        table = pd.DataFrame([curve.loc[fraction] for curve in curves.values()])
        for column, marker in (("model", "x"), ("dated", "o")):
            look = CURVES[column] | {"linestyle": "none", "marker": marker}
            ax.plot(table[column], table["rarest"], markersize=4, **look)
        diagonal(ax)
        ax.set(title=f"{fraction:.0%} of species lost", xlabel="Fraction of PD lost, predicted")
    axes[0].set(ylabel="Fraction of PD lost, real")
    legend_above(fig)
    return fig
