"""The model in JAX: a batch of ranked trees with abundances, and their PD-loss curves.

The paper picks one interval at a time. Giving every interval its own exponential clock is the
same process, and lets the work be done in stages: the shape, the fraction at each node, the
unsampled splits on each branch, and last the times, whose order is the ranking.

Arrays are (node, tree), with room for ``capacity`` tips. The first ``capacity`` rows are for
inner nodes, in preorder, and the second for tips. The number of tips and the parameters are
values, not shapes, so changing them does not recompile.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from paleosurv_lib.shapes.simulator.envelopes import Envelope, Tables
from paleosurv_lib.shapes.simulator.vector import (
    Draws,
    State,
    draws,
    look_up,
    ranks,
    run_jobs,
    uniform,
)

STREAMS = 5
"""The number of random keys that `grow` takes."""

# Without this, XLA works a value out again, random numbers and all, for everything that uses it.
_once = lax.optimization_barrier


class Model(NamedTuple):
    """The parameters, and the tables that follow from them."""

    beta: Array
    alpha: Array
    eta: Array
    tips: Array
    tables: Tables
    interval_rates: Array
    """The rate of the interval below the node of each rank; infinite past the last."""


class Forest(NamedTuple):
    """A batch of trees."""

    parent: Array
    """For inner nodes and tips."""
    age: Array
    """For inner nodes and tips."""
    children: Array
    """For inner nodes: (side, node, tree)."""
    log_abundance: Array
    """For tips; not normalised."""
    turn: Array
    """For tips: 0 for the first to die, 1 for the second..."""


def _propose(envelope: Envelope, n: Array, draw: Draws) -> tuple[Array, Array]:
    """A point under the step function for clades of size n, and the log of its height there."""
    cells = envelope.alias.shape[1]
    spot = _once(draw(0) * cells)
    picked = spot.astype(int)
    alias = look_up(envelope.alias.ravel(), n * cells + picked)
    cell = jnp.where(spot - picked < alias - jnp.floor(alias), picked, alias.astype(int))
    place = _once(n * cells + cell)
    start, width, log_bound = (look_up(table.ravel(), place) for table in envelope[:3])
    return start + width * draw(1), log_bound


def _shapes(key: Array, model: Model, capacity: int, trees: int) -> tuple[Array, Array, Array]:
    """Split the clades in preorder: each node's size, its smaller side, and its two children."""
    tree, factor = jnp.arange(trees), model.tables.log_factor

    def smaller_side(turn: Array, n: Array) -> tuple[Array, Array]:
        def attempt(carry: tuple[Array, Array]) -> tuple[Array, Array]:
            turn, chosen = carry
            draw = draws(key, turn, trees)
            point, log_bound = _propose(model.tables.split, n, draw)
            k = jnp.clip(point.astype(int), 1, n // 2)
            chance = jnp.exp(look_up(factor, k) + look_up(factor, n - k) - log_bound)
            kept = draw(2) * (1 + (2 * k == n)) < chance
            return turn + 1, jnp.where((chosen == 0) & kept, k, chosen)

        return lax.while_loop(lambda c: c[1].min() == 0, attempt, (turn, jnp.zeros_like(n)))

    def split(node: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        turn, clades, smaller = carry
        n, first_tip = _once(clades[node].T)
        turn, k = smaller_side(turn, n)
        sizes = jnp.stack([k, n - k])
        rows = jnp.where(sizes > 1, jnp.stack([node + jnp.ones_like(k), node + k]), capacity)
        daughters = jnp.stack([sizes, jnp.stack([first_tip, first_tip + k])], axis=-1)
        return turn, clades.at[rows, tree].set(daughters, mode="drop"), smaller.at[node].set(k)

    clades = jnp.zeros((capacity, trees, 2), int).at[0, :, 0].set(model.tips)
    start = jnp.array(0), clades, jnp.zeros((capacity, trees), int)
    _, clades, k = lax.fori_loop(0, model.tips - 1, split, start)
    n, first_tip, node = clades[..., 0], capacity + clades[..., 1], jnp.arange(capacity)[:, None]
    left = jnp.where(k > 1, node + 1, first_tip)
    right = jnp.where(n - k > 1, node + k, first_tip + k)
    return n, k, jnp.where(n > 0, jnp.stack([left, right]), 2 * capacity)


def _log_odds(key: Array, model: Model, n: Array, k: Array) -> Array:
    """Draw log(R / (1 - R)) at each node, by Cheng's (1978) rejection method for Beta variates."""
    a, b = (model.beta + (1 + k)).ravel(), (model.beta + (1 + n - k)).ravel()
    slope = jnp.where(a > 1, jnp.sqrt((2 * a * b - a - b) / (a + b - 2)), a)
    constants = a, b, slope

    def attempt(job: Array, _: State, draw: Draws) -> tuple[State, Array]:
        a, b, slope = (look_up(values, job) for values in constants)
        u = draw(0)
        v = jnp.log(u / (1 - u)) / slope
        log_mean = jnp.maximum(v, 0) + jnp.log(
            (a * jnp.exp(jnp.minimum(v, 0)) + b * jnp.exp(-jnp.maximum(v, 0))) / (a + b)
        )
        return [v], 4 * u * u * draw(1) < jnp.exp((a + slope) * v - (a + b) * log_mean)

    (v,) = run_jobs(key, attempt, [0], (0, (model.tips - 1) * n.shape[1]), n.size)
    return (v + jnp.log(a / b)).reshape(n.shape)


def _branches(key: Array, model: Model, n: Array) -> tuple[Array, Array, Array]:
    """Run each clade from its birth to its node, through its unsampled splits.

    Candidate splits come at the rate of the envelope, and those above the true density are
    ignored. Returns the logs of the width kept, of the abundance kept, and of the time that a
    clade born with unit width would take.
    """
    beta, alpha, tables, sizes = model.beta, model.alpha, model.tables, n.ravel()

    def event(job: Array, state: State, draw: Draws) -> tuple[State, Array]:
        shrunk, lost, wait, pace = state
        n = look_up(sizes, job)
        sampled = look_up(tables.sampled_chance, n)
        excess = draw(2) - sampled  # above zero, the event is a candidate unsampled split
        y, log_bound = _propose(tables.shrinkage, n, draw)
        y, log_bound, excess, sampled, n = _once((y, log_bound, excess, sampled, n))
        log_odds = jnp.log(jnp.exp(y) - 1)  # of the empty side
        chance = 2 * jnp.exp(beta * log_odds - (n + 2 * beta + 1) * y - log_bound)
        real = (excess > 0) & (excess < chance * (1 - sampled))
        # The wait is counted in units of the longest mean wait so far, so it cannot overflow.
        change = jnp.exp(-jnp.abs(alpha) * y * real)
        state = [
            shrunk + y * real,
            lost + _softplus(model.eta * log_odds) * real,
            (wait - pace * jnp.log(draw(3))) * jnp.where(alpha > 0, change, 1),
            pace * jnp.where(alpha > 0, 1, change),
        ]
        return state, excess <= 0

    trees = n.shape[1]
    below_root = trees, (model.tips - 1) * trees
    states = run_jobs(key, event, [0, 0, 0, 1], below_root, n.size)
    shrunk, lost, wait, _ = (values.reshape(n.shape) for values in states)
    log_wait = jnp.log(wait) + jnp.maximum(alpha, 0) * shrunk - look_up(tables.log_rate, n)
    return -shrunk, -lost, log_wait


def _softplus(x: Array) -> Array:
    """``log(1 + exp(x))``, to an absolute error of 1e-16; cheaper than `jax.nn.softplus`."""
    return jnp.maximum(x, 0) + jnp.log(1 + jnp.exp(-jnp.abs(x)))


@partial(jax.jit, static_argnames="trees")
def grow(keys: Array, model: Model, rarest_first: Array, *, trees: int) -> Forest:
    """Draw a batch of trees, with an order of extinction: rarest first, or else at random."""
    capacity = len(model.interval_rates)
    node, tree = jnp.arange(capacity)[:, None], jnp.arange(trees)
    n, k, children = _shapes(keys[0], model, capacity, trees)
    log_odds = _log_odds(keys[1], model, n, k)
    width_kept, abundance_kept, log_wait = _branches(keys[2], model, n)

    # What each node takes from its parent, found through its place among the children.
    place = jnp.zeros((2 * capacity, trees), int)
    place = place.at[children, tree].set(2 * node + jnp.arange(2)[:, None, None], mode="drop")
    parent, side = place // 2, place % 2
    odds = look_up(log_odds, parent, tree) * (1 - 2 * side)
    log_share = -_softplus(-model.eta * odds)
    above, log_fraction = parent[:capacity], -_softplus(-odds[:capacity])
    log_wait -= model.alpha * log_fraction

    # With very negative alpha, a wait vanishes beside the time before it, and times tie. The
    # limit is that a clade splits to the end before its slower sister starts.
    sister = look_up(children, 1 - side[:capacity], above, tree)
    sisters_wait = look_up(log_wait, jnp.minimum(sister, capacity - 1), tree)
    slower = (log_wait > sisters_wait) | ((log_wait == sisters_wait) & (side[:capacity] == 1))
    delay = jnp.where(slower, look_up(n, above, tree) - n, 1)

    steps = [log_fraction + width_kept, log_share[:capacity] + abundance_kept, delay, log_wait]
    _, clade_abundance, tie_break, log_time = _descend(model, above, steps)
    inner = node < model.tips - 1
    rank = ranks(jnp.where(inner, log_time, jnp.inf), jnp.where(inner, tie_break.astype(int), node))
    intervals = -jnp.log(uniform(keys[3], node * trees + tree)) / model.interval_rates[:, None]
    age = look_up(lax.cumsum(intervals, reverse=True), rank, tree)

    # The jitter breaks the exact ties of eta = 0 at random.
    log_abundance = look_up(clade_abundance, parent[capacity:], tree) + log_share[capacity:]
    jitter = uniform(keys[4], node * trees + tree)
    safety = jnp.where(rarest_first, log_abundance + 1e-8 * jitter, jitter)
    turn = ranks(jnp.where(node < model.tips, safety, jnp.inf), node)
    return Forest(parent, jnp.pad(age, [(0, capacity), (0, 0)]), children, log_abundance, turn)


def _descend(model: Model, parent: Array, steps: State) -> State:
    """Add up log width, log abundance, tie-break and time, from the root to each inner node."""
    tree = jnp.arange(parent.shape[1])

    def extend(node: Array, totals: State) -> State:
        before = [look_up(total, parent[node], tree) for total in totals]
        row = [total + step[node] for total, step in zip(before, steps, strict=True)]
        log_wait = steps[3][node] - model.alpha * before[0]
        row[3] = jnp.maximum(log_wait, before[3]) + _softplus(-jnp.abs(log_wait - before[3]))
        return [total.at[node].set(new) for total, new in zip(totals, row, strict=True)]

    root = [*map(jnp.zeros_like, steps[:3]), jnp.full_like(steps[3], -jnp.inf)]
    return lax.fori_loop(1, model.tips - 1, extend, root)


@jax.jit
def loss_curves(forest: Forest, tips: Array) -> Array:
    """The fraction of PD lost after 1, 2, ... extinctions, as (extinctions, tree)."""
    capacity, trees = forest.turn.shape
    node, tree = jnp.arange(2 * capacity)[:, None], jnp.arange(trees)

    def gather_last(step: Array, last: Array) -> Array:
        node = tips - 2 - step
        daughters = _once(look_up(last, forest.children[:, node], tree))
        return last.at[node].set(jnp.maximum(*daughters))

    last = lax.fori_loop(0, tips - 1, gather_last, jnp.pad(forest.turn, [(capacity, 0), (0, 0)]))
    used = (node < tips - 1) | ((node >= capacity) & (node < capacity + tips))
    length = (look_up(forest.age, forest.parent, tree) - forest.age) * used
    lost = jnp.zeros((capacity, trees)).at[last, tree].add(length).cumsum(axis=0)
    return lost / lost[tips - 1]
