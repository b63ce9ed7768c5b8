"""Moves that change beta, alpha and eta together, and carry the hidden history along.

With that history held fixed, the parameters could barely move: a step of 1 in alpha stretches the
late gaps between nodes by a factor near the number of tips, and hundreds of splits pin beta down.
So every gap is rescaled to keep its expected number of events, and splits keep their shares.

The *tight* move keeps every split, as a small eta demands. The *loose* move also adds or drops the
smallest ones, as many as the new values expect. Each learns its own shape of step (Vihola 2012).
"""

from math import exp, isnan, log, sqrt

import numpy as np

from paleosurv_lib.compiled import compiled, unmanaged
from paleosurv_lib.shapes.beta import OFFSET
from paleosurv_lib.shapes.sampler import sizes, state

ALPHA_RANGE = (-4.0, 4.0)
"""The range of alpha, on which its prior is flat."""

ETA_RANGE = (0.1, 10.0)
"""The range of eta, whose logarithm has a flat prior."""

TIGHT, LOOSE = range(2)
_ACCEPTANCE = 0.25
# An offer whose log ratio is further than this from zero teaches nothing.
_SANE = 1e4


@compiled
def update(
    nodes: np.ndarray,
    splits: np.ndarray,
    gaps: np.ndarray,
    side: int,
    tables: sizes.Tables,
    point: np.ndarray,
    bounds: np.ndarray,
    steps: np.ndarray,
    drift: np.ndarray,
    moves: np.ndarray,
    tuning: float,
    rng: np.random.Generator,
) -> int:
    """Redraw the gaps, and make the moves. Return the side that now holds the state.

    ``nodes``, ``splits`` and ``gaps`` each have two sides, one for the state and one for an offer.
    ``steps`` turns a random direction into changes of log(beta + OFFSET), alpha / eta, log eta, and
    either the log odds of all the shares (tight) or the log of all the gaps (loose).
    """
    rates, offered, table = np.empty((2, gaps.shape[1])), np.empty(3), tables.log_odds
    _redraw_gaps(nodes[side], gaps[side], rates, point[1], rng)
    current = _log_density(nodes[side], point[2])
    for move in moves:
        direction = rng.standard_normal(4)
        direction /= sqrt((direction**2).sum())
        along = (steps[move] * direction).sum(axis=1)
        step = along * (0.4 + 1.2 * rng.random())
        offered[0] = point[0] + (point[0] + OFFSET) * (exp(step[0]) - 1)
        offered[2] = point[2] * exp(step[2])
        offered[1] = (point[1] / point[2] + step[1]) * offered[2]
        chance, old, new = 0.0, nodes[side], nodes[1 - side]
        inside = ((bounds[0] <= offered) & (offered <= bounds[1])).all()
        if inside and state.set_beta(new, tables, offered[0]) <= splits.shape[1]:
            change = step[0], offered[1] - point[1]
            _set_growth(old, new, drift, change, move, step[3])
            pools = splits[side], splits[1 - side]
            log_ratio = _carry_splits(old, new, *pools, table, point, offered, move, step[3], rng)
            log_ratio += _carry_gaps(old, new, gaps[side], gaps[1 - side], rates, move, step[3])
            _set_durations(new, gaps[1 - side], offered[1])
            proposed = _log_density(new, offered[2])
            log_ratio += proposed - current + step[2] + _births(old, new)
            chance = exp(min(log_ratio, 0.0)) if log_ratio < np.inf else 0.0
            if move == LOOSE and abs(log_ratio) < _SANE:
                _learn_drift(old, new, drift, change, tuning)
            if rng.random() < chance:
                point[:], current, side = offered, proposed, 1 - side
        gain = sqrt(1 + tuning * (chance - _ACCEPTANCE)) - 1
        steps[move] += gain * along[:, None] * direction
    return side


@unmanaged
def _set_growth(
    old: np.ndarray, new: np.ndarray, drift: np.ndarray, change: tuple, move: int, extra: float
) -> None:
    """Predict by what factor a loose move multiplies the expected number of each edge's splits."""
    for edge in range(len(drift)):
        was, node = old[edge], new[edge]
        node.growth = 1.0
        if move == LOOSE:
            ratio = (
                node.unsampled_rate * was.sampled_rate / (was.unsampled_rate * node.sampled_rate)
            )
            node.growth = ratio * exp(
                extra + drift[edge, 0] * change[0] + drift[edge, 1] * change[1]
            )


@unmanaged
def _learn_drift(
    old: np.ndarray, new: np.ndarray, drift: np.ndarray, change: tuple, tuning: float
) -> None:
    """Correct each edge's prediction, which is linear in the changes, by least mean squares."""
    rate = tuning / (change[0] ** 2 + change[1] ** 2 + 1 / len(drift))
    for edge in range(1, len(drift)):
        miss = log(_exposure(new[edge]) / (_exposure(old[edge]) * new[edge].growth))
        for k in range(2):
            drift[edge, k] += rate * min(max(miss, -1.0), 1.0) * change[k]


@unmanaged
def _exposure(node: np.record) -> float:
    return node.unsampled_rate * node.duration * node.pace * node.speed


@unmanaged
def _carry_splits(
    old: np.ndarray,
    new: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    table: np.ndarray,
    point: np.ndarray,
    offered: np.ndarray,
    move: int,
    extra: float,
    rng: np.random.Generator,
) -> float:
    """Make the offer's splits and work it out. Return the log Jacobian of shares and free Rs."""
    column, total = sizes.column_of(offered[0]), 0.0
    tilt = exp(extra) if move == TIGHT else 1.0
    for edge in range(len(old) // 2 - 1, -1, -1):
        was, node = old[edge], new[edge]
        growth = node.growth
        births = (growth - 1) * _exposure(was) if edge else 0.0
        place = rng.standard_exponential() / births if births > 0 else 1.0
        count, j, squeeze = 0, 0, 1.0
        while j < was.splits or place < 1:
            if count == node.room:
                return -np.inf
            split = after[node.start + count]
            if j < was.splits and before[was.start + j].place < place:
                after[node.start + count] = before[was.start + j]
                scale = 1 + (tilt - 1) * split.share
                share, squeeze, j = split.share * tilt / (scale * growth), squeeze * scale, j + 1
            else:
                split.place, split.share = place, -1.0
                share = 1 - rng.random() * (1 - 1 / growth)
                place += rng.standard_exponential() / births
            if share < 1:
                count += 1
                if share != split.share or offered[0] != point[0]:
                    state.resize(split, table, node.row, column, share)
        if tilt != 1 and count:
            total += count * extra - 2 * log(squeeze)
        node.splits, node.log_odds = count, was.log_odds
        free = isnan(old[was.left].log_abundance + old[was.right].log_abundance)
        if free and move == LOOSE and offered[0] != point[0]:
            (mean, sd), (new_mean, new_sd) = _prior_moments(was), _prior_moments(node)
            node.log_odds = new_mean + (was.log_odds - mean) * new_sd / sd
            total += log(new_sd / sd)
        state.rework(new, after, edge, offered[1], offered[2])
    return total


@unmanaged
def _prior_moments(node: np.record) -> tuple[float, float]:
    """Roughly, the mean and SD of the log odds of a node's R. A free R keeps its place in them."""
    a, b = node.left_shape, node.right_shape
    mean = log((a + 0.5) / (b + 0.5)) - 1 / a + 1 / b
    return mean, sqrt(1 / a**2 + 1 / (a + 0.5) + 1 / b**2 + 1 / (b + 0.5))


@unmanaged
def _births(old: np.ndarray, new: np.ndarray) -> float:
    """The log of the Jacobian and of the proposal ratio, for the splits that came or went."""
    total = 0.0
    for edge in range(1, len(old) // 2):
        growth = new[edge].growth
        if growth == 1:
            continue
        few, many = (old[edge], new[edge]) if growth > 1 else (new[edge], old[edge])
        factor, exposure = max(growth, 1 / growth), _exposure(few)
        term = (factor - 1) * exposure - many.splits * log(factor)
        if many.splits > few.splits:
            term -= (many.splits - few.splits) * log(exposure)
        total += term if growth > 1 else -term
    return total


@unmanaged
def _set_speeds(nodes: np.ndarray) -> None:
    nodes[0].speed = 1.0
    for edge in range(1, len(nodes) // 2):
        above = nodes[nodes[edge].parent]
        side = above.left_speed if above.left == edge else above.right_speed
        nodes[edge].speed = above.speed * above.slowing * side


@unmanaged
def _add_rates(nodes: np.ndarray, rates: np.ndarray, unsampled: bool) -> None:
    """Fill ``rates`` with the total rate of events in each gap."""
    rates.fill(0.0)
    for edge in range(1, len(rates)):
        node = nodes[edge]
        rate = (node.sampled_rate + unsampled * node.unsampled_rate) * node.speed * node.pace
        # Rates span many powers of ten, so a running sum that subtracts would cancel.
        for gap in range(np.uint64(node.parent + 1), np.uint64(edge + 1)):
            rates[gap] += rate


@unmanaged
def _carry_gaps(
    old: np.ndarray,
    new: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    rates: np.ndarray,
    move: int,
    extra: float,
) -> float:
    """Rescale each gap by the rate of the events that both states have. Return the log Jacobian."""
    _set_speeds(new)
    _add_rates(old, rates[0], move == TIGHT)
    _add_rates(new, rates[1], move == TIGHT)
    total, stretch = 0.0, exp(extra) if move == LOOSE else 1.0
    for gap in range(1, len(before)):
        factor = stretch * rates[0, gap] / rates[1, gap]
        after[gap], total = before[gap] * factor, total + log(factor)
    return total


@unmanaged
def _set_durations(nodes: np.ndarray, gaps: np.ndarray, alpha: float) -> None:
    for edge in range(len(gaps) - 1, -1, -1):
        node, duration = nodes[edge], 0.0
        for gap in range(np.uint64(node.parent + 1), np.uint64(edge + 1)):
            duration += gaps[gap]
        node.duration = duration
        state.gather(node, nodes[node.left], nodes[node.right], alpha)


@unmanaged
def _log_density(nodes: np.ndarray, eta: float) -> float:
    """The log density of the whole state. Each R that the abundances fix brings 1 / eta."""
    total, fixed = nodes[0].score - nodes[0].hazard - log(nodes[0].sampled_rate), 0
    for edge in range(len(nodes) // 2):
        node = nodes[edge]
        fixed += not isnan(nodes[node.left].log_abundance + nodes[node.right].log_abundance)
        if node.splits:
            total += node.splits * log(node.unsampled_rate * node.duration)
    return total - fixed * log(eta)


@unmanaged
def _redraw_gaps(
    nodes: np.ndarray, gaps: np.ndarray, work: np.ndarray, alpha: float, rng: np.random.Generator
) -> None:
    """Draw the gaps between nodes given all else.

    An edge with m splits has density proportional to T ** m in its duration T, which is a sum of
    gaps. Assigning each of the m factors to one gap at random makes the gaps Gamma variates.
    """
    rates, events = work[0], work[1]
    _set_speeds(nodes)
    _add_rates(nodes, rates, True)
    if gaps[1] == 0:  # a new chain, whose splits are spread evenly among the gaps
        events.fill(nodes[0].events / len(gaps))
    else:
        events.fill(1.0)
        for edge in range(1, len(gaps)):
            node = nodes[edge]
            for _ in range(node.splits):
                left, gap = rng.random() * node.duration, edge
                while left > gaps[gap] and gap > node.parent + 1:
                    left, gap = left - gaps[gap], gap - 1
                events[gap] += 1
    for gap in range(1, len(gaps)):
        gaps[gap] = rng.standard_gamma(events[gap]) / rates[gap]
    _set_durations(nodes, gaps, alpha)
