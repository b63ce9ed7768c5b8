"""Coordinates in which a posterior is nearly a standard normal.

The default model has hundreds of correlated parameters, too many for warm-up to learn a mass matrix
from nothing. The curvature at the mode gives one at once, and the slopes met in warm-up correct it.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from paleosurv_lib.survival.mcmc.density import MANY, Density

#: No force in the frame counts for more than this. A standard normal's seldom passes 4.
MOST_FORCE = 8.0
#: The few parameters that govern the rest are the furthest from normal, and would mix the slowest.
#: They move this much faster, which barely shortens the step.
_HASTE = 1.25

#: The search for the mode starts in small boxes, where the energy is finite: (reach, evaluations).
_ROUNDS = ((2, 8), (5, 12), (15, 20), (50, 250), (100, 250), (200, 250))
_NUDGE = 0.02
_LEAST_CURVATURE = 0.3
#: In a refit, the old frame counts as this many points for each dimension.
_MEMORY = 0.5
#: A coordinate is bent if its two sides differ in steepness by this many rough standard errors.
_LOPSIDED = 1.5
_MOST_BEND = 0.8


class Frame(NamedTuple):
    """The map ``x = centre + scale * (y + bend * (sqrt(y**2 + 1) - 1))``, and y's correlations.

    A rate that the data bound on one side only has a wall there and a long tail on the other. The
    bend evens them out.
    """

    centre: np.ndarray
    scale: np.ndarray
    bend: np.ndarray
    root: np.ndarray
    """A square root of the covariance of the first coordinates of y. The rest are independent."""

    def place(self, y: np.ndarray) -> np.ndarray:
        """Find x from y."""
        return self.centre + self.scale * (y + self.bend * (np.sqrt(y * y + 1) - 1))

    def find(self, x: np.ndarray) -> np.ndarray:
        """Find y from x."""
        t, rest = (x - self.centre) / self.scale + self.bend, 1 - self.bend**2
        return (t - self.bend * np.sqrt(t**2 + rest)) / rest

    def stretch(self, y: np.ndarray) -> np.ndarray:
        """Give dx / dy."""
        return self.scale * (1 + self.bend * y / np.sqrt(y * y + 1))

    def pull(self, y: np.ndarray, slope: np.ndarray) -> tuple[float, np.ndarray]:
        """Give the log Jacobian, and turn slopes in x into those in the standard coordinates."""
        stretch, count, square = self.stretch(y), len(self.root), y * y + 1
        force = slope * stretch - self.scale * self.bend / (square * np.sqrt(square) * stretch)
        # For one point, a plain einsum wakes no threads as a matrix product would.
        force[..., :count] = np.einsum(
            "...i,ij", force[..., :count], self.root, optimize=y.ndim > 1
        )
        return np.log(stretch).sum(), force

    def velocity(self, momentum: np.ndarray) -> np.ndarray:
        """Turn a step in the standard coordinates into one in y."""
        count = len(self.root)
        return np.concatenate([np.einsum("ij,j", self.root, momentum[:count]), momentum[count:]])

    def hastened(self, chosen: np.ndarray) -> "Frame":
        """Make some of the first coordinates move faster, with all that is correlated with them."""
        axes = np.linalg.qr(self.root[chosen].T).Q
        return self._replace(root=self.root + (_HASTE - 1) * self.root @ axes @ axes.T)


def frame_at_mode(density: Density, data: Any, guesses: Mapping[str, tuple[float, float]]) -> Frame:
    """Fit a normal distribution at the mode, which is Laplace's approximation.

    ``guesses`` are a rough mean and SD for each site that is not near a standard normal.
    """
    mean, sd = np.array([guesses.get(name, (0.0, 1.0)) for name in density.names]).T
    count = int((~np.isin(density.names, MANY)).sum())
    # The mode would inflate the spread of the many effects, so that is held at its guess.
    held = np.isin(density.names[:count], [f"_sigma{name}" for name in MANY])

    def slope(z: np.ndarray) -> tuple[float, np.ndarray]:
        point = density.at(mean + sd * np.pad(z, (0, len(sd) - count)), data)
        return min(point.energy, 1e12), np.nan_to_num(point.slope * sd)[:count] * ~held

    mode, curvature = _mode_and_curvature(slope, held)
    mean[:count] += sd[:count] * mode
    values, vectors = np.linalg.eigh(curvature / np.outer(sd[:count], sd[:count]))
    root = (vectors / abs(values).clip(_LEAST_CURVATURE) ** 0.5) @ vectors.T
    sd[:count] = np.linalg.norm(root, axis=1)
    return Frame(mean, sd, 0 * sd, root / sd[:count, None])


def refitted(frame: Frame, x: np.ndarray, slope: np.ndarray, paths: int) -> Frame:
    """Correct a frame from the points, as rows, along some paths through the posterior.

    On a standard normal each point equals its slope. So the matrix that maps the slopes' covariance
    to the points' is a far steadier guide than either.
    """
    count, centre = len(frame.root), np.median(x, axis=0)
    above = x > centre
    below, beyond = (
        np.log(np.average(slope**2 + 1e-12, 0, side + 1e-9)) for side in (~above, above)
    )
    tilt, doubt = (below - beyond) / 2, _LOPSIDED / np.sqrt(paths)
    bend = np.tanh(tilt - np.sign(tilt) * doubt / 2) * (abs(tilt) > doubt)
    bend[count:] = 0
    scale = np.append(x.std(axis=0)[:count] + 0.05 * frame.scale[:count], frame.scale[count:])
    new = Frame(centre, scale, bend.clip(-_MOST_BEND, _MOST_BEND), frame.root)
    y = new.find(x)
    units = (frame.stretch(frame.find(x)) / new.stretch(y)).mean(axis=0)
    new = new._replace(root=frame.root * units[:count, None])

    force = new.pull(y, slope)[1]
    y, force = y - y.mean(axis=0), (force - force.mean(axis=0)).clip(-MOST_FORCE, MOST_FORCE)
    memory = _MEMORY * count / len(x)
    spread, steepness = (
        each.T @ each / len(x) + memory * np.eye(count)
        for each in (np.linalg.solve(new.root, y[:, :count].T).T, force[:, :count])
    )
    half, inverse = _power(steepness, 0.5), _power(steepness, -0.5)
    covariance = inverse @ _power(half @ spread @ half, 0.5) @ inverse
    own_spread, own_steepness = (each[:, count:].var(axis=0) + 5 / paths for each in (y, force))
    scale[count:] *= (own_spread / own_steepness) ** 0.25
    return new._replace(root=new.root @ _power(covariance, 0.5))


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * values.clip(1e-12) ** exponent) @ vectors.T


def _mode_and_curvature(
    slope: Callable[[np.ndarray], tuple[float, np.ndarray]], held: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Search from zero. ``held`` coordinates stay there, and get a curvature of 1."""
    mode = np.zeros(len(held))
    for reach, steps in _ROUNDS:
        bounds = np.column_stack([mode - reach, mode + reach])
        options = {"maxfun": steps, "maxcor": 30, "gtol": 0.05, "ftol": 0}
        found = minimize(slope, mode, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        mode = found.x
        if abs(found.jac).max() < 0.3:
            break
    base = slope(mode)[1]
    rows = np.array([slope(mode + _NUDGE * each)[1] - base for each in np.diag(~held * 1.0)])
    return mode, (rows + rows.T) / (2 * _NUDGE) + np.diag(held)
