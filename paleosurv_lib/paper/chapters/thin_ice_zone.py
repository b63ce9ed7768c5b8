"""The thin ice zone: where the first extinctions take PD about as fast as they take species."""

import numpy as np
from numpy.typing import ArrayLike

EARLY_LOSS = 0.09
"""A model is on thin ice if its rarest tenth of species takes at least this fraction of the PD."""


def stated_zone(*, beta: ArrayLike, alpha: ArrayLike, eta: ArrayLike) -> np.ndarray:
    """Whether parameters lie in the zone as Maliet, Gascuel and Lambert state it."""
    return (np.less(alpha, 0) | np.less(beta, -1)) & np.greater(eta, 1)
