"""How the tree model's results change with its parameters."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import AbstractPathEffect, withStroke

from paleosurv_lib.paper.book.sliders import Frame, Line, SliderFigure, slider_figure
from paleosurv_lib.paper.chapters.thin_ice_zone import EARLY_LOSS, stated_zone
from paleosurv_lib.paper.figures.curves import legend_above, style_cycle
from paleosurv_lib.plots import style
from paleosurv_lib.plots.loss import loss_axes
from paleosurv_lib.plots.shape import PARAMETERS

_LABELS = {name: label for name, (label, _) in PARAMETERS.items()}
#: No hue stands out from a blue and yellow map for every reader, but white in black does.
_OUTLINED: list[AbstractPathEffect] = [withStroke(linewidth=3.2, foreground="black")]


def line_panels(
    panels: Mapping[str, pd.DataFrame],
    *,
    xlabel: str,
    ylabel: str,
    columns: int = 3,
    log: bool = False,
) -> Figure:
    """Draw each table's columns against its index. An axis named after beta is stretched."""
    rows = -(-len(panels) // columns)
    fig, axes = style.figure(
        rows, columns, height=0.9 + 2.3 * rows, sharex=True, sharey=True, squeeze=False
    )
    for ax, (title, table) in zip(axes.flat, panels.items(), strict=True):
        for name, look in zip(table, style_cycle(), strict=False):
            ax.plot(table.index, table[name], label=name, **look)
        ax.set(title=title, xlabel=xlabel, ylabel=ylabel, yscale="log" if log else "linear")
        ax.locator_params(axis="x", nbins=3 if columns > 2 else 6, steps=[1, 2, 5, 10])
    for ax in axes.flat:
        for axis, label in (("x", xlabel), ("y", ylabel)):
            if label.endswith("β"):
                beta_axis(ax, axis)
        ax.label_outer()
    legend_above(fig)
    return fig


def beta_axis(ax: Axes, axis: str) -> None:
    """Stretch an axis of beta between -2 and 0, where most happens."""
    scale = (lambda beta: np.log(np.maximum(beta + 2.6, 1e-9)), lambda x: np.exp(x) - 2.6)
    getattr(ax, f"set_{axis}scale")("function", functions=scale)
    ax.set(**{f"{axis}ticks": [-2, -1, 0, 2, 10], f"{axis}lim": (-2, 10.5)})


def shape_frequencies(shares: pd.DataFrame) -> Figure:
    """Draw the first column as bars and the others as points, for each ranked shape."""
    fig, ax = style.figure(height=3.3)
    number = np.arange(1, len(shares) + 1)
    ax.bar(number, shares.iloc[:, 0], color="0.82", label=shares.columns[0])
    for name, marker in zip(shares.columns[1:], "ox+", strict=False):
        ax.plot(number, shares[name], marker, label=name)
    ax.set(xlabel="Ranked shape (numbered)", ylabel="Share of trees", xticks=number)
    legend_above(fig)
    return fig


def thin_ice_map(
    table: pd.DataFrame, *, x: str, y: str, panel: str, values: Sequence[float]
) -> Figure:
    """Map the PD lost with the first tenth of the species, in slices of the three parameters.

    The solid contour is the computed boundary. The dashed line is the paper's.
    """
    fig, axes = style.figure(
        len(values) // 3, 3, height=1.5 + 0.7 * len(values), sharex=True, sharey=True
    )
    for ax, value in zip(axes.flat, values, strict=True):
        rows = table[table[panel] == value]
        loss = 100 * rows.pivot(index=y, columns=x, values="tenth")
        grid = loss.columns, loss.index, loss
        fill = ax.contourf(*grid, levels=np.arange(0, 15), cmap="cividis", extend="max")
        ax.contour(*grid, levels=[100 * EARLY_LOSS], colors="black", linewidths=2)
        fine = np.meshgrid(*(np.linspace(axis.min(), axis.max(), 600) for axis in grid[:2]))
        zone = stated_zone(**{x: fine[0], y: fine[1], panel: value}).astype(float)
        edge = ax.contour(*fine, zone, levels=[0.5], colors="white", linestyles="--", linewidths=2)
        edge.set_path_effects(_OUTLINED)
        ax.set(xlabel=_LABELS[x], ylabel=_LABELS[y])
        ax.set_title(f"{_LABELS[panel][-1]} = {value:g}".replace("-", "−"))
        if x == "beta":
            beta_axis(ax, "x")
        ax.label_outer()
    bar = fig.colorbar(fill, ax=axes, location="top", shrink=0.7, aspect=35)
    bar.set_label("PD lost with the rarest 10% of species (%)")
    bar.ax.axvline(100 * EARLY_LOSS, color="black", linewidth=2)
    edges = [
        Line2D([], [], color="black", linewidth=2, label=f"Computed edge: {EARLY_LOSS:.0%}"),
        Line2D(
            [], [], color="white", lw=2, ls="--", path_effects=_OUTLINED, label="The paper's edge"
        ),
    ]
    fig.legend(handles=edges, loc="outside lower center", ncols=2)
    return fig


def loss_sliders(rarest: pd.DataFrame, random: pd.DataFrame) -> SliderFigure:
    """Show loss curves with sliders: `rarest` by beta, alpha and eta; `random` by the first two."""
    fig, ax = style.figure(width=5.4, height=4.4)
    loss_axes(ax)
    ax.plot([], [], color=style.VERMILION, linewidth=2.5, label="Rarest first")
    ax.plot([], [], color=style.BLUE, linewidth=1.2, label="Random order")
    ax.legend(loc="upper left")

    def frame(beta: float, alpha: float, eta: float) -> Frame:
        curve, chance = rarest.loc[beta, alpha, eta], random.loc[beta, alpha]
        ice = "thin ice" if curve[0.1] >= EARLY_LOSS else "not thin ice"
        return Frame(
            [
                Line(ax, chance.index[::2], chance[::2], style.BLUE, 1.2),
                Line(ax, curve.index[::2], curve[::2], style.VERMILION, 2.5),
            ],
            f"The rarest 10% of species take {curve[0.1]:.1%} of the PD ({ice}), "
            f"and the rarest half take {curve[0.5]:.0%}.",
        )

    return slider_figure(
        fig,
        {label: list(rarest.index.unique(name)) for name, label in _LABELS.items()},
        frame,
        start=(0, 1, 1),
        alt="PD lost against species lost, rarest first and in random order.",
    )
