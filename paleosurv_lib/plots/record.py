"""Pictures of a fossil record: finds in their bins, the ranges of species, and diversity."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from paleosurv_lib.fossils.binning import bin_age
from paleosurv_lib.plots.style import (
    BLACK,
    SKY,
    VERMILION,
    figure,
    plain,
    styled,
    time_axis,
)

_MOST_NAMED = 50
_MOST_DRAWN = 2_500


@styled
def range_chart(
    species: pd.DataFrame, *, bin_width: float | None = None, youngest: float = 0.0
) -> Figure:
    """Draw each species as a bar from its first bin to its last.

    Parameters
    ----------
    species
        Any species table. Up to 50 species are named, and their bins with a find are marked if
        it has ``found_in``. Of a very long table, evenly spaced rows are drawn.
    bin_width, youngest
        The length of a bin, and the age of the young edge of bin 1, in millions of years. Without
        a width, or without cohorts that count bins back in time, the bars all start at zero.
    """
    first = pd.to_numeric(species.reindex(columns=["cohort"])["cohort"], errors="coerce")
    width = bin_width if bin_width and (first >= species["duration"]).all() else None
    table = species.assign(first=first if width else 0)
    table = table.sort_values(["first", "duration", "species"], ascending=[False, True, True])
    step = -(-len(table) // _MOST_DRAWN)
    table, named = table.iloc[::step], len(table) <= _MOST_NAMED
    start, stop = table["first"].to_numpy(), (table["first"] - table["duration"]).to_numpy()
    start, stop = (youngest + width * start, youngest + width * stop) if width else (start, -stop)

    fig, ax = figure(height=max(1.3 + 0.14 * len(table), 2.5) if named else 4.5)
    row, censored = np.arange(len(table)), table["censored"].to_numpy(bool)
    thickness = float(np.clip(250 / len(table), 0.3, 6))
    for chosen, colour, label in ((~censored, SKY, "extinct"), (censored, VERMILION, "censored")):
        if chosen.any():
            ax.hlines(row[chosen], start[chosen], stop[chosen], colour, linewidth=thickness)
            ax.plot([], [], color=colour, linewidth=5, label=label)
    if named:
        ax.set_yticks(row, map(plain, table["species"]), fontsize=8, fontstyle="italic")
        if width and "found_in" in table:
            finds = table["found_in"].astype(str).str.split().set_axis(row).explode()
            ages = bin_age(finds.astype(int), width=width, youngest=youngest)
            ax.plot(ages, finds.index, "o", color=BLACK, markersize=2.5, label="bin with a find")
    else:
        ax.set_ylabel("Species" + (f" (one in {step})" if step > 1 else ""))
    ax.set_ylim(len(table), -1)
    if width:
        time_axis(ax, start.max(), stop.min())
    else:
        ax.set(xlim=(0, None), xlabel="Bins since the first find")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    fig.legend(loc="outside lower right", ncols=3)
    return fig
