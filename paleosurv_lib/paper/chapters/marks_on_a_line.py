"""The model as the paper first describes it: marks on a line, and cuts that separate them.

It holds for beta > -1 only, and uses none of the rates in `paleosurv_lib.shapes.splitting`,
which makes it an independent check on them.
"""

from typing import NamedTuple

import numpy as np

from paleosurv_lib.errors import InputError
from paleosurv_lib.shapes.splitting import check_count, check_parameters


class Cut(NamedTuple):
    """One step of the construction."""

    low: float
    """The left end of the interval that was chosen."""
    high: float
    """Its right end."""
    at: float
    """Where it was cut."""
    sampled: bool
    """Whether marks lie on both sides, so that the cut is a node of the tree."""


def cut_intervals(
    *, beta: float, alpha: float, tips: int, seed: int = 0
) -> tuple[np.ndarray, list[Cut]]:
    """Throw a mark for each species on (0, 1), and cut until each is alone; return both."""
    check_parameters(beta=beta, alpha=alpha)
    check_count("tips", tips, least=2, most=10_000)
    if beta < -0.99:
        raise InputError(f"cutting an interval directly needs beta of -0.99 or more, not {beta:g}")
    rng = np.random.default_rng(seed)
    marks = np.sort(rng.random(tips))
    crowded, cuts = [(0.0, 1.0)], []
    while crowded:
        log_weights = alpha * np.log([high - low for low, high in crowded])
        low, high = crowded.pop(np.argmax(log_weights + rng.gumbel(size=len(crowded))))
        at = low + (high - low) * rng.beta(beta + 1, beta + 1)
        left, right = np.diff(np.searchsorted(marks, [low, at, high]))
        cuts.append(Cut(low, high, at, sampled=left > 0 and right > 0))
        crowded += [side for side, n in (((low, at), left), ((at, high), right)) if n > 1]
    return marks, cuts
