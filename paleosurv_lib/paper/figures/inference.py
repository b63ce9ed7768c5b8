"""How beta, alpha and eta are estimated, and how well."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from paleosurv_lib.paper.figures.curves import legend_above, style_cycle
from paleosurv_lib.plots import style
from paleosurv_lib.plots.shape import PARAMETERS
from paleosurv_lib.shapes.posterior import Posterior

_MARKERS = "os^Dv"


def beta_likelihood(betas: np.ndarray, logs: np.ndarray, truth: float) -> Figure:
    """Draw the log likelihood of beta relative to its peak, and the cut that gives the interval."""
    fig, ax = style.figure(height=3, width=5.6)
    ax.plot(betas, logs - logs.max(), label="Likelihood")
    ax.axvline(truth, color=style.VERMILION, linestyle="--", label="True value")
    ax.axhline(-stats.chi2.ppf(0.95, 1) / 2, color=style.GREY, linestyle=":", label="95% cut")
    ax.set(xlabel=PARAMETERS["beta"][0], ylabel="Log likelihood,\nless its maximum", ylim=(-10, 1))
    legend_above(fig)
    return fig


def ranking_likelihoods(table: pd.DataFrame) -> Figure:
    """Draw the sampler's likelihoods (lines) against brute-force frequencies (points)."""
    fig, ax = style.figure(height=3.8, width=6)
    for (shape, rows), look, marker in zip(
        table.groupby("shape"), style_cycle(), _MARKERS, strict=False
    ):
        ax.plot(rows["alpha"], rows["sampled"], **look)
        points = rows["alpha"], rows["simulated"], 2 * rows["se"]
        ax.errorbar(*points, fmt=marker, color=look["color"], markersize=4, label=shape)
    ax.set(xlabel=PARAMETERS["alpha"][0], ylabel="Probability of the ranked shape", ylim=(0, None))
    fig.legend(loc="outside right center", title="Ranks of the\nnodes' parents")
    return fig


def chains(fit: Posterior, truth: dict[str, float]) -> Figure:
    """Draw each chain's path, and the joint posterior of beta and eta."""
    fig = Figure(figsize=(7.2, 4.4), layout="constrained")
    axes = fig.subplot_mosaic([[name, "joint"] for name in fit.draws], width_ratios=[3, 2])
    for name, draws in fit.draws.items():
        axes[name].plot(draws.T, linewidth=0.4, alpha=0.8)
        axes[name].axhline(truth[name], color=style.BLACK, linestyle="--", linewidth=1)
        axes[name].set(ylabel=PARAMETERS[name][0])
    axes["eta"].set(xlabel="Sweep")
    joint, peak = axes["joint"], fit.summary["mode"][["beta", "eta"]]
    joint.hexbin(
        *(fit.draws[name].ravel() for name in peak.index), gridsize=22, cmap="Blues", mincnt=1
    )
    joint.plot(truth["beta"], truth["eta"], "*", color=style.BLACK, markersize=11, label="Truth")
    joint.plot(*peak, "o", color=style.ORANGE, label="Mode")
    joint.set(xlabel=PARAMETERS["beta"][0], ylabel=PARAMETERS["eta"][0])
    fig.legend(loc="outside upper right", ncols=2)
    return fig


def calibration(table: pd.DataFrame) -> Figure:
    """Draw how far the truth's position in the posterior is from uniform, for each kind of fit."""
    fig, axes = style.figure(1, 3, height=3.4, sharey=True)
    grid = np.linspace(0, 1, 101)
    looks = dict(zip(table["fit"].unique(), style_cycle(), strict=False))
    for ax, name in zip(axes, PARAMETERS, strict=True):
        fits = table[table["parameter"] == name]
        for fit, rows in fits.groupby("fit", sort=False):
            below = stats.ecdf(rows["position"]).cdf.evaluate(grid)
            ax.plot(grid, below - grid, label=fit, **looks[fit])
        limit = stats.kstwo.ppf(0.95, fits.groupby("fit").size().min())
        ax.axhspan(-limit, limit, color="0.92", zorder=0)
        ax.set(title=PARAMETERS[name][0], xlabel="Share of the draws\nbelow the truth")
    axes[0].set(ylabel="Share of trees, less that expected", ylim=(-0.25, 0.25))
    fig.legend(*axes[1].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return fig


def recovery(table: pd.DataFrame) -> Figure:
    """Draw the median and the middle 90% of the estimates against the truth, by tree size."""
    fig, axes = style.figure(1, 3, height=3.3)
    for ax, (name, (label, _)) in zip(axes, PARAMETERS.items(), strict=True):
        truths = np.sort(table[name].unique())
        for index, (tips, rows) in enumerate(table.groupby("tips")):
            levels = rows.groupby(name)[f"{name}_estimate"].quantile([0.05, 0.5, 0.95]).unstack()
            low, middle, high = levels.to_numpy().T
            x = truths + (index - 1) * 0.045 * np.ptp(truths)
            bars = [middle - low, high - middle]
            ax.errorbar(x, middle, bars, fmt=_MARKERS[index], markersize=4, label=f"{tips} tips")
        ax.axline((0, 0), slope=1, color=style.GREY, linestyle=":", linewidth=1)
        ax.set(xlabel="True value", title=label)
    axes[0].set(ylabel="Estimate")
    legend_above(fig)
    return fig


def small_eta(panels: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw every interval for eta in some titled tables of fits that share one true eta."""
    fig, axes = style.figure(1, len(panels), height=3.4, sharey=True)
    looks = {1: ("Converged", style.BLUE, "o"), 0: ("Stopped at the cap", style.ORANGE, "x")}
    for ax, (title, rows) in zip(axes, panels.items(), strict=True):
        ordered = rows.sort_values("eta_estimate").reset_index()
        for converged, (label, colour, marker) in looks.items():
            part = ordered[ordered["converged"] == converged]
            ax.vlines(part.index, part["eta_lower"], part["eta_upper"], color=colour, linewidth=0.7)
            ax.plot(part["eta_estimate"], marker, color=colour, markersize=2.5, label=label)
        ax.axhline(
            rows["eta"].iloc[0], color=style.BLACK, linestyle="--", linewidth=1, label="Truth"
        )
        ax.set(title=title, xlabel="Trees, in order", yscale="log", ylim=(0.09, 11))
    axes[0].set_yticks([0.1, 0.2, 0.5, 1, 2, 5, 10], ["0.1", "0.2", "0.5", "1", "2", "5", "10"])
    axes[0].set(ylabel="Estimated η, with 95% interval")
    legend_above(fig)
    return fig
