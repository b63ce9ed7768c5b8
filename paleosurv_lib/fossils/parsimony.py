"""Fitch parsimony for binary characters, on a tree that can be rearranged in place.

All the characters of a node are held in one Python integer, so that one bitwise operation
serves them all. With m characters, bit j says "character j must be 0" and bit m + j says "it must
be 1". Neither bit means that either state will do, as for a question mark in the matrix.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

UNKNOWN = -1
"""The matrix entry of a species that a character says nothing about."""

NONE = -1
"""The parent of a node that has none."""

ALL = -1
"""The integer whose every bit is set, and so stands for all characters."""


def pack(matrix: NDArray[np.int8]) -> list[int]:
    """Turn each row of a matrix of 0, 1 and `UNKNOWN` into one integer."""
    bits = np.packbits(np.hstack([matrix == 0, matrix == 1]), axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in bits]


class Fitch:
    """Fitch's rule, for a given number of characters."""

    def __init__(self, characters: int) -> None:
        self.characters = characters
        self.ancestor = (1 << characters) - 1
        """The states of the outgroup that roots the tree: every character is 0."""

    def opposite(self, states: int) -> int:
        """Exchange "must be 0" and "must be 1"."""
        return states >> self.characters | (states & self.ancestor) << self.characters

    def join(self, left: int, right: int) -> int:
        """Return the best states for a parent: where its children disagree, either will do."""
        both = left | right
        return both & ~self.opposite(both)

    def changes(self, left: int, right: int) -> int:
        """Count the characters in which two neighbours disagree."""
        return (left & self.opposite(right)).bit_count()


class SearchTree:
    """A rooted binary tree that knows what it would cost to attach a clade to each branch.

    Nodes 0 to n - 1 are the tips, of which only `first` is attached at the start. For each
    node it keeps the best states of the clade below, of the rest of the tree, and of the branch
    between them. A move updates these only as far as they change, which is seldom far.
    """

    def __init__(self, tips: Sequence[int], fitch: Fitch, first: int) -> None:
        size = 2 * len(tips) - 1
        self.fitch, self.root = fitch, first
        self.parent = [NONE] * size
        self.children: list[list[int]] = [[] for _ in range(size)]
        self.below = [*tips, *[0] * (len(tips) - 1)]
        self._above = [0] * size
        self._branch = self.below.copy()
        self._spare = list(range(len(tips), size))
        self._attached = np.zeros(size, dtype=bool)
        self._attached[first] = True
        self._update(NONE, first)

    def clade(self, node: int) -> list[int]:
        """List a node and its descendants, parents first."""
        nodes = [node]
        for member in nodes:
            nodes.extend(self.children[member])
        return nodes

    def score(self) -> int:
        """Count the fewest changes that explain the attached tips, from an ancestor of zeros."""
        pairs = (self.children[node] for node in self.clade(self.root) if self.children[node])
        inside = sum(self.fitch.changes(self.below[a], self.below[b]) for a, b in pairs)
        return inside + self.fitch.changes(self.below[self.root], self.fitch.ancestor)

    def cheapest_branches(self, node: int, *, counted: int = ALL) -> NDArray[np.intp]:
        """Return the nodes above which a detached clade adds fewest changes.

        Only the characters whose bits are set in `counted` are counted.
        """
        against = self.fitch.opposite(self.below[node]) & counted
        places = np.flatnonzero(self._attached)
        branch = self._branch
        cost = np.array([(branch[place] & against).bit_count() for place in places.tolist()])
        return places[cost == cost.min()]

    def prune(self, node: int) -> None:
        """Detach the clade of any node but the root."""
        fork = self.parent[node]
        sibling = sum(self.children[fork]) - node
        self._replace(fork, sibling)
        self.parent[node] = NONE
        self._spare.append(fork)
        self._attached[[fork, *self.clade(node)]] = False
        self._update(self.parent[sibling], sibling)

    def graft(self, node: int, place: int) -> None:
        """Attach a detached clade to the branch above `place`."""
        fork = self._spare.pop()
        self._replace(place, fork)
        self.children[fork] = [place, node]
        self.parent[place] = self.parent[node] = fork
        self._attached[[fork, *self.clade(node)]] = True
        self.below[fork] = self.fitch.join(self.below[place], self.below[node])
        self._update(self.parent[fork], fork)

    def _replace(self, old: int, new: int) -> None:
        parent = self.parent[new] = self.parent[old]
        if parent == NONE:
            self.root = new
        else:
            self.children[parent][self.children[parent].index(old)] = new

    def _update(self, node: int, moved: int) -> None:
        """Recompute states after `moved` has become a child of `node`."""
        join, below, above = self.fitch.join, self.below, self._above
        stale, top = {moved}, moved
        while node != NONE:
            left, right = self.children[node]
            stale.add(node)
            top, states = node, join(below[left], below[right])
            if states == below[node]:
                break
            below[node], node = states, self.parent[node]
        pending = [top]
        for node in pending:
            parent = self.parent[node]
            if parent == NONE:
                states = self.fitch.ancestor
            else:
                states = join(above[parent], below[sum(self.children[parent]) - node])
            if states != above[node] or node in stale:
                above[node], self._branch[node] = states, join(states, below[node])
                pending.extend(self.children[node])
