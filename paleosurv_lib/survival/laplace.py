"""A normal approximation to the default model's posterior, for studies of thousands of records."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.flatten_util import ravel_pytree
from numpyro import handlers
from numpyro.infer import init_to_feasible
from numpyro.infer.util import constrain_fn, potential_energy
from scipy.optimize import approx_fprime, minimize
from scipy.special import logit, softmax
from scipy.stats import norm

from paleosurv_lib.survival import sampled
from paleosurv_lib.survival.design import build_design
from paleosurv_lib.survival.model import ModelData, model, model_data

_QUANTILES = (0.5, 0.025, 0.975)
_RATES = 40
_NEWTON_STEPS = 10


def approximate_fit(
    species: pd.DataFrame,
    *,
    covariates: Sequence[str] = (),
    sampling: sampled.Sampling = sampled.DEFAULT_SAMPLING,
) -> pd.DataFrame:
    """Estimate alpha and the coefficients under the ``sampled`` likelihood, by Laplace's method.

    The normal curve is fitted in the sampler's coordinates, where the random effects are close
    to independent of their standard deviations. It suits records of many hundreds of species.

    Returns
    -------
    DataFrame
        ``parameter``, ``estimate`` (the median), and a 95% interval, ``lower`` and ``upper``,
        which is NaN if no mode was found.
    """
    design = build_design(species, covariates=covariates)
    record = sampled.prepare(design.species, sampling=sampling)
    data = jax.device_put(model_data(design, record, likelihood="sampled", weibull=True))

    def slopes(point: np.ndarray) -> np.ndarray:
        return np.concatenate(jax.device_get(_evaluate(point, data)[1:]))

    start = np.array(_start(data))
    size = len(start)
    # A first step of unit length would leave the region that the data allow.
    options = {"gtol": 0.02, "hess_inv0": np.eye(size) / np.sqrt(len(species))}
    mode = minimize(_energy, start, (data,), jac=True, method="BFGS", options=options).x
    gradient, centre = np.split(slopes(mode), [size])
    hessian, jacobian = np.split(approx_fprime(mode, slopes, 1e-3), [size])
    hessian = (hessian + hessian.T) / 2
    covariance = np.linalg.inv(hessian)
    if np.linalg.eigvalsh(hessian).min() <= 0 or gradient @ covariance @ gradient > 0.1:
        rows = np.column_stack([centre, np.full((len(centre), 2), np.nan)])
    elif record.missed.any():
        sd = np.sqrt(np.diag(jacobian @ covariance @ jacobian.T))
        rows = centre[:, None] + sd[:, None] * norm.ppf(_QUANTILES)
    else:
        rows = _over_sampling_rates(data, mode[:-1], hessian[:-1, :-1], jacobian[:, :-1])
    rows[0] = np.exp(rows[0])
    table = pd.DataFrame(rows, ["alpha", *design.matrix], ["estimate", "lower", "upper"])
    return table.reset_index(names="parameter")


def _over_sampling_rates(
    data: ModelData, others: np.ndarray, hessian: np.ndarray, jacobian: np.ndarray
) -> np.ndarray:
    """Quantiles of a mixture of normal curves, one for each sampling rate of a grid.

    Without a gap, the posterior of the rate is a plateau from its lower bound to the end of the
    prior. The mode is at the plateau's lower edge, where alpha is highest, so it would mislead.
    The rate is the last coordinate; the arguments hold the others, at the mode.
    """
    covariance = np.linalg.inv(hessian)
    centres, log_weights = [], []
    for share in (np.arange(_RATES, 0, -1) - 0.5) / _RATES:  # of the way through the rate's prior
        for _ in range(_NEWTON_STEPS):
            value, gradient, centre = jax.device_get(_evaluate(np.r_[others, logit(share)], data))
            step = covariance @ gradient[:-1]
            others = others - step
            if gradient[:-1] @ step < 0.01:
                break
        centres.append(centre - jacobian @ step)
        log_weights.append(-value - np.log(share * (1 - share)))
        if log_weights[-1] < max(log_weights) - 10:
            break
    sd = np.sqrt(np.diag(jacobian @ covariance @ jacobian.T))
    grid = np.linspace(np.min(centres, 0) - 3 * sd, np.max(centres, 0) + 3 * sd, 200)
    below = np.tensordot(softmax(log_weights), norm.cdf(grid, np.array(centres)[:, None], sd), 1)
    return np.array([np.interp(_QUANTILES, *pair) for pair in zip(below.T, grid.T, strict=True)])


def _energy(point: np.ndarray, data: ModelData) -> tuple[float, np.ndarray]:
    value, gradient, _ = jax.device_get(_evaluate(point, data))
    return value, gradient


def _origin(data: ModelData) -> dict[str, jax.Array]:
    """Every sampled site, at a plain starting value on the unconstrained scale."""
    feasible = handlers.substitute(handlers.seed(model, 0), substitute_fn=init_to_feasible)
    return {
        name: jnp.full(site["fn"].shape(), -1.0 if name.startswith("sigma") else 0.0)
        for name, site in handlers.trace(feasible).get_trace(data).items()
        if site["type"] == "sample" and not site["is_observed"]
    }


@jax.jit
def _start(data: ModelData) -> jax.Array:
    return ravel_pytree(_origin(data))[0]


@jax.jit
def _evaluate(point: jax.Array, data: ModelData) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Minus the log posterior, its gradient, and log alpha with the coefficients."""
    unpack = ravel_pytree(_origin(data))[1]
    value, gradient = jax.value_and_grad(lambda z: potential_energy(model, (data,), {}, unpack(z)))(
        point
    )
    sites = constrain_fn(model, (data,), {}, unpack(point), return_deterministic=True)
    return value, gradient, jnp.append(jnp.log(sites["alpha"]), sites["b"])
