"""Moves that change the unsampled splits of a few edges, or one node's R, with durations fixed.

When eta is small, each split takes a large bite of abundance, and the bites on neighbouring edges
must balance. So besides redrawing an edge, a move may resize one split, make room for another, or
trade a split between an edge and those below it.
"""

from math import exp, isnan, log

import numpy as np

from paleosurv_lib.compiled import compiled, unmanaged
from paleosurv_lib.shapes.sampler import sizes, state

# An edge is not redrawn whole when its clock passes this many times its expected length.
_LONGEST = 10.0
# Below this eta the splits are seldom free to change wholly, and each edge gets more moves.
_SMALL_ETA = 0.7
# Below and above it: the moves on each edge, and the running total of the chances of their kinds.
_PLANS = (3, (0.2, 0.45, 0.72)), (1, (0.8, 0.8, 0.9))
_NEWTON_STEPS, _MOST_SHIFT = 8, 3.0
# A trade adds this many splits to an edge, to its left side and to its right; or the reverse.
_TRADES = np.array([[1, 0, 0], [1, 0, 0], [1, -1, 0], [1, 0, -1], [1, -1, -1], [0, 1, 1]])


@compiled
def update_edges(
    nodes: np.ndarray,
    splits: np.ndarray,
    table: np.ndarray,
    point: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Offer each edge new unsampled splits, and each node whose R is free a new R."""
    saved = np.empty(len(nodes) // 2 + 2, state.NODE)
    old = np.empty(3 * nodes["room"].max(), state.SPLIT)
    _offer_all(nodes, splits, table, point, saved, old, rng)


@unmanaged
def _offer_all(
    nodes: np.ndarray,
    splits: np.ndarray,
    table: np.ndarray,
    point: np.ndarray,
    saved: np.ndarray,
    old: np.ndarray,
    rng: np.random.Generator,
) -> None:
    column, alpha, eta = sizes.column_of(point[0]), point[1], point[2]
    rounds, chances = _PLANS[0] if eta < _SMALL_ETA else _PLANS[1]
    for turn in range(rounds * (len(nodes) // 2)):
        edge = turn // rounds
        node = nodes[edge]
        if isnan(nodes[node.left].log_abundance + nodes[node.right].log_abundance):
            saved[0] = node
            log_ratio = state.log_prior(node) - _log_density(nodes[0])
            node.log_odds = state.draw_log_odds(node, rng)
            _walk_to_root(nodes, splits, saved, edge, alpha, eta)
            log_ratio += _log_density(nodes[0]) - state.log_prior(node)
            if not -rng.standard_exponential() < log_ratio < np.inf:
                _restore(nodes, saved, edge)

        kind = rng.random()
        if kind < chances[0]:
            _redraw(nodes, splits, table, column, alpha, eta, edge, saved, old, rng)
        elif kind < chances[1]:
            _make_room(nodes, splits, table, column, alpha, eta, edge, saved, old, rng)
        elif kind < chances[2]:
            _resize(nodes, splits, table, column, alpha, eta, edge, saved, rng)
        else:
            _trade(nodes, splits, table, column, alpha, eta, edge, saved, old, rng)


@unmanaged
def _redraw(
    nodes: np.ndarray,
    splits: np.ndarray,
    table: np.ndarray,
    column: float,
    alpha: float,
    eta: float,
    edge: int,
    saved: np.ndarray,
    old: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Run an edge's clock afresh until its duration is used up, which forgets its past."""
    if edge == 0:
        return
    node, before = nodes[edge], saved[0]
    saved[0] = node
    _copy(old, 0, splits, node.start, node.splits)
    speed = state.starting_speed(nodes, edge)
    left, clock, stretch, count = node.duration * speed, 0.0, 1.0, 0
    while count < node.room and clock * node.sampled_rate < _LONGEST:
        wait = rng.standard_exponential() / node.unsampled_rate
        if wait * stretch >= left:
            clock, left = clock + left / stretch, 0.0
            break
        clock, left, split = clock + wait, left - wait * stretch, splits[node.start + count]
        split.place = clock
        state.resize(split, table, node.row, column, rng.random())
        stretch *= exp(alpha * split.shrinkage)
        count += 1
    if left == 0 and clock * node.sampled_rate < _LONGEST and count + node.splits > 0:
        for j in range(count):
            splits[node.start + j].place /= clock
        log_ratio, node.splits = -_log_density(nodes[0]), count
        _walk_to_root(nodes, splits, saved, edge, alpha, eta)
        new_speed = state.starting_speed(nodes, edge)
        log_ratio += _log_density(nodes[0]) + _log_redraw(before, new_speed)
        log_ratio -= _log_redraw(node, speed)
        reversible = before.duration * new_speed * before.pace * node.sampled_rate < _LONGEST
        if reversible and -rng.standard_exponential() < log_ratio < np.inf:
            return
        _restore(nodes, saved, edge)
    _copy(splits, node.start, old, 0, node.splits)


@unmanaged
def _resize(
    nodes: np.ndarray,
    splits: np.ndarray,
    table: np.ndarray,
    column: float,
    alpha: float,
    eta: float,
    edge: int,
    saved: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Move one split's share by a step of random length, which wraps round."""
    node = nodes[edge]
    if node.splits:
        saved[0] = node
        split = splits[node.start + int(rng.random() * node.splits)]
        share, log_ratio = split.share, -_log_density(nodes[0])
        step = (rng.random() - 0.5) * (0.15 + 0.85 * rng.random())
        state.resize(split, table, node.row, column, (share + step) % 1.0)
        _walk_to_root(nodes, splits, saved, edge, alpha, eta)
        if not -rng.standard_exponential() < log_ratio + _log_density(nodes[0]) < np.inf:
            state.resize(split, table, node.row, column, share)
            _restore(nodes, saved, edge)


@unmanaged
def _trade(
    nodes: np.ndarray,
    splits: np.ndarray,
    table: np.ndarray,
    column: float,
    alpha: float,
    eta: float,
    edge: int,
    saved: np.ndarray,
    old: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Add or remove one split on each of up to three edges that meet at a node."""
    trade, sign = int(rng.random() * len(_TRADES)), 1 if rng.random() < 0.5 else -1
    edges, room = (edge, np.int64(nodes[edge].left), np.int64(nodes[edge].right)), len(old) // 3
    for k in range(3):
        change, node = sign * _TRADES[trade, k], nodes[edges[k]]
        if change and (edges[k] == 0 or not 0 <= node.splits + change < node.room):
            return  # tips have no room
    log_ratio = -_log_density(nodes[0])
    for k in range(2, -1, -1):
        change, node = sign * _TRADES[trade, k], nodes[edges[k]]
        saved[-k] = node
        _copy(old, k * room, splits, node.start, node.splits)
        if change:
            log_ratio += _add_or_drop(node, splits, table, column, change, rng)[0]
            if k:
                state.rework(nodes, splits, edges[k], alpha, eta)
    _walk_to_root(nodes, splits, saved, edge, alpha, eta)
    if not -rng.standard_exponential() < log_ratio + _log_density(nodes[0]) < np.inf:
        _restore(nodes, saved, edge)
        for k in range(3):
            nodes[edges[k]] = saved[-k]
            _copy(splits, saved[-k].start, old, k * room, saved[-k].splits)


@unmanaged
def _make_room(
    nodes: np.ndarray,
    splits: np.ndarray,
    table: np.ndarray,
    column: float,
    alpha: float,
    eta: float,
    edge: int,
    saved: np.ndarray,
    old: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Add or remove a split, and resize the edge's others so that its loss stays the same."""
    node, change = nodes[edge], 1 if rng.random() < 0.5 else -1
    if isnan(node.log_abundance) or node.splits == 0 or not 0 < node.splits + change < node.room:
        return
    saved[0] = node
    _copy(old, 0, splits, node.start, node.splits)
    log_ratio, at = _add_or_drop(node, splits, table, column, change, rng)
    born = at if change > 0 else -1
    wanted = node.loss - (state.softplus(eta * splits[at].log_odds) if change > 0 else 0.0)

    # Newton's method finds the shift in the log odds of the others' shares.
    shift, first_slope, solved = 0.0, 0.0, False
    for turn in range(_NEWTON_STEPS):
        loss, slope = 0.0, 0.0
        for j in range(node.start, node.start + node.splits):
            if j != born:
                odds = log(splits[j].share / (1 - splits[j].share)) + shift
                size, rise = sizes.size_and_slope(table, node.row, column, odds)
                power = exp(eta * size)
                loss, slope = loss + log(1 + power), slope + eta * rise * power / (1 + power)
        first_slope = slope if turn == 0 else first_slope
        solved = abs(loss - wanted) < 1e-7
        if solved or abs(shift) > _MOST_SHIFT:
            break
        shift += min(max((wanted - loss) / slope, -2.0), 2.0)
    if solved and abs(shift) <= _MOST_SHIFT:
        log_ratio += log(first_slope / slope) - _log_density(nodes[0])
        for j in range(node.start, node.start + node.splits):
            if j != born:
                scale = 1 + (exp(shift) - 1) * splits[j].share
                state.resize(
                    splits[j], table, node.row, column, splits[j].share * exp(shift) / scale
                )
                log_ratio += shift - 2 * log(scale)
        _walk_to_root(nodes, splits, saved, edge, alpha, eta)
        if -rng.standard_exponential() < log_ratio + _log_density(nodes[0]) < np.inf:
            return
        _restore(nodes, saved, edge)
    nodes[edge] = saved[0]
    _copy(splits, node.start, old, 0, node.splits)


@unmanaged
def _add_or_drop(
    node: np.record,
    splits: np.ndarray,
    table: np.ndarray,
    column: float,
    change: int,
    rng: np.random.Generator,
) -> tuple[float, int]:
    """Change an edge by one split, at random. Return the log odds of proposing that, and where."""
    end = node.start + node.splits
    if change > 0:
        place, at = rng.random(), end
        while at > node.start and splits[at - 1].place > place:
            splits[at] = splits[at - 1]
            at -= 1
        splits[at].place = place
        state.resize(splits[at], table, node.row, column, rng.random())
    else:
        at = node.start + int(rng.random() * node.splits)
        _copy(splits, at, splits, at + 1, end - at - 1)
    most, node.splits = node.splits + (change > 0), node.splits + change
    return change * log(node.unsampled_rate * node.duration / most), at


@unmanaged
def _copy(target: np.ndarray, to: int, source: np.ndarray, start: int, count: int) -> None:
    for j in range(count):
        target[to + j] = source[start + j]


@unmanaged
def _log_density(root: np.record) -> float:
    """The log density of the state, but for terms that cancel against those of the proposals."""
    return root.score - root.hazard


@unmanaged
def _log_redraw(node: np.record, speed: float) -> float:
    """The log density of drawing an edge's splits afresh, given the speed at its top."""
    pace = speed * node.pace
    exposure = node.unsampled_rate * node.duration * pace
    return node.splits * log(pace) - exposure + log(node.pace / node.slowing)


@unmanaged
def _walk_to_root(
    nodes: np.ndarray, splits: np.ndarray, saved: np.ndarray, edge: int, alpha: float, eta: float
) -> None:
    """Bring a changed node and its ancestors up to date, keeping copies of the ancestors."""
    state.rework(nodes, splits, edge, alpha, eta)
    node, step = nodes[edge], 0
    while node.parent >= 0:
        abundance_changed = abs(node.log_abundance - saved[step].log_abundance) > 0
        node, step = nodes[node.parent], step + 1
        saved[step] = node
        left, right = nodes[node.left], nodes[node.right]
        if abundance_changed:
            state.divide(node, left, right, eta)
            state.time_sides(node, left, right, alpha)
        state.gather(node, left, right, alpha)


@unmanaged
def _restore(nodes: np.ndarray, saved: np.ndarray, edge: int) -> None:
    """Undo a change to a node and its ancestors."""
    step = 0
    while edge >= 0:
        nodes[edge] = saved[step]
        edge, step = nodes[edge].parent, step + 1
