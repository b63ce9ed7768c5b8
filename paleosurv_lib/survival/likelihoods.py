"""The probability of a species' span of bins, if no fossil was missed.

Both likelihoods rest on the survival function ``S(t) = exp(-rate * t**alpha)``, with age ``t``
in bins. :mod:`paleosurv_lib.survival.sampled` has the third, for records with gaps.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from paleosurv_lib import runtime

runtime.configure_jax()

# Gauss-Legendre in the square root of the time left in the first bin. The nodes crowd towards
# zero, where t**alpha has no derivative and where a high rate puts all the survivors.
_ROOTS, _ROOT_WEIGHTS = np.polynomial.legendre.leggauss(12)
_TIME_LEFT = ((_ROOTS + 1) / 2) ** 2
_WEIGHTS = _ROOT_WEIGHTS * (_ROOTS + 1) / 2
_SMALL_HAZARD = 1e-8


class Spans(NamedTuple):
    """The observed spans. Species that share a duration share its powers of age."""

    durations: np.ndarray
    """The distinct durations, in bins."""
    kind: np.ndarray
    """Each species' place in ``durations``."""
    censored: np.ndarray
    """True where the species outlives the record."""

    @classmethod
    def of(cls, duration: ArrayLike, censored: ArrayLike) -> "Spans":
        """Index each species' duration and censoring."""
        durations, kind = np.unique(np.asarray(duration, dtype=float), return_inverse=True)
        return cls(durations, kind.astype(np.int32), np.asarray(censored, dtype=bool))


def paper(spans: Spans, log_rate: Array, alpha: ArrayLike) -> Array:
    """Return the log likelihood of Smits (2015), which takes a count of bins as an exact age."""
    log_age = jnp.log(spans.durations)[spans.kind]
    log_hazard = log_rate + alpha * log_age
    hazard = jnp.exp(log_hazard)  # cumulative, so that S = exp(-hazard)
    died_at_that_age = jnp.log(alpha) + log_hazard - log_age - hazard
    died_within_one_bin = jnp.log(-jnp.expm1(-hazard))
    died = jnp.where(log_age == 0, died_within_one_bin, died_at_that_age)
    return jnp.where(spans.censored, -hazard, died)


def binned(spans: Spans, log_rate: Array, alpha: ArrayLike) -> Array:
    """Return the log likelihood of spans when a species starts anywhere in its first bin.

    With ``u`` of its first bin left, a species spans ``y`` bins if it dies between the ages
    ``y - 2 + u`` and ``y - 1 + u``. This averages that chance over ``u``.
    """
    leaves = spans.durations[:, None] - 1 + _TIME_LEFT
    enters = jnp.where(leaves > 1, jnp.abs(leaves - 1) ** alpha, 0.0)
    leaves = leaves**alpha

    # Hazards count from the earliest entry, so that long lives at high rates do not underflow.
    earliest = enters[:, :1]
    rate = jnp.exp(log_rate)
    reaches = jnp.exp(-rate[:, None] * (enters - earliest)[spans.kind]) @ _WEIGHTS
    outlives = jnp.exp(-rate[:, None] * (leaves - earliest)[spans.kind]) @ _WEIGHTS
    # At tiny rates the difference is lost to rounding, and its first-order term is exact.
    first_order = rate * ((leaves - enters) @ _WEIGHTS)[spans.kind]
    dies = jnp.where(first_order < _SMALL_HAZARD, first_order, reaches - outlives)
    return jnp.log(jnp.where(spans.censored, reaches, dies)) - rate * earliest[spans.kind, 0]
