"""The estimates of beta, alpha and eta for a user's trees."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from paleosurv_lib.plots import style

#: Each parameter's axis label, and its value in a Yule tree with neutral abundances.
PARAMETERS = {
    "beta": ("Balance β", 0.0),
    "alpha": ("Ranking α", 1.0),
    "eta": ("Abundance η", 1.0),
}


@style.styled
def shape_summary(summary: pd.DataFrame) -> Figure:
    """Draw the ``summary`` of ``estimate_shape``: a panel a parameter, and a point a tree."""
    groups = dict(list(summary.groupby("parameter")))
    names = [name for name in PARAMETERS if name in groups]
    trees = int(summary["tree"].max())
    fig, axes = style.figure(1, len(names), height=3.4, width=2 + 1.75 * len(names), squeeze=False)
    looks = [("", "Estimate, 95% interval", style.BLUE, "o", 0.0)]
    looks += [("_joint", "Fitted with α and η", style.GREEN, "D", 0.25)]
    looks += [("_shuffled", "Abundances shuffled", style.VERMILION, "s", 0.25)]
    for ax, name in zip(axes.flat, names, strict=True):
        label, neutral = PARAMETERS[name]
        ax.axhline(neutral, color=style.GREY, linestyle=":", label="Yule tree; η = 1")
        for suffix, legend, colour, marker, offset in looks:
            if (rows := groups.get(name + suffix)) is not None:
                x = rows["tree"] + offset
                ax.vlines(x, rows["lower"], rows["upper"], color=colour, alpha=0.6)
                size = 6 if trees <= 10 else 2
                ax.plot(x, rows["estimate"], marker, color=colour, markersize=size, label=legend)
        ax.set(xlabel="Tree", ylabel=label, xlim=(0.3, trees + 0.9))
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    if (p := groups.get("abundance_signal_p")) is not None:
        title = f"Signal: p = {p['estimate'].median():.2g}"
        if (power := groups.get("abundance_signal_power")) is not None:
            title += f"\nPower: {power['estimate'].median():.0%}"
        axes[0, -1].set_title(title, fontsize=9)
    entries = {line.get_label(): line for ax in axes.flat for line in ax.lines}
    fig.legend(entries.values(), entries, loc="outside upper center", ncols=2, fontsize=8)
    return fig
