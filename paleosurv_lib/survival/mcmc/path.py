"""One iteration of a chain: a path through the posterior, and the two draws that it gives.

The path keeps a constant speed, and the slope only turns it (Robnik, Cohn-Gordon and Seljak 2025).
That allows longer steps than ordinary Hamiltonian paths do. Any point on it that Metropolis's rule
accepts is a draw from the posterior (Nishimura and Dunson 2020), so the middle is kept as well as
the end, at no cost.
"""

from collections.abc import Callable
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from paleosurv_lib.survival.mcmc.density import Point
from paleosurv_lib.survival.mcmc.frame import MOST_FORCE, Frame

#: On a standard normal pi / 2 would do. The longer paths serve the directions that are not normal.
_LENGTHS = (1.7, 5.0)
#: Errors in energy. Past the first, a point does not inform the frame. Past the second, the step is
#: halved. Past the third, when it may be halved no more, the path has diverged.
_STRAY, _LOST, _DIVERGENT = 3.0, 5.0, 1_000.0
_HALVINGS = 3
_MOST_PUSH = 1.5 * MOST_FORCE


class Draw(NamedTuple):
    """The recorded sites at a point, and how the stretch of path before it went."""

    packed: np.ndarray
    diverging: bool
    n_steps: int


class Path(NamedTuple):
    """What an iteration leaves."""

    end: Point
    draws: tuple[Draw, Draw]
    acceptance: float
    """That of the first try, by which the step is tuned."""
    visited: np.ndarray
    """(point, 2, coordinate) Each point on the way, with its slope."""


class _Trip(NamedTuple):
    """A path at one length of step, as far as it kept its energy."""

    points: list[Point]
    errors: list[float]
    heading: np.ndarray | None
    """At the end, if that was reached."""


def follow(
    start: Point,
    at: Callable[[np.ndarray], Point],
    frame: Frame,
    step: float,
    rng: np.random.Generator,
) -> Path:
    """Set out in a random direction, for a random length, in steps of at most ``step``.

    Where the posterior is too sharply curved for that step, a chain would stick. So a path that
    loses its energy is tried again in halved steps. That is exact if the way back would need just
    as many halvings.
    """
    length, allowed = rng.uniform(*_LENGTHS), rng.exponential()
    # A path on a line could not turn, so the heading has one more dimension, which is flat.
    heading, steps = rng.normal(size=len(start.x) + 1), ceil(length / step)
    heading /= np.linalg.norm(heading)
    travel, trips = partial(_travel, at, frame, length, steps), []
    for halvings in range(_HALVINGS + 1):
        trips.append(last := travel(start, heading, halvings))
        if last.heading is not None:
            break
    first, half, end = trips[0], ceil(steps / 2), start
    if last.heading is not None and last.errors[-1] < allowed:
        trips += [travel(last.points[-1], -last.heading, fewer) for fewer in range(halvings)]
        if all(back.heading is None for back in trips[halvings + 1 :]):
            end = last.points[-1]

    reached = len(first.points) >= half and first.errors[half - 1] < allowed
    taken = sum(len(trip.points) + (trip.heading is None) for trip in trips)
    draws = (
        Draw((first.points[half - 1] if reached else start).packed, False, taken // 2),
        Draw(end.packed, last.heading is None, taken - taken // 2),
    )
    along = zip(last.points, last.errors, strict=True)
    visited = [(point.x, point.slope) for point, error in along if error < _STRAY]
    acceptance = 0.0 if first.heading is None else np.exp(min(-first.errors[-1], 0))
    return Path(end, draws, acceptance, np.array(visited[:: 2**halvings]))


@np.errstate(all="ignore")
def _travel(
    at: Callable[[np.ndarray], Point],
    frame: Frame,
    length: float,
    steps: int,
    start: Point,
    heading: np.ndarray,
    halvings: int,
) -> _Trip:
    """Step along a path until it ends, or its errors in energy span too wide a range."""
    heading, y, size = heading.copy(), frame.find(start.x), len(start.x)
    stride, cap = length / (steps << halvings) * size**0.5, _MOST_PUSH * 2**halvings

    def pull(point: Point) -> tuple[float, np.ndarray]:
        log_stretch, slope = frame.pull(y, point.slope)
        # Any force keeps the method exact. A capped one does not fling a path off a steep wall.
        force = np.append(-slope.clip(-cap, cap), 0)
        return point.energy - log_stretch, stride / 2 / size * force

    trip, (budget, push) = _Trip([], [], None), pull(start)
    least, most, widest = 0.0, 0.0, _LOST if halvings < _HALVINGS else _DIVERGENT
    for _ in range(steps << halvings):
        budget -= size * _turn(heading, push)
        y += frame.velocity(stride * heading[:-1])
        point = at(frame.place(y))
        energy, push = pull(point)
        budget -= size * _turn(heading, push)
        error = energy - budget
        if not most - widest < error < least + widest:
            return trip
        least, most = min(least, error), max(most, error)
        trip.points.append(point)
        trip.errors.append(error)
    return trip._replace(heading=heading)


def _turn(heading: np.ndarray, push: np.ndarray) -> float:
    """Turn a unit vector towards a push, in place. Return the log of what that shrinks it by."""
    strength = np.sqrt(push @ push) + 1e-300
    along, cosh, sinh = heading @ push / strength, np.cosh(strength), np.sinh(strength)
    norm = cosh + along * sinh
    heading += (sinh + along * (cosh - 1)) / strength * push
    heading /= norm
    return np.log(norm)
