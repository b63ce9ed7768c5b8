"""Figures of survival curves and of a fitted survival model."""

from collections.abc import Mapping
from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

from paleosurv_lib.plots.style import COLOURS, figure, plain

_LINES = ("-", "--", "-.", ":")


def kaplan_meier_curves(
    curves: Mapping[str, pd.DataFrame], *, bin_width: float, log: bool = False
) -> Figure:
    """Draw named results of ``kaplan_meier`` with their 95% bands; ``bin_width`` is in My."""
    fig, ax = figure()
    for (name, curve), colour, line in zip(curves.items(), cycle(COLOURS), cycle(_LINES)):
        curve = curve[curve["survival"] > 0] if log else curve
        age = curve["duration"] * bin_width
        ax.step(age, curve["survival"], line, where="post", color=colour, label=plain(name))
        ax.fill_between(age, curve["lower"], curve["upper"], step="post", fc=colour, alpha=0.15)
    ax.set(
        xlabel="Duration (million years)",
        ylabel="Share of species that last longer",
        yscale="log" if log else "linear",
        xlim=(0, None),
    )
    ax.legend()
    return fig
