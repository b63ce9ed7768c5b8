"""Chains of Hamiltonian Monte Carlo, in a frame where the posterior is nearly a standard normal.

There a path of a known length ends at a nearly independent draw, so NUTS's search for the length,
and its long compilation, can be saved. ``benchmarks/fitter.py`` measures that against NumPyro's.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import ceil
from typing import Any

import jax
import numpy as np
from scipy.special import ndtri
from tqdm import tqdm

from paleosurv_lib import runtime
from paleosurv_lib.survival.mcmc.density import Density, Draws, Model
from paleosurv_lib.survival.mcmc.frame import frame_at_mode, refitted
from paleosurv_lib.survival.mcmc.path import Draw, Path, follow

#: The most numbers that are kept of past paths, for refitting the frame.
_MOST_KEPT = 4_000_000
_LEAST_STEP, _LONGEST_STEP = 0.01, 0.6
_ACCEPTANCE = 0.75
#: The share of warm-up that is over at each tuning. The last sets the step alone.
_TUNINGS = (0.12, 0.3, 0.56, 0.85, 1.0)
_BLOCK = 50  # draws between returns to the progress bar


class Chains:
    """Markov chains on a NumPyro model, with one argument from ``data`` for each chain."""

    def __init__(
        self,
        model: Model,
        data: Sequence[Any],
        *,
        guesses: Mapping[str, tuple[float, float]],
        warmup: int,
        seed: int,
        bar: tqdm,
    ) -> None:
        self._data, self._bar = jax.device_put(list(data)), bar
        self._density = Density(model, self._data[0])
        self._frame = frame = frame_at_mode(self._density, self._data[0], guesses)
        self._hastened = np.isin(self._density.names[: len(frame.root)], list(guesses))
        self._rngs, size = np.random.default_rng(seed).spawn(len(data)), len(frame.centre)
        starts = [frame.place(frame.velocity(rng.uniform(-1.2, 1.2, size))) for rng in self._rngs]
        self._points = list(map(self._density.at, starts, self._data))
        self._step = min(0.9 / size**0.25, _LONGEST_STEP)
        self._seen: deque[np.ndarray] = deque()
        self._acceptances: list[list[float]] = []
        self._tune(warmup)

    def draw(self, count: int, *, every: int = 1) -> tuple[Draws, int]:
        """Run on, and keep one draw in ``every``. Return the sites and the divergences."""
        self._bar.total += ceil(count / 2)
        blocks, divergences = [], 0
        for start in range(0, count, _BLOCK):
            size = min(_BLOCK, count - start)
            chains = self._run(ceil(size / 2))
            divergences += sum(path.draws[-1].diverging for paths in chains for path in paths)
            drawn = ([draw for path in paths for draw in path.draws] for paths in chains)
            if kept := [
                own for each in drawn if (own := each[-size:][(-start - 1) % every :: every])
            ]:
                block = {
                    name: np.array([[getattr(draw, name) for draw in own] for own in kept])
                    for name in Draw._fields
                }
                blocks.append(self._density.sites(block.pop("packed")) | block)
        sites = {n: np.concatenate([block.pop(n) for block in blocks], 1) for n in [*blocks[0]]}
        return sites, divergences

    def retune(self) -> None:
        """Refit the step and the frame to what the chains have seen since warm-up."""
        self._set_step(most=1.2)
        self._refit()

    def _set_step(self, *, most: float) -> None:
        """Set the step from the acceptance since the last call. The worst chain counts more."""
        rates = np.mean(self._acceptances, axis=0)
        rate = np.clip((3 * rates.mean() + rates.min()) / 4, 1e-9, 0.99)
        # A path's error in energy is normal, with an SD that goes as the square of the step.
        change = np.sqrt(ndtri(_ACCEPTANCE / 2) / ndtri(rate / 2))
        self._step = float(np.clip(self._step * min(change, most), _LEAST_STEP, _LONGEST_STEP))
        self._acceptances = []

    def _refit(self) -> None:
        if len(self._seen) > 10:
            x, slope = np.concatenate(self._seen).swapaxes(0, 1)
            self._frame = refitted(self._frame, x, slope, len(self._seen))

    def _run(self, count: int) -> list[list[Path]]:
        frame = self._frame.hastened(self._hastened)

        def run(chain: int) -> list[Path]:
            at, paths = partial(self._density.at, data=self._data[chain]), []
            for _ in range(count):
                paths.append(follow(self._points[chain], at, frame, self._step, self._rngs[chain]))
                self._points[chain] = paths[-1].end
            return paths

        with ThreadPoolExecutor(min(len(self._points), runtime.cores())) as pool:
            chains = list(pool.map(run, range(len(self._points))))
        self._bar.update(count)
        for paths in zip(*chains, strict=True):
            self._acceptances.append([path.acceptance for path in paths])
            self._seen += (path.visited for path in paths if path.visited.size)
        kept = sum(each.size for each in self._seen)
        while kept > _MOST_KEPT:
            kept -= self._seen.popleft().size
        return chains

    def _tune(self, warmup: int) -> None:
        """Set one step and one frame for all the chains."""
        counts = np.diff(np.round(warmup * np.array([0, *_TUNINGS]))).astype(int)
        for stage, count in enumerate(counts[:-1]):
            self._run(count)
            self._set_step(most=1.5)
            self._refit()
            # The first paths are still on their way in, and each stage has a better frame.
            self._seen = deque(list(self._seen)[-count * len(self._points) :] if stage else ())
        self._run(counts[-1])
        self._set_step(most=1.15)
