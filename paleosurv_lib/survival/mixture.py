"""A Weibull survival curve as a signed mixture of exponential ones.

The chance of a fossil range is linear in the survival curve, and has a closed form when
the curve is exponential. Writing a Weibull curve as a sum of exponential curves with fixed
hazards therefore gives that chance with no integral, at any sampling rate.
"""

import jax
import jax.numpy as jnp
import numpy as np

from paleosurv_lib import runtime

runtime.configure_jax()

GRID_POINTS = 16
"""Log rates at which a function of the rate is tabulated."""


def _spread(count: int, smallest: float, centre: float, largest: float) -> np.ndarray:
    """Positive points, closest together on a log scale around ``centre``."""
    low, high = np.arcsinh(np.log([smallest / centre, largest / centre]))
    return centre * np.exp(np.sinh(np.linspace(low, high, count)))


def _least_squares(ages: np.ndarray, hazards: np.ndarray) -> np.ndarray:
    """The matrix that takes a curve at ``ages`` to the weights of ``hazards``."""
    left, singular, right = np.linalg.svd(np.exp(-np.outer(ages, hazards)), full_matrices=False)
    ridge = 1e-8  # Exponentials are nearly collinear: this bounds the weights.
    return (left * singular / (singular**2 + ridge**2)) @ right


HAZARDS = np.append(1e-7, _spread(31, 3e-3, 2.7, 1e4))
"""The hazards of the mixture's exponential curves, per bin."""

_AGES = np.append(1e-30, _spread(39, 1e-4, 2.0, 400.0))
_PROJECTION = _least_squares(_AGES, HAZARDS)


def weibull_power(age: jax.Array, alpha: jax.Array | float) -> jax.Array:
    """``age ** alpha``, kept finite, with a finite gradient at age zero."""
    power = jnp.exp(jnp.minimum(alpha * jnp.log(jnp.where(age > 0, age, 1.0)), 200.0))
    return jnp.where(age > 0, power, 0.0)


def mixture_weights(reached: jax.Array, log_rate: jax.Array, alpha: jax.Array | float) -> jax.Array:
    """Weights of `HAZARDS` for the life that remains once an age has been reached.

    Conditioning on that age keeps the relative error small far into the tail.

    Parameters
    ----------
    reached : array of shape (ages,)
        Ages already survived, in bins.
    log_rate : array of shape (rates,)
    alpha : float
        The Weibull shape.

    Returns
    -------
    array of shape (ages, rates, hazards)
    """
    start = reached[:, None]
    further = weibull_power(start + _AGES, alpha) - weibull_power(start, alpha)
    return jnp.exp(-jnp.exp(log_rate)[:, None] * further[:, None, :]) @ _PROJECTION


def highest_log_rate(alpha: jax.Array | float) -> jax.Array:
    """The log rate beyond which lives, of about 1/20 of a bin, are too short for the mixture."""
    return 3.0 * jnp.maximum(alpha, 1.0)


def rate_grid(log_rate: jax.Array) -> tuple[jax.Array, jax.Array]:
    """A grid that covers ``log_rate`` with a point to spare at each end, and positions in it.

    Its points are closest near zero, where a life is about one bin, so outliers cost little.
    """
    squeezed = jnp.arcsinh(log_rate / 3)
    low, high = jax.lax.stop_gradient((squeezed.min() - 0.01, squeezed.max() + 0.01))
    step = (high - low) / (GRID_POINTS - 3)
    return 3 * jnp.sinh(low + step * (jnp.arange(GRID_POINTS) - 1)), 1 + (squeezed - low) / step


def interpolate(table: jax.Array, row: np.ndarray, position: jax.Array) -> jax.Array:
    """Read ``table[row]`` between its grid points, by the cubic through the nearest four."""
    below = jnp.clip(position.astype(int), 1, GRID_POINTS - 3)
    t = position - below
    a, b, c, d = (table.ravel()[row * GRID_POINTS + below + step] for step in (-1, 0, 1, 2))
    return (
        t * (t - 1) * (d * (t + 1) - a * (t - 2)) / 6
        + (t + 1) * (t - 2) * (b * (t - 1) - c * t) / 2
    )
