"""Figures of living species under fossil and modern risk."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from paleosurv_lib.paper.figures.curves import legend_above, style_cycle
from paleosurv_lib.plots import style
from paleosurv_lib.plots.loss import loss_axes
from paleosurv_lib.plots.shape import PARAMETERS


def share_recovery(estimates: pd.DataFrame) -> Figure:
    """Draw estimated against true phylogenetic shares: a panel for each ``kind`` of ranking.

    The other columns are ``truth``, ``estimate``, ``lower`` and ``upper``.
    """
    kinds = estimates.groupby("kind", sort=False)
    fig, axes = style.figure(1, len(kinds), height=3.3, sharey=True, squeeze=False)
    for ax, (kind, rows) in zip(axes.flat, kinds, strict=True):
        place = rows.groupby("truth").cumcount()
        x = rows["truth"] + 0.012 * (place - place.max() / 2)
        ax.plot([0, 1], [0, 1], ":", color=style.GREY)
        ax.vlines(x, rows["lower"], rows["upper"], color=style.SKY, linewidth=1)
        ax.plot(x, rows["estimate"], "o", color=style.BLUE, markersize=3)
        ax.set(title=kind, xlabel="True phylogenetic share", ylabel="Estimated share")
        ax.label_outer()
    return fig


def agreements(draws: Mapping[str, pd.Series], observed: float) -> Figure:
    """Draw a histogram for each named set of simulated rank correlations, and the real one."""
    fig, ax = style.figure(height=3.2)
    edges = np.histogram_bin_edges(np.concatenate(list(draws.values())), bins=45)
    for (name, values), look in zip(draws.items(), style_cycle(), strict=False):
        heights = np.histogram(values, edges)[0] / len(values)
        ax.stairs(heights, edges, fill=True, color=look["color"], alpha=0.2)
        ax.stairs(heights, edges, label=name, **look)
    ax.axvline(observed, color=style.BLACK, linewidth=2, label="The real Red List")
    ax.set(xlabel="Rank correlation of fossil score with threat", ylabel="Share of simulated lists")
    legend_above(fig)
    return fig


def order_losses(curves: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw tables from ``loss_by_order``: PD lost, and beside it the excess over random loss."""
    fig, (whole, excess) = style.figure(1, 2, height=3.7)
    loss_axes(whole)
    for (name, curve), look in zip(curves.items(), style_cycle(), strict=False):
        x = curve["extinct"]
        whole.plot(x, curve["mean"], label=name, **look)
        excess.plot(x, 100 * curve["excess"], **look)
        band = 100 * curve["lower"], 100 * curve["upper"]
        excess.fill_between(x, *band, color=look["color"], alpha=0.15, linewidth=0)
    excess.set(xlim=(0, 1), xticks=[0, 0.5, 1], xlabel=whole.get_xlabel())
    excess.set_ylabel("Loss beyond random (% of all PD)")
    legend_above(fig)
    return fig


def clade_shapes(results: pd.DataFrame) -> Figure:
    """Draw beta, alpha and eta by ``clade``, with ``eta_shuffled`` as a cross."""
    table = results.set_index(["parameter", "clade"]).sort_index()
    beta = table.loc["beta"].sort_values("estimate")
    y = np.arange(len(beta))
    fig, axes = style.figure(1, 3, height=1.3 + 0.23 * len(y), sharey=True)
    # Alpha's line marks the edge of the thin ice zone, and not the Yule tree.
    for ax, (name, (label, _)), neutral in zip(axes, PARAMETERS.items(), (0, 0, 1), strict=True):
        rows = table.loc[name].loc[beta.index]
        ax.axvline(neutral, color=style.GREY, linewidth=0.8)
        ax.hlines(y, rows["lower"], rows["upper"], color=style.BLUE)
        (dots,) = ax.plot(rows["estimate"], y, "o", color=style.BLUE, markersize=4)
        ax.set_xlabel(label)
    shuffled = table.loc["eta_shuffled"].loc[beta.index, "estimate"]
    (crosses,) = axes[2].plot(shuffled, y, "x", color=style.VERMILION)
    axes[0].set_yticks(y, [f"{name} ({tips})" for name, tips in beta["tips"].items()])
    labels = ["Estimate, with 95% interval", "With ranges shuffled"]
    fig.legend([dots, crosses], labels, loc="outside upper right", ncols=2)
    return fig


def distinctiveness_check(ours: pd.Series, published: pd.Series) -> Figure:
    """Draw our evolutionary distinctiveness against published scores, on logarithmic axes."""
    fig, ax = style.figure(width=4.8, height=4.2)
    ends = [published.min(), published.max()]
    ax.loglog(published, ours[published.index], ".", color=style.BLUE, alpha=0.15, markersize=3)
    ax.plot(ends, ends, color=style.BLACK, linewidth=0.8)
    ax.set(xlabel="Published distinctiveness (million years)", ylabel="Ours (million years)")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:g}")
    return fig
