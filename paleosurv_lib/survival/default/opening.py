"""A change of variables for a record that opens with many species. The posterior is the same.

The record fixes how many were found in its first period, but not whether they were born then or
before, nor whether they were many and poorly sampled or few and well sampled. That is a thin,
curved ridge, which would force short steps on the sampler. So the sampler moves the number found
in place of the births, and the ridge is straight.
"""

import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from numpyro.distributions import Normal

from paleosurv_lib.survival.default.layout import Layout
from paleosurv_lib.survival.default.sums import Inputs

#: The prior of the log rate of births before the record, against their mean within it.
BEFORE = (-1.0, 2.0)
#: With fewer deaths in the first period, the ridge is too broad to matter.
_CROWDED = 50


def is_crowded(layout: Layout) -> bool:
    """Say whether a record needs the change."""
    return layout.histories.dated and layout.events[1] >= _CROWDED


def straightened(
    layout: Layout, x: Inputs, births: Array, log_rates: Array, first: Array, sigma: Array
) -> tuple[Inputs, Array, Array]:
    """Rescale all births up to the end of the first period, and move their priors along.

    ``log_rates`` are those of the periods, and ``first`` is the first one's before they were
    centred. The shift depends only on what it leaves unchanged, so it has no Jacobian.
    """
    grid, (older, younger) = layout.grid, layout.histories.timeline.edges[:2]
    share = grid.lived([older, younger])[:, 0] / (older - younger)
    (present,) = np.nonzero(share)
    due = share[present] * jnp.diff(x.effort[layout.moments(np.array([older, younger]))])
    # Roughly the chance of a find, over all levels of ease.
    shift = log_rates[1] - jnp.log(x.chance[:, present].mean(axis=0) @ (due / (1 + due)))

    moved = log_rates.at[:2].add(shift) - shift / (len(log_rates) - 1)
    priors = Normal(jnp.array([BEFORE[0], 0]), jnp.array([BEFORE[1], sigma]))
    old, new = jnp.array([[log_rates[0], first], [moved[0], first + shift]])
    numpyro.factor("_opening", (priors.log_prob(new) - priors.log_prob(old)).sum())
    by_life, by_node = (1 + jnp.expm1(shift) * (at > younger) for at in (grid.lives[0], grid.birth))
    return x._replace(chance=x.chance * by_life), births * by_node, moved
