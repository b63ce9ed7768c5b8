"""A trait that changes how often a species is found, as well as how long it lives.

Widespread species leave more fossils, so more of their lives are seen. With one sampling rate for
all species, that would pass for longer life.

The ``sampled`` likelihood takes one set of rates for all species. So each species is treated as a
mixture of those whose standardised trait is -1, 0 and 1 (the mean, and two SDs either side),
weighted by how near it is to each.
"""

import jax
import jax.numpy as jnp
import numpy as np

from paleosurv_lib.survival import sampled

LEVELS = np.array([-1.0, 0.0, 1.0])

SLOPE_SD = 1.0
"""The prior SD of the trait's effect on the log sampling rate."""


def level_weights(trait: jax.Array | np.ndarray) -> jax.Array:
    """Each species' share in each of the `LEVELS`, as (level, species)."""
    return jnp.maximum(1 - jnp.abs(jnp.clip(trait, -1, 1) - LEVELS[:, None]), 1e-300)


def log_likelihood(
    record: sampled.Record,
    log_rate: jax.Array,
    alpha: jax.Array | float,
    rates: jax.Array,
    *,
    trait: jax.Array | np.ndarray,
    slope: jax.Array,
) -> jax.Array:
    """The ``sampled`` log likelihood, with ``rates`` multiplied by ``exp(slope * trait)``."""

    def at(shift: jax.Array) -> jax.Array:
        shifted = jnp.where(record.barren, rates, rates * jnp.exp(shift))
        return sampled.log_likelihood(record, log_rate, alpha, shifted)

    return jax.nn.logsumexp(jax.vmap(at)(slope * LEVELS) + jnp.log(level_weights(trait)), axis=0)
