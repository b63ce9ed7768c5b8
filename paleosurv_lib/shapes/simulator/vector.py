"""Array tools for the simulator, where JAX's general ones are slow on a CPU."""

import math
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

LANES = 128
"""The number of jobs that `run_jobs` advances at once."""

type Draws = Callable[[int], Array]
"""Gives the first, second... uniform random number of every lane."""

type State = list[Array]
"""The values that a job keeps."""


def uniform(key: Array, counter: Array) -> Array:
    """Numbers in (0, 1): output ``counter`` of the SplitMix64 generator whose state is ``key``.

    Each is a few integer operations that fuse with the code that uses it.
    """
    z = key + counter.astype(jnp.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
    mantissa = (z ^ (z >> 31)) >> 12
    one_to_two = lax.bitcast_convert_type(mantissa | np.uint64(0x3FF << 52), jnp.float64)
    return one_to_two - (1 - 2.0**-53)


def draws(key: Array, turn: Array, lanes: int) -> Draws:
    """Up to four fresh uniform numbers for each lane, at one turn of a loop."""
    counter = (turn.astype(jnp.int64) * lanes + jnp.arange(lanes)) * 4
    return lambda which: uniform(key, counter + which)


def look_up(table: Array, *index: Array) -> Array:
    """``table[index]``, without the handling of negative and outlying indices."""
    return table.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def run_jobs(
    key: Array,
    step: Callable[[Array, State, Draws], tuple[State, Array]],
    fresh: list[float],
    jobs: tuple[int, Array],
    size: int,
) -> State:
    """Run many loops of unequal length, and return their final states, by job.

    A lane that ends one job takes up another at once, so none waits for the slowest, as the
    lanes of a vectorised ``while_loop`` do.

    Parameters
    ----------
    key
        The state of the random generator.
    step
        Takes each lane's job number, state and draws; returns its new state, and if it is done.
    fresh
        The state in which a job starts.
    jobs
        The first job, and the one after the last.
    size
        The number of rows to return. Rows that are not jobs hold zeros.
    """
    first, stop = jobs

    # Each value has an array of its own: XLA would repeat shared work for every column of one.
    def advance(carry: tuple[Array, Array, State, State]) -> tuple[Array, Array, State, State]:
        turn, job, state, results = carry
        state, done = step(jnp.minimum(job, stop - 1), state, draws(key, turn, LANES))
        row = jnp.where(job < stop, job, size)
        results = [
            old.at[row].set(new, mode="drop") for old, new in zip(results, state, strict=True)
        ]
        state = [jnp.where(done, *pair) for pair in zip(fresh, state, strict=True)]
        return turn + 1, job + LANES * done, state, results

    start = (
        jnp.array(0),
        first + jnp.arange(LANES),
        [jnp.full(LANES, value, float) for value in fresh],
        [jnp.zeros(size) for _ in fresh],
    )
    return lax.while_loop(lambda carry: carry[1].min() < stop, advance, start)[-1]


def ranks(values: Array, tie_break: Array) -> Array:
    """The rank of each value in its column; ``tie_break`` numbers the rows of each column.

    In short columns, counting the smaller values is faster than sorting. The tie-break then
    replaces each value's last ten bits at most, so that one comparison serves for both.
    """
    rows = len(values)
    if rows > 800:
        order = jnp.lexsort((jnp.broadcast_to(tie_break, values.shape), values), axis=0)
        places = jnp.arange(rows)[:, None]
        return jnp.put_along_axis(jnp.zeros_like(order), order, places, axis=0, inplace=False)
    bits = lax.bitcast_convert_type(values, jnp.int64)
    keys = jnp.where(bits < 0, bits ^ np.int64(2**63 - 1), bits)
    keys = (keys & -(1 << rows.bit_length())) | tie_break
    block = math.gcd(rows, 25)

    def count(step: Array, rank: Array) -> Array:
        return rank + sum(keys > key for key in lax.dynamic_slice_in_dim(keys, block * step, block))

    return lax.fori_loop(0, rows // block, count, jnp.zeros(keys.shape, jnp.int64))
