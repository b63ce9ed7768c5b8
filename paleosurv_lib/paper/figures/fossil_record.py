"""Finds and diversity in equal bins."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from paleosurv_lib.fossils.binning import bin_age
from paleosurv_lib.plots.style import (
    BLACK,
    BLUE,
    GREY,
    SKY,
    figure,
    plain,
    styled,
    time_axis,
)


@styled
def finds_in_bins(binned: pd.DataFrame, *, bin_width: float) -> Figure:
    """Draw the distinct ages of a few species' finds, over the bins that their midpoints span."""
    finds = binned.drop_duplicates(["species", "max_ma", "min_ma"])
    finds = finds.assign(midpoint=(finds["max_ma"] + finds["min_ma"]) / 2)
    groups = finds.sort_values("midpoint", ascending=False).groupby("species", sort=False)
    fig, ax = figure(height=1.2 + 0.8 * groups.ngroups)
    for row, (_, own) in enumerate(groups):
        first, last = own["bin"].max(), own["bin"].min()
        span = [first * bin_width, (last - 1) * bin_width]
        ax.fill_between(span, row - 0.42, row + 0.42, color=SKY, alpha=0.35, linewidth=0)
        height = row + np.linspace(-0.4, 0.4, len(own) + 2)[1:-1]
        ax.hlines(height, own["max_ma"], own["min_ma"], GREY, linewidth=1)
        ax.plot(own["midpoint"], height, "o", color=BLACK, markersize=3)
    edges = bin_width * np.arange(
        finds["min_ma"].min() // bin_width, finds["max_ma"].max() // bin_width + 2
    )
    ax.vlines(edges, -0.5, groups.ngroups - 0.5, "0.75", linewidth=0.6, zorder=0)
    names = [plain(name).replace(" ", "\n") for name, _ in groups]
    ax.set_yticks(range(groups.ngroups), names, fontstyle="italic")
    ax.set(ylim=(groups.ngroups - 0.5, -0.5), xticks=edges)
    time_axis(ax, edges[-1], edges[0])
    return fig


@styled
def diversity_through_time(counts: pd.DataFrame, *, bin_width: float) -> Figure:
    """Draw the result of :func:`~paleosurv_lib.paper.chapters.binned_record.diversity`."""
    fig, ax = figure(height=3.4)
    age = bin_age(counts.index, width=bin_width)
    ax.plot(age, counts["range_through"], "o-", color=BLUE, markersize=4, label="known to be alive")
    if "found" in counts:
        ax.bar(age, counts["found"], 0.85 * bin_width, color=SKY, alpha=0.6, label="found")
    ax.set(ylabel="Species in the bin", ylim=(0, None))
    ax.legend(loc="upper left")
    time_axis(ax, counts.index.max() * bin_width)
    return fig
