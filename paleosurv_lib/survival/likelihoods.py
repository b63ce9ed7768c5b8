"""The probability of a species' span of bins, if no fossil was missed.

Both likelihoods rest on the survival function ``S(t) = exp(-rate * t**alpha)``, with age ``t``
in bins. :mod:`paleosurv_lib.survival.default.model` has the third, for records with gaps.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

# Gauss-Legendre in the square root of the time left in the first bin. The nodes crowd towards
# zero, where t**alpha has no derivative and where a high rate puts all the survivors.
_ROOTS, _ROOT_WEIGHTS = np.polynomial.legendre.leggauss(10)
_TIME_LEFT = ((_ROOTS + 1) / 2) ** 2
_WEIGHTS = _ROOT_WEIGHTS * (_ROOTS + 1) / 2
_SMALL_HAZARD = 1e-8


class Spans(NamedTuple):
    """The observed spans. Species that share a duration share its powers of age."""

    durations: np.ndarray
    """The distinct durations in bins, padded so that similar records share compiled code."""
    kind: np.ndarray
    """Each species' place in ``durations``."""
    censored: np.ndarray
    """True where the species outlives the record."""

    @classmethod
    def of(cls, duration: ArrayLike, censored: ArrayLike) -> "Spans":
        """Index each species' duration and censoring."""
        durations, kind = np.unique(np.asarray(duration, dtype=float), return_inverse=True)
        durations = np.pad(durations, (0, -len(durations) % 16), mode="edge")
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
    leaves = spans.durations - 1 + _TIME_LEFT[:, None]
    enters = jnp.maximum(leaves - 1, 0)
    rate = jnp.exp(log_rate)
    # Survival counts from the earliest entry, so that long lives at high rates do not underflow.
    start = enters[0]
    reaches = _mean_survival(rate, alpha, enters, start, spans.kind)
    outlives = _mean_survival(rate, alpha, leaves, start, spans.kind)
    # At tiny rates the difference is lost to rounding, and its first-order term is exact.
    first_order = rate * (_WEIGHTS @ (_power(leaves, alpha) - _power(enters, alpha)))[spans.kind]
    dies = jnp.where(first_order < _SMALL_HAZARD, first_order, reaches - outlives)
    chance = jnp.where(spans.censored, reaches, dies)
    return jnp.log(chance) - rate * _power(start, alpha)[spans.kind]


def _power(age: Array, alpha: ArrayLike) -> Array:
    """Return ``age**alpha``, with a derivative of zero at age zero."""
    return jnp.where(age > 0, jnp.where(age > 0, age, 1.0) ** alpha, 0.0)


@jax.custom_jvp
def _mean_survival(rate: Array, alpha: ArrayLike, ages: Array, start: Array, kind: Array) -> Array:
    """Average each species' survival from ``start`` to ``ages``, which are (node, duration)."""
    return _survival_and_slopes(rate, alpha, ages, start, kind)[0]


@_mean_survival.defjvp
def _mean_survival_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    mean, by_rate, by_alpha = _survival_and_slopes(*primals)
    return mean, by_rate * tangents[0] + by_alpha * tangents[1]


def _survival_and_slopes(
    rate: Array, alpha: ArrayLike, ages: Array, start: Array, kind: Array
) -> tuple[Array, Array, Array]:
    """Sum the value and both derivatives in one pass, which beats reverse mode threefold."""
    exposure, slope = jax.jvp(lambda a: _power(ages, a) - _power(start, a), (alpha,), (1.0,))

    def add(sums: tuple, node: tuple) -> tuple[tuple, None]:
        weight, exposure, slope = node[0], node[1][kind], node[2][kind]
        term = weight * jnp.exp(-rate * exposure)
        return (sums[0] + term, sums[1] - term * exposure, sums[2] - term * rate * slope), None

    return jax.lax.scan(add, (jnp.zeros_like(rate),) * 3, (_WEIGHTS, exposure, slope))[0]
