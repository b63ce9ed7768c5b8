"""Survival curves, and the spread of posterior draws."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import special, stats

from paleosurv_lib.plots.style import BLACK, COLOURS, GREY, figure, plain, styled
from paleosurv_lib.plots.survival import LINES, literal_label, survival_axes
from paleosurv_lib.survival.effects import intervals


@styled
def kaplan_meier_curves(
    curves: Mapping[str, pd.DataFrame], *, bin_width: float, log: bool = False
) -> Figure:
    """Draw named results of ``kaplan_meier`` with their 95% bands; ``bin_width`` is in My."""
    fig, ax = figure()
    for (name, curve), colour, line in zip(curves.items(), cycle(COLOURS), cycle(LINES)):
        curve = curve[curve["survival"] > 0] if log else curve
        age = curve["duration"] * bin_width
        ax.step(age, curve["survival"], line, where="post", color=colour, label=plain(name))
        ax.fill_between(age, curve["lower"], curve["upper"], step="post", fc=colour, alpha=0.15)
    survival_axes(ax, bin_width, log)
    ax.legend()
    return fig


@styled
def weibull_curves(shapes: Sequence[float], *, mean_life: float = 2.0) -> Figure:
    """Draw the survival and hazard of Weibull lives with one mean, in bins, and several shapes."""
    fig, (left, right) = figure(1, 2, height=3.2)
    age = np.linspace(0.02, 3, 150) * mean_life
    for shape, line in zip(shapes, cycle(LINES)):
        life = stats.weibull_min(shape, scale=mean_life / special.gamma(1 + 1 / shape))
        left.plot(age, life.sf(age), line, label=f"α = {shape:g}")
        right.plot(age, life.pdf(age) / life.sf(age), line)
    left.set(xlabel="Age (bins)", ylabel="Share surviving", ylim=(0, 1))
    right.set(xlabel="Age (bins)", ylabel="Hazard (per bin)", ylim=0)
    left.legend()
    return fig


@styled
def violins(groups: Mapping[str, pd.DataFrame], *, label: str) -> Figure:
    """Draw each column's draws with their median and 80% interval, one panel a named table."""
    rows = [table.shape[1] for table in groups.values()]
    fig, axes = figure(
        len(rows), height=1.2 + 0.45 * sum(rows), height_ratios=rows, sharex=True, squeeze=False
    )
    for ax, (title, draws), colour in zip(axes[:, 0], groups.items(), cycle(COLOURS)):
        y, bounds = np.arange(draws.shape[1]), intervals(draws, probability=0.8)
        shapes = ax.violinplot(draws, y, orientation="horizontal", widths=0.85, showextrema=False)
        for body in shapes["bodies"]:
            body.set(facecolor=colour, alpha=0.4)
        ax.hlines(y, bounds["lower"], bounds["upper"], color=BLACK)
        ax.plot(bounds["median"], y, "o", color=BLACK, markersize=4)
        ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
        ax.set_yticks(y, [literal_label(name) for name in draws])
        ax.set(title=plain(title), ylim=(len(y) - 0.5, -0.5))
    ax.set_xlabel(label)
    return fig
