"""The stored estimates for groups of birds, and the PD that each group would lose."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from paleosurv_lib.datasets import birds
from paleosurv_lib.datasets.results import stored_result
from paleosurv_lib.diversity.loss import branch_lengths, loss_curve, random_loss
from paleosurv_lib.shapes.simulate import simulate_trees
from paleosurv_lib.tree import Tree

#: The fractions of species lost at which curves are reported.
EXTINCT = np.linspace(0, 1, 51)


class ExcessLoss(NamedTuple):
    """How much more PD a clade loses rarest first than at random."""

    excess: float
    """The gap between the two curves, averaged over the whole extinction, as a fraction of PD."""
    p: float
    """Its two-sided p value among random orders."""


def estimates(kind: str, *, tree: int = 0) -> pd.DataFrame:
    """Tabulate the stored study, one row a group.

    Parameters
    ----------
    kind
        ``"family"`` for the families of the full tree, or ``"clade"`` for the DNA-only clades.
    tree
        0 for the summary tree, or for families 1 to 5 for a posterior tree.

    Returns
    -------
    pandas.DataFrame
        ``tips``, ``converged``, and for each parameter its estimate, ``_lower`` and ``_upper``.
    """
    rows = stored_result("birds")
    rows = rows[(rows["kind"] == kind) & (rows["tree"] == tree)]
    parts = [
        rows.pivot(index="group", columns="parameter", values=column).add_suffix(suffix)
        for column, suffix in (("estimate", ""), ("lower", "_lower"), ("upper", "_upper"))
    ]
    counts = rows.groupby("group").agg({"tips": "first", "converged": "all"})
    return pd.concat([counts, *parts], axis=1).dropna(axis=1, how="all")


def clade_names() -> pd.Series:
    """Describe each DNA-only clade by its largest family, since most have only a code."""
    english = birds.taxonomy()["english"]
    return pd.Series(
        {
            code: f"{code}: {english[list(tree.labels)].mode()[0].lower()}"
            for code, tree in birds.dna_clades().items()
        }
    )


def with_ranges(tree: Tree) -> tuple[Tree, pd.Series]:
    """Prune a group to its species of known range, and give their ranges in the tips' order."""
    ranges = birds.range_sizes()[list(tree.labels)].dropna()
    return tree.prune(ranges.index), ranges


def loss_curves(tree: Tree, fitted: Mapping[str, float], *, trees: int) -> pd.DataFrame:
    """A group's PD loss at each fraction in `EXTINCT`, as it is and as the fitted model has it.

    Returns
    -------
    pandas.DataFrame
        ``rarest`` first and ``random`` on the real tree; the mean of the ``model`` with the Yule
        node ages that the paper uses; and ``dated``, its mean with the real tree's node ages, with
        the ``lower`` and ``upper`` ends of the middle 95% of those trees.
    """
    tree, ranges = with_ranges(tree)
    model = {name: fitted[name] for name in ("beta", "alpha", "eta")}
    simulated = simulate_trees(**model, tips=tree.n_tips, trees=trees, depths="yule", seed=0)
    dated = [loss_curve(_with_ages_of(tree, one), logs) for one, logs in simulated]
    lower, upper = np.quantile(dated, [0.025, 0.975], axis=0)
    curves = {
        "rarest": loss_curve(tree, ranges),
        "random": random_loss(tree),
        "model": np.mean([loss_curve(*one) for one in simulated], axis=0),
        "dated": np.mean(dated, axis=0),
        "lower": lower,
        "upper": upper,
    }
    steps = np.linspace(0, 1, tree.n_tips + 1)
    columns = {name: np.interp(EXTINCT, steps, curve) for name, curve in curves.items()}
    return pd.DataFrame(columns, pd.Index(EXTINCT, name="extinct"))


def _with_ages_of(source: Tree, tree: Tree) -> Tree:
    """Lay the node ages of one binary tree on the ranked shape of another of the same size."""
    depth = np.full(tree.n_nodes, source.height)
    inner = np.flatnonzero(~tree.is_tip)
    oldest_first = inner[np.argsort(tree.depth[inner], kind="stable")]
    depth[oldest_first] = np.sort(source.depth[~source.is_tip])
    return replace(tree, length=np.append(0.0, (depth - depth[tree.parent])[1:]))


def excess_loss(
    tree: Tree, abundance: pd.Series, *, orders: int = 1999, seed: int = 0
) -> ExcessLoss:
    """Test whether a tree loses PD faster, or more slowly, rarest first than in random orders."""
    length, n = branch_lengths(tree), tree.n_tips
    last = np.zeros((tree.n_nodes, orders))
    last[tree.tips] = np.random.default_rng(seed).permuted(np.indices((n, orders))[0], axis=0)
    for node in range(tree.n_nodes - 1, 0, -1):
        np.maximum(last[tree.parent[node]], last[node], out=last[tree.parent[node]])
    by_chance = length @ (n - last) / length.sum() / n
    observed = loss_curve(tree, abundance[list(tree.labels)]).sum() / n
    tail = min((by_chance >= observed - 1e-12).sum(), (by_chance <= observed + 1e-12).sum())
    p = min(2 * (tail + 1) / (orders + 1), 1.0)
    return ExcessLoss(float(observed - random_loss(tree).sum() / n), float(p))
