"""The loss of phylogenetic diversity (PD) as the species of a tree die out.

PD is rooted: it is the length of the branches that join the survivors to the original root.
A branch is therefore lost with the last of its species.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from paleosurv_lib.diversity.branches import Branches, branch_lengths, stack_trees, tip_names
from paleosurv_lib.diversity.extinction_order import OrderTest, against_random, mean_curve
from paleosurv_lib.errors import InputError, dropped_table
from paleosurv_lib.tree import Tree

ORDERS = 999
"""The number of random orders behind an analysis's band and test. The least p value is 0.002."""


class ObservedLoss(NamedTuple):
    """The PD loss of real trees when the rarest species die first."""

    curve: pd.DataFrame
    """For each fraction ``extinct``: PD lost rarest first (``mean``) and at ``random``. With a
    test, 95% of random orders lie from ``random_lower`` to ``random_upper`` at each point."""
    dropped: pd.DataFrame
    """The species left out (``item``), and why (``reason``)."""
    notes: list[str]
    """Sentences on the rules that this input called for."""
    test: OrderTest | None = None
    """The test against random order, if one was asked for."""


def loss_curve(tree: Tree, safety: ArrayLike) -> np.ndarray:
    """The fraction of PD lost after 0, 1, ... n extinctions, the least safe species first.

    Parameters
    ----------
    tree
        A tree with branch lengths. It may have polytomies.
    safety
        One number a tip, in the order of ``tree.labels``: an abundance, its log, or minus a
        risk. Only the order matters. The curve is the exact mean over all orders of ties.
    """
    safety = np.asarray(safety, dtype=float)
    if safety.shape != (tree.n_tips,) or np.isnan(safety).any():
        raise InputError(f"the order of extinction needs a number for each of {tree.n_tips} tips")
    rows = tree.parent.astype(np.int32), branch_lengths(tree), tree.tips.astype(np.int32)
    return mean_curve(Branches(rows[0][None], rows[1][None], rows[2][None]), safety)


def random_loss(tree: Tree) -> np.ndarray:
    """The exact expected fraction of PD lost after 0, 1, ... n extinctions in random order."""
    return loss_curve(tree, np.zeros(tree.n_tips))


def observed_loss(
    trees: Sequence[Tree], abundance: pd.Series, *, orders: int = 0, seed: int = 0
) -> ObservedLoss:
    """PD loss, rarest first and at random, averaged over trees and over the order of ties.

    Tips with no abundance, and those that some trees lack, are pruned and listed; PD then runs
    to the common ancestor of the rest. Species of zero abundance die first. Every tip with an
    abundance counts as living, whether or not its branch reaches the present. Both averages are
    exact.

    Parameters
    ----------
    trees
        One tree or a posterior sample, with branch lengths.
    abundance
        Abundances or range sizes, indexed by exact tip label. NaN means unknown.
    orders, seed
        With some random ``orders``, such as 999, the result also has their band and a test.
    """
    in_any, in_all = tip_names(trees)
    known = checked_abundance(abundance)
    kept = in_all[in_all.isin(known.index)]
    if len(kept) < 2:
        raise InputError(
            f"PD loss needs 2 or more tips with an abundance, and {len(kept)} have one"
        )
    branches, known = stack_trees(trees, kept), known[kept]
    curve, test = loss_table(branches, known.to_numpy(), orders, seeded(seed))
    reasons = {
        "not in every tree": in_any.difference(in_all),
        "no abundance": in_all.difference(kept),
        "not in the tree": abundance.index.difference(in_any),
    }
    counts = {
        "Species with an abundance of zero, which die first": (known == 0).sum(),
        "Species tied in abundance, averaged over every order": known.duplicated(False).sum(),
        "Negative branches, counted as zero": branches.negative,
        "Trees whose tips do not all reach the present, where every tip with an abundance "
        "counts as living (leave a fossil's abundance blank to exclude it)": branches.uneven,
    }
    notes = [verdict("rarest", test, len(trees))] if test else []
    return ObservedLoss(curve, listed(reasons), notes + counted(counts), test)


def loss_table(
    branches: Branches, safety: np.ndarray, orders: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, OrderTest | None]:
    """The ``curve`` and ``test`` of `ObservedLoss`, with the least safe species first."""
    if not isinstance(orders, int | np.integer) or not 0 <= orders <= 100_000:
        raise InputError(f"orders must be a whole number from 0 to 100,000, not {orders!r}")
    n = len(safety)
    random = mean_curve(branches, np.zeros(n))
    curve = pd.DataFrame(
        {"extinct": np.arange(n + 1) / n, "mean": mean_curve(branches, safety), "random": random}
    )
    if not orders:
        return curve, None
    test, (below, above) = against_random(branches, safety, orders, rng)
    lower, upper = np.clip(random + below, 0, random), np.clip(random + above, random, 1)
    return curve.assign(random_lower=lower, random_upper=upper), test


def seeded(seed: int) -> np.random.Generator:
    """A random generator, or a clear error."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}")
    return np.random.default_rng(seed)


def checked_abundance(abundance: pd.Series) -> pd.Series:
    """The known abundances, as floats.

    Raises
    ------
    InputError
        If a species has two, or one is negative, infinite or not a number.
    """
    if abundance.index.has_duplicates:
        name = abundance.index[abundance.index.duplicated()][0]
        raise InputError(f"{name} has more than one abundance")
    known = pd.to_numeric(abundance.dropna(), errors="coerce").astype(float)
    bad = known.index[~np.isfinite(known) | (known < 0)]
    if len(bad):
        raise InputError(
            f"the abundance of {bad[0]} is {abundance[bad[0]]}: it must be a number, 0 or more"
        )
    return known


def verdict(first: str, test: OrderTest, trees: int) -> str:
    """Put a test in words. ``first`` says which species die first."""
    finding = "more PD than" if test.excess > 0 else "less PD than"
    if test.p > 0.05:
        finding = "neither clearly more nor clearly less PD than"
    sample = f", on {test.trees:,} of the {trees:,} trees" if test.trees < trees else ""
    return (
        f"Losing the {first} first takes {finding} random order: the curves differ on average by "
        f"{test.excess:+z.2%} of the PD (p = {test.p:.3g}, from {test.orders:,} shuffles{sample})."
    )


def counted(counts: Mapping[str, int]) -> list[str]:
    """A sentence for each rule that was used."""
    return [f"{text}: {count:,}." for text, count in counts.items() if count]


def listed(reasons: Mapping[str, pd.Index]) -> pd.DataFrame:
    """One table of the species that were left out for each reason."""
    tables = [dropped_table(items, reason) for reason, items in reasons.items()]
    return pd.concat(tables, ignore_index=True)
