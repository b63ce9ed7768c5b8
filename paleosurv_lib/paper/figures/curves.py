"""Panels of loss curves, and the looks and legends that the book's figures share."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from paleosurv_lib.plots import style
from paleosurv_lib.plots.loss import loss_axes


@style.styled
def loss_panels(panels: Mapping[str, pd.DataFrame], *, columns: int = 2) -> Figure:
    """Draw a panel for each title, and in it each column against the fraction extinct."""
    rows = -(-len(panels) // columns)
    height = 0.8 + rows * (2.6 if columns < 3 else 2.2)
    fig, axes = style.figure(rows, columns, height=height, squeeze=False)
    for ax, (title, curves) in zip(axes.flat, panels.items(), strict=True):
        loss_axes(ax)
        for name, look in zip(curves, style_cycle(), strict=False):
            ax.plot(curves[name].dropna(), label=name, **look)
        ax.set_title(title)
        ax.label_outer()
    legend_above(fig)
    return fig


def style_cycle() -> list[dict]:
    """Looks for a family of lines, which differ in dashes as well as in colour."""
    dashes = ["-", "--", "-.", (0, (4, 1, 1, 1, 1, 1)), (0, (6, 1)), (0, (1, 1)), "-"]
    return [
        {"color": colour, "linestyle": dash, "linewidth": 1.7}
        for colour, dash in zip(style.COLOURS, dashes, strict=True)
    ]


def legend_above(fig: Figure) -> None:
    """Put the first panel's legend in a row above all the panels."""
    handles, labels = fig.axes[0].get_legend_handles_labels()
    fig.legend(handles, labels, loc="outside upper center", ncols=min(len(labels), 5))
