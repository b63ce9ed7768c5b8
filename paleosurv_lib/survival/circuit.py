"""A plan for summing every history of finds over the lives that could have left it.

The chance of a history is a sum over births and deaths. A birth before all of its labels matters
only through the chance of going unfound until then, and that sum is shared by all histories; so is
the sum over late deaths. The plan lists each partial sum once, as a *slot*, and
:mod:`paleosurv_lib.survival.sums` carries it out.

A *step* is the chance of the listed finds, and of no others, between two moments. A *link* adds to
a slot the product of a step and a life, or of a step and another slot.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from paleosurv_lib.survival.histories import ALIVE, EXTINCT, Histories
from paleosurv_lib.survival.lives import Grid


class Circuit(NamedTuple):
    """Each ``*_bounds`` marks off the runs of the arrays after it."""

    moments: np.ndarray
    """(step, 2) Where each step starts and ends, as places in ``ages``."""
    factor_bounds: np.ndarray
    factor: np.ndarray
    """The groups of labels whose chances multiply in each step."""
    label_bounds: np.ndarray
    label: np.ndarray
    """(part, 4) The label; 1 if found, or 0 if unknown; and the moments that the life shares."""
    link_bounds: np.ndarray
    links: np.ndarray
    """(link, 3) For each step in turn: the slot, the source, and 1 if that is a life."""
    ages: np.ndarray
    """The age of each moment, oldest first."""
    slots: int
    """The first slots hold the histories. Then come the lives that ended unfound since the cut
    before each cut, and then those that are alive and unfound at each."""


class _Sums(NamedTuple):
    """Lives, and sums of lives that are unfound before ``start`` or after ``end``."""

    slot: np.ndarray
    """Below zero, it is the life ``~slot``."""
    first: np.ndarray
    """The cell of ``start``."""
    last: np.ndarray
    """The cell of ``end``, or one past the last cell for a survivor."""
    start: np.ndarray
    end: np.ndarray
    head: np.ndarray
    """Whether it is the sum over all earlier births."""
    tail: np.ndarray
    """Whether it is the sum over all later deaths."""


class _Plan:
    """The steps and links so far."""

    def __init__(self) -> None:
        self.moments: list[np.ndarray] = []
        self.factors: list[np.ndarray] = []
        self.links: list[np.ndarray] = []
        self.groups: dict[tuple, int] = {}
        self.count = 0

    def add(
        self, moments: ArrayLike, target: ArrayLike, source: np.ndarray, step: ArrayLike = 0
    ) -> None:
        """Add steps with no finds, and links through them."""
        self.moments.append(np.reshape(np.asarray(moments), (-1, 2)))
        self.factors.append(np.zeros((len(self.moments[-1]), 0), int))
        self.links.append(
            np.column_stack(np.broadcast_arrays(target, np.add(self.count, step), source))
        )
        self.count += len(self.moments[-1])

    def gather(self, target: int, sums: _Sums, chosen: np.ndarray) -> np.ndarray:
        """Link the chosen sums to one slot. Return the start and end of each new step."""
        spans, step = np.unique(sums.start[chosen] + 1j * sums.end[chosen], return_inverse=True)
        self.add(np.column_stack([spans.real, spans.imag]), target, sums.slot[chosen], step)
        return self.moments[-1]

    def group(self, *parts: tuple) -> int:
        """Number a group of (label, found, start, end)."""
        return self.groups.setdefault(parts, len(self.groups))


def plan_sums(histories: Histories, grid: Grid, cuts: np.ndarray) -> Circuit:
    """Plan the chance of each history, and of being unfound at the start of the cells ``cuts``."""
    plan, count = _Plan(), len(histories.status)
    sums = _shared_sums(plan, grid, count + 2 * len(cuts))
    sums = _Sums(*(each[np.argsort(sums.first, kind="stable")] for each in sums))
    for history in range(count):
        _add_history(plan, sums, histories, history, grid)
    single, since = (
        (sums.first == sums.last) & ~sums.tail,
        np.searchsorted(cuts, sums.last, "right"),
    )
    for at, cut in enumerate(cuts):
        plan.gather(count + at, sums, single & (since == at))
        alive = sums.slot[sums.head & (sums.first == cut) & ~sums.tail]
        plan.add([grid.edges[cut]] * 2, count + len(cuts) + at, alive)

    steps = np.concatenate(plan.moments)
    parts = np.array([part for parts in plan.groups for part in parts])
    ages = np.unique(np.concatenate([steps.ravel(), histories.labels.ravel(), grid.edges]))[::-1]
    links = np.concatenate(plan.links)
    target, step, source = links[np.argsort(links[:, 1], kind="stable")].T
    whole = [
        np.searchsorted(-ages, -steps),
        np.cumsum(np.concatenate([[0], *(np.full(*each.shape) for each in plan.factors)])),
        np.concatenate([each.ravel() for each in plan.factors]),
        np.cumsum([0, *map(len, plan.groups)]),
        np.column_stack([parts[:, :2], np.searchsorted(-ages, -parts[:, 2:])]),
        np.searchsorted(step, np.arange(len(steps) + 1)),
        np.column_stack([target, np.maximum(source, ~source), source < 0]),
    ]
    slots = int(sums.slot.max()) + 1
    return Circuit._make([*(each.astype(np.uint32) for each in whole), ages.copy(), slots])


def _shared_sums(plan: _Plan, grid: Grid, first_slot: int) -> _Sums:
    """Plan the sums over early births and late deaths, and list them with the single lives."""
    nodes, edges, cells = len(grid.nodes), grid.edges, len(grid.period)
    births, spans = len(grid.birth), len(grid.born)
    # Slots are tabulated by how they start (a birth, or unfound until a cell) and how they end
    # (a death, survival, or unfound after a cell).
    death = (edges[1:, None] - np.diff(edges)[:, None] * grid.nodes[::-1]).ravel()
    start, end = np.append(grid.birth, edges), np.concatenate([death, edges[-1:], edges[1:]])
    home = np.arange(births) // nodes
    first = np.append(home, np.arange(cells + 1))
    last = np.concatenate([home, [cells], np.arange(cells)])
    head, tail = np.arange(len(start)) >= births, np.arange(len(end)) > births
    exists = first[:, None] <= last
    exists[births] = exists[:, -1] = False
    summed = exists & (head[:, None] | tail)
    slot = np.zeros(exists.shape, int)
    slot[summed] = first_slot + np.arange(summed.sum())
    for node in range(nodes):
        slot[grid.born, nodes * grid.dies_in + node] = ~(node * spans + np.arange(spans))
    slot[:births, births] = ~(nodes * spans + np.arange(births))

    for cell in range(cells):
        later = slice(nodes * (cell + 1), births + 1)
        for early in np.flatnonzero((first == cell) & exists[:, births]):
            plan.add(
                [start[early], edges[cell + 1]], slot[births + cell + 1, later], slot[early, later]
            )
    for cell in range(cells - 1, 0, -1):
        earlier = exists[:, births + cell]
        for late in np.flatnonzero((last == cell) & exists[0]):
            plan.add([edges[cell], end[late]], slot[earlier, births + cell], slot[earlier, late])

    row, column = np.nonzero(exists)
    slot = slot[row, column]
    ends = np.where(slot < 0, grid.lives[1][np.maximum(~slot, 0)], end[column])
    return _Sums(slot, first[row], last[column], start[row], ends, head[row], tail[column])


def _add_history(plan: _Plan, sums: _Sums, histories: Histories, history: int, grid: Grid) -> None:
    """Plan the sum over the lives that overlap each of one history's labels."""
    found, status = histories.found[history], histories.status[history]
    listed = np.flatnonzero(found | histories.unknown[history])
    older, younger = histories.labels[listed].T
    first = np.searchsorted(-grid.edges, -older.max() + 1e-9) - 1
    last = np.searchsorted(-grid.edges, -younger.min() - 1e-9) - 1
    born_by, dead_after = younger[found[listed]].max(), older[found[listed]].min()

    run = np.searchsorted(sums.first, [first, np.searchsorted(-grid.edges, -born_by)])
    near = _Sums(*(each[slice(*run)] for each in sums))
    survives = near.last == len(grid.period)
    dies = np.where(near.tail, near.last == last, near.last <= last)
    ends = (dies & (status != ALIVE)) | (survives & (status != EXTINCT))
    overlaps = (near.start > born_by + 1e-9) & (near.end < dead_after - 1e-9)
    moments = plan.gather(history, near, ends & overlaps & (~near.head | (near.first == first)))

    # Labels whose overlap varies only with the birth are one factor, and so are those for which it
    # varies only with the death, and those that every life covers.
    start, end = moments[:, :1].clip(younger, older), moments[:, 1:].clip(younger, older)
    by_birth, by_death = ((each != each[0]).any(axis=0) for each in (start, end))
    kinds = np.where(by_birth & by_death, np.arange(len(listed)), -1 - by_birth - 2 * by_death)
    columns = []
    for own in (kinds == kind for kind in np.unique(kinds)):
        labels, seen = (listed[own].tolist(), found[listed[own]].tolist()), {}
        for row in zip(
            map(tuple, start[:, own].tolist()), map(tuple, end[:, own].tolist()), strict=True
        ):
            if row not in seen:
                seen[row] = plan.group(*zip(*labels, *row, strict=True))
            columns.append(seen[row])
    plan.factors[-1] = np.reshape(columns, (-1, len(moments))).T
