"""The loss of phylogenetic diversity (PD) as the species of a tree die out.

PD is rooted: it is the length of the branches that join the survivors to the original root.
A branch is therefore lost with the last of its species.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from paleosurv_lib.errors import InputError, dropped_table
from paleosurv_lib.tree import Tree

NEGATIVE_LIMIT = 0.01
"""Negative branches count as zero while together they are below this fraction of the PD."""


class ObservedLoss(NamedTuple):
    """The PD loss of real trees when the rarest species die first."""

    curve: pd.DataFrame
    """For each fraction ``extinct``: PD lost rarest first (``mean``) and at ``random``."""
    dropped: pd.DataFrame
    """The species left out (``item``), and why (``reason``)."""
    notes: list[str]
    """Sentences on the rules that this input called for."""


def branch_lengths(tree: Tree) -> np.ndarray:
    """The length that each node's branch adds to PD: none at the root, and none if negative.

    Raises
    ------
    InputError
        If the tree has no lengths, or its negative branches are more than slight.
    """
    if tree.length is None:
        raise InputError("the tree has no branch lengths, and phylogenetic diversity is their sum")
    if not np.isfinite(tree.length).all():
        raise InputError("some branches of the tree have no length")
    positive = np.maximum(tree.length, 0)
    if (positive - tree.length).sum() > NEGATIVE_LIMIT * positive.sum():
        raise InputError(
            f"the tree's negative branches add up to more than {NEGATIVE_LIMIT:.0%} of its length"
        )
    if positive.sum() == 0:
        raise InputError("the tree has no branch longer than zero")
    return positive


def last_to_go(tree: Tree, turn: np.ndarray) -> np.ndarray:
    """For each node, the largest ``turn`` among its tips: the turn at which its branch is lost."""
    values = np.full(tree.n_nodes, turn.min())
    values[tree.tips] = turn
    last, parent = values.tolist(), tree.parent.tolist()
    for node in range(tree.n_nodes - 1, 0, -1):
        last[parent[node]] = max(last[parent[node]], last[node])
    return np.array(last)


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
    length = branch_lengths(tree)
    _, group, group_size = np.unique(safety, return_inverse=True, return_counts=True)
    start = np.cumsum(group_size) - group_size

    # A branch goes within its safest group of tied species, with the last of its members there.
    last = last_to_go(tree, group)
    keys = np.sort(group * tree.n_tips + np.arange(tree.n_tips))
    first = last * tree.n_tips + tree.first_tip
    members = np.searchsorted(keys, first + tree.clade_size) - np.searchsorted(keys, first)

    # The turn at which a group ends completes the loss; the turns inside it get their chances.
    curve = np.bincount((start + group_size)[last], length, minlength=tree.n_tips + 1).cumsum()
    weight = np.bincount(start[last] + members - 1, length, minlength=tree.n_tips)
    group_of_slot = np.repeat(np.arange(len(start)), group_size)
    for slot in np.flatnonzero((weight > 0) & (group_size[group_of_slot] > 1)):
        begin, size = start[group_of_slot[slot]], group_size[group_of_slot[slot]]
        chance = _chance_all_gone(size, members=slot - begin + 1)
        curve[begin + size - len(chance) : begin + size] += weight[slot] * chance[::-1]
    return curve / curve[-1]


def random_loss(tree: Tree) -> np.ndarray:
    """The exact expected fraction of PD lost after 0, 1, ... n extinctions in random order."""
    return loss_curve(tree, np.zeros(tree.n_tips))


def _chance_all_gone(size: int, *, members: int) -> np.ndarray:
    """The chance that 1, 2, ... random survivors of ``size`` species include none of ``members``.

    The list stops where the chance falls below exp(-40). That makes a whole curve cost
    n log n steps, even for a comb, whose clades come in every size.
    """
    drawn = np.arange(min(size - members, 40 * size // members))
    return np.cumprod(1 - members / (size - drawn))


def observed_loss(trees: Sequence[Tree], abundance: pd.Series) -> ObservedLoss:
    """PD loss, rarest first and at random, averaged over trees and over the order of ties.

    Tips with no abundance, and those that some trees lack, are pruned and listed; PD then runs
    to the common ancestor of the rest. Species of zero abundance die first. Every tip with an
    abundance counts as living, whether or not its branch reaches the present. Both averages are
    exact, so there is no seed.

    Parameters
    ----------
    trees
        One tree or a posterior sample, with branch lengths.
    abundance
        Abundances or range sizes, indexed by exact tip label. NaN means unknown.
    """
    if not trees:
        raise InputError("there is no tree")
    known = checked_abundance(abundance)
    in_any = pd.Index(dict.fromkeys(label for tree in trees for label in tree.labels).keys())
    in_all = in_any[in_any.isin(set.intersection(*(set(tree.labels) for tree in trees)))]
    kept = in_all.intersection(known.index)
    if len(kept) < 2:
        raise InputError(
            f"PD loss needs 2 or more tips with an abundance, and {len(kept)} have one"
        )

    rarest, random = np.zeros((2, len(kept) + 1))
    negative = undated = 0
    for tree in trees:
        pruned = tree.prune(list(kept)) if len(kept) < tree.n_tips else tree
        rarest += loss_curve(pruned, known[list(pruned.labels)]) / len(trees)
        random += random_loss(pruned) / len(trees)
        negative += int((pruned.edges < 0).sum())
        undated += not pruned.ultrametric

    extinct = np.arange(len(kept) + 1) / len(kept)
    curve = pd.DataFrame(
        {"extinct": extinct, "mean": rarest / rarest[-1], "random": random / random[-1]}
    )
    reasons = {
        "not in every tree": in_any.difference(in_all),
        "no abundance": in_all.difference(kept),
        "not in the tree": abundance.index.difference(in_any),
    }
    dropped = pd.concat(
        [dropped_table(list(items), reason) for reason, items in reasons.items()], ignore_index=True
    )
    return ObservedLoss(curve, dropped, _notes(known[kept], negative, undated))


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


def _notes(abundance: pd.Series, negative: int, undated: int) -> list[str]:
    """A sentence for each rule that was used."""
    counts = {
        "Species with an abundance of zero, which die first": (abundance == 0).sum(),
        "Species tied in abundance, averaged over every order": abundance.duplicated(False).sum(),
        "Negative branches, counted as zero": negative,
        "Trees whose tips do not all reach the present, where every tip with an abundance "
        "counts as living (leave a fossil's abundance blank to exclude it)": undated,
    }
    return [f"{text}: {count:,}." for text, count in counts.items() if count]
