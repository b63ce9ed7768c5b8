"""The splitting rule of Maliet, Gascuel and Lambert: its parameters, weights and rates.

A clade of ``n`` species meets two kinds of split. A *sampled* split leaves species on both
sides and is a node of the tree. An *unsampled* split leaves them all on one side, and only
narrows the clade's interval. The rates underflow for large ``beta``, so all are given as logs.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import integrate, special

from paleosurv_lib.errors import InputError

EPSILON = 0.001
"""Unsampled splits that shrink an interval by less than ``exp(-EPSILON)`` are ignored."""

MAX_PARAMETER = 1e6
"""The largest size of beta, alpha or eta. The model has reached its limit long before."""

MAX_TIPS = 400_000
"""The most tips of a simulated tree."""

DEPTHS = ("yule", "kingman")
"""The models of node depths that can be laid on a ranked shape."""


def check_parameters(*, beta: float, alpha: float = 0.0, eta: float = 1.0) -> None:
    """Raise ``InputError`` unless ``beta > -2``, ``eta >= 0`` and all three are finite."""
    for name, value in {"beta": beta, "alpha": alpha, "eta": eta}.items():
        if not np.isfinite(value):
            raise InputError(f"{name} must be a finite number, not {value}")
    if beta <= -2:
        raise InputError(f"beta must be greater than -2, not {beta:g}")
    if eta < 0:
        raise InputError(f"eta must be 0 or more, not {eta:g}")
    for name, value in {"beta": beta, "alpha": alpha, "eta": eta}.items():
        if abs(value) > MAX_PARAMETER:
            raise InputError(f"{name} must be at most {MAX_PARAMETER:,.0f} in size, not {value:g}")


def check_count(name: str, value: int, *, least: int, most: int) -> None:
    """Raise ``InputError`` unless ``value`` is a whole number from ``least`` to ``most``."""
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value}")


def log_split_weight(beta: float, n: ArrayLike, k: ArrayLike) -> np.ndarray:
    """Log of C(n, k) B(beta + 1 + k, beta + 1 + n - k), the weight of a split into k and n - k."""
    n, k = np.asarray(n), np.asarray(k)
    log_choose = -np.log(n + 1) - special.betaln(k + 1, n - k + 1)
    return log_choose + special.betaln(beta + (k + 1), beta + (n - k + 1))


def split_probabilities(beta: float, n: int) -> np.ndarray:
    """The chance that a clade of ``n`` species puts 1, 2, ... ``n - 1`` of them on the left."""
    return special.softmax(log_split_weight(beta, n, np.arange(1, n)))


def log_sampled_rate(beta: float, tips: int) -> np.ndarray:
    """Log of a_n, the total weight of the sampled splits of a clade of n species.

    Returns
    -------
    numpy.ndarray
        Indexed by n, from 0 to ``tips``. Entries 0 and 1 are ``-inf``.
    """
    terms = np.log(2) + special.betaln(beta + 2, beta + np.arange(2, tips + 1))
    return np.concatenate([[-np.inf, -np.inf], np.logaddexp.accumulate(terms)])


def log_unsampled_density(beta: float | np.ndarray, n: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Log rate density of unsampled splits that shrink the interval of n species by exp(-y)."""
    n, y = np.asarray(n), np.asarray(y)
    return np.log(2) - (n + beta + 1) * y + beta * np.log(-np.expm1(-y))


def log_unsampled_rate(beta: float, tips: int) -> np.ndarray:
    """Log of lambda_n, the rate of unsampled splits with ``y > EPSILON`` in a clade of n species.

    Returns
    -------
    numpy.ndarray
        Indexed by n, from 0 to ``tips``. Entries 0 and 1 are ``-inf``.
    """
    a = beta + np.arange(3, tips + 2)
    if beta > -0.5:
        rates = _log_incomplete_beta(a, beta + 1)
    else:
        # The integral for n is not an incomplete Beta function when beta <= -1, but its excess
        # over the integral for n + 1 is. One quadrature therefore gives the whole table.
        terms = np.append(_log_incomplete_beta(a[:-1], beta + 2), _log_last_rate(beta, tips))
        rates = np.logaddexp.accumulate(terms[::-1])[::-1]
    return np.concatenate([[-np.inf, -np.inf], rates])


def _log_incomplete_beta(a: np.ndarray, b: float) -> np.ndarray:
    """Log of twice the integral of u^(a-1) (1-u)^(b-1) from 0 to exp(-EPSILON)."""
    with np.errstate(divide="ignore"):
        return np.log(2 * special.betainc(a, b, np.exp(-EPSILON))) + special.betaln(a, b)


def _log_last_rate(beta: float, n: int) -> float:
    """Log of lambda_n by quadrature over log y, for negative beta."""
    peak = log_unsampled_density(beta, n, EPSILON)
    area, _ = integrate.quad(
        lambda t: np.exp(t + log_unsampled_density(beta, n, np.exp(t)) - peak),
        np.log(EPSILON),
        np.log(EPSILON + 50 / (n + beta + 1)),
        epsabs=0,
        epsrel=1e-10,
    )
    return float(peak + np.log(area))


def log_share(log_odds: ArrayLike, eta: float) -> np.ndarray:
    """Log of R^eta / (R^eta + (1 - R)^eta), the share of abundance, from log(R / (1 - R))."""
    return special.log_expit(eta * np.asarray(log_odds))


def interval_rates(depths: str, tips: int) -> np.ndarray:
    """Rates of the exponential intervals in which a tree has 2, 3, ... ``tips`` lineages.

    Yule ages are sorted Exp(1) draws, whose gaps are exponential with rates 1, 2, 3...
    """
    if depths not in DEPTHS:
        raise InputError(f"depths must be {' or '.join(DEPTHS)}, not {depths!r}")
    lineages = np.arange(2.0, tips + 1)
    return lineages - 1 if depths == "yule" else lineages * (lineages - 1) / 2
