"""The search for the most parsimonious tree, and the removal of what it has no evidence for."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from paleosurv_lib.fossils.parsimony import ALL, NONE, Fitch, SearchTree, pack

# The share of characters that a shaking round ignores, to lead the search off a local optimum.
_IGNORED = 0.25


class Search(NamedTuple):
    """The best tree that a search met.

    Attributes
    ----------
    parent
        The parent of each node, and -1 for the root. The rows of the matrix are the first nodes.
        Only clades that some character supports are kept.
    scores
        The score after stepwise addition, and after each round of rearrangement.
    """

    parent: list[int]
    scores: list[int]


def search(matrix: NDArray[np.int8], *, shakes: int, rng: np.random.Generator) -> Search:
    """Look for the rooted tree that explains a matrix with the fewest changes.

    Rows are added one at a time where they cost least. Then every clade in turn is pruned and
    regrafted on one of its cheapest branches, until a whole round gains nothing. Each of the
    `shakes` is a round that ignores a random quarter of the characters, followed by another
    such descent (a parsimony ratchet).
    """
    fitch, rows = Fitch(matrix.shape[1]), pack(matrix)
    # Identical rows can always be sisters at no cost, so the search needs only one of each.
    tips = list(dict.fromkeys(rows))
    tree = _add_stepwise(tips, fitch, rng)
    scores = [tree.score()]
    best = _supported_clades(tree, rows)
    for shake in range(shakes + 1):
        counted = _some_characters(fitch, rng) if shake else ALL
        while True:
            _rearrange(tree, rng, counted)
            scores.append(tree.score())
            if scores[-1] < min(scores[:-1]):
                best = _supported_clades(tree, rows)
            if counted == ALL and scores[-1] == scores[-2]:
                break
            counted = ALL
    return Search(best, scores)


def _add_stepwise(tips: list[int], fitch: Fitch, rng: np.random.Generator) -> SearchTree:
    """Build a starting tree, from the rows with fewest question marks to those with most."""
    order = sorted(rng.permutation(len(tips)).tolist(), key=lambda tip: -tips[tip].bit_count())
    tree = SearchTree(tips, fitch, order[0])
    for tip in order[1:]:
        tree.graft(tip, int(rng.choice(tree.cheapest_branches(tip))))
    return tree


def _some_characters(fitch: Fitch, rng: np.random.Generator) -> int:
    """Choose the characters that a shaking round counts, as bits for both of their states."""
    counted = np.tile(rng.random(fitch.characters) > _IGNORED, 2)
    return int.from_bytes(np.packbits(counted, bitorder="little").tobytes(), "little")


def _rearrange(tree: SearchTree, rng: np.random.Generator, counted: int) -> None:
    """Prune and regraft each clade once. Ties are broken at random, to wander across plateaus."""
    for node in rng.permutation(len(tree.parent)).tolist():
        if node != tree.root:
            tree.prune(node)
            tree.graft(node, int(rng.choice(tree.cheapest_branches(node, counted=counted))))


def _supported_clades(tree: SearchTree, rows: list[int]) -> list[int]:
    """Reduce a binary tree to the clades that its changes support, with a tip for every row.

    A search leaves a species with many question marks wherever chance put it. Here each change
    is placed as late as it can be, and a clade keeps only the members that rely on a change on
    its stem; the others move towards the root. No way of resolving the polytomies that result
    can raise the score.
    """
    fitch, nodes = tree.fitch, tree.clade(tree.root)
    states, changed = {NONE: fitch.ancestor}, {}
    for node in nodes:
        left, right = tree.children[node] or (node, node)
        inherited = states[tree.parent[node]]
        changed[node] = tree.below[left] & tree.below[right] & fitch.opposite(inherited)
        states[node] = inherited & ~fitch.opposite(changed[node]) | changed[node]

    twins: dict[int, list[tuple[int, int]]] = {}
    for number, row in enumerate(rows):
        twins.setdefault(row, []).append((number, row))
    parent = [NONE] * len(rows)
    # For each node, the finished clades that rise from it, each with the states it relies on.
    rising: dict[int, list[tuple[int, int]]] = {}
    for node in reversed(nodes):
        members = [clade for child in tree.children[node] for clade in rising.pop(child)]
        rising[node], held, relied_on = [], [], 0
        for clade, needs in members or twins[tree.below[node]]:
            if needs & changed[node]:
                held.append(clade)
                relied_on |= needs & ~changed[node]
            else:
                rising[node].append((clade, needs))
        if held:
            rising[node].append((_gather(held, parent), relied_on))
    _gather([clade for clade, _ in rising[tree.root]], parent)
    return parent


def _gather(clades: list[int], parent: list[int]) -> int:
    """Return a node whose descendants are `clades`, adding it to `parent` if one is needed."""
    if len(clades) == 1:
        return clades[0]
    for clade in clades:
        parent[clade] = len(parent)
    parent.append(NONE)
    return len(parent) - 1
