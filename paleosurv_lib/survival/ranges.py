"""A species table's ranges and gaps, checked and laid out for the ``sampled`` likelihood."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import jax
import numpy as np
import pandas as pd

from paleosurv_lib.errors import InputError

Sampling = Literal["constant", "by_bin"]

MAX_BINS = 1_000
LOWEST_FIXED_RATE = 0.01

EXTINCT, SEEN_LAST, SEEN_LATER = range(3)
"""How a range ends: no later find; censored at a find; or known to reach its last bin or beyond."""

_ENDLESS = 1e6


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Record:
    """The ranges of a fossil record. Bins count forwards in time, from 0.

    Species with the same first bin, last bin and ending share a cell, and each row of cells
    has one duration. Sizes are rounded up so that similar records share compiled code.
    """

    cell: np.ndarray
    """(species,) Each species' place in the flattened cells."""
    duration: np.ndarray
    """(rows,) Bins spanned. The first row is always 1."""
    first: np.ndarray
    """(rows, columns) First bin."""
    ending: np.ndarray
    """(rows, columns) How the range ends."""
    gap_species: np.ndarray
    """(gaps,) The species of each empty bin inside a range; padding points past the last."""
    gap_bin: np.ndarray
    """(gaps,) The bin of each gap."""
    crossing: np.ndarray
    """(bins,) Species found both before and after each bin."""
    missed: np.ndarray
    """(bins,) Those of them not found in it."""
    barren: np.ndarray
    """(bins,) Whether a bin holds no finds where many were due, so has no sampling at all."""
    number: np.ndarray
    """(bins,) The table's own number for each bin."""
    bins_after: np.ndarray
    """Bins that were searched after the last one, and hold nothing."""
    fixed_rate: np.ndarray
    """The sampling rate, if it is given."""
    sampling: str = field(metadata={"static": True})
    """``fixed``, ``constant`` or ``by_bin``."""


class _Timeline(NamedTuple):
    """Where a table's ranges lie in time."""

    first: np.ndarray
    number: np.ndarray
    bins_after: float


def prepare(
    species: pd.DataFrame, *, sampling_rate: float | None = None, sampling: Sampling = "constant"
) -> Record:
    """Check a species table and lay it out for the ``sampled`` likelihood.

    The record ends in the last bin that any species reaches, if that bin is where most
    censored species end and most that end there are censored; cohorts may be numbered in either
    direction. Otherwise, as with labelled cohorts, the search for fossils is taken to go on
    after every extinct species' last find. It also goes on if a censored species has no find
    in its last bin, since only a later find can have shown that it was alive.

    Parameters
    ----------
    species : DataFrame
        ``duration`` and ``censored``; ``cohort`` if known; and, unless the rate is given,
        ``bins_found`` or ``found_in``.
    sampling_rate : float, optional
        A fixed number of finds per species per bin.
    sampling : {"constant", "by_bin"}
        A rate for each bin needs ``found_in``, a gap and no fixed rate; else it is constant.
    """
    if sampling not in ("constant", "by_bin"):
        raise InputError(f"sampling must be 'constant' or 'by_bin', not {sampling!r}")
    if sampling_rate is not None and not LOWEST_FIXED_RATE <= sampling_rate < np.inf:
        raise InputError(
            f"the sampling rate must be a finite number of finds per species per bin, at least "
            f"{LOWEST_FIXED_RATE}, not {sampling_rate}"
        )
    duration = species["duration"].to_numpy(int)
    censored = species["censored"].to_numpy(bool)
    _require(species, duration <= MAX_BINS, f"spans more than {MAX_BINS:,} bins: use wider bins")
    if "found_in" in species:
        timeline, finds = _read_finds(species, duration, censored)
    else:
        timeline = _read_cohorts(species, duration, censored)
        finds = _spread_finds(species, duration, rate_known=sampling_rate is not None)

    owner, step = _steps(duration)
    bins = timeline.first[owner] + step
    inside = (step > 0) & (step < duration[owner] - 1)
    gap = inside & ~finds
    if sampling_rate is not None or "found_in" not in species or not gap.any():
        sampling = "constant"
    crossing, missed, found = (
        np.bincount(bins[chosen], minlength=len(timeline.number)) for chosen in (inside, gap, finds)
    )
    goes_on = not finds[np.cumsum(duration) - 1].all()
    ending = np.where(censored, SEEN_LATER if goes_on else SEEN_LAST, EXTINCT)
    padding = _round_up(gap.sum() + 1, len(species)) - gap.sum()
    return Record(
        *_cells(duration, timeline.first, ending),
        gap_species=np.pad(owner[gap], (0, padding), constant_values=len(species)),
        gap_bin=np.pad(bins[gap], (0, padding)),
        crossing=crossing,
        missed=missed,
        barren=_barren(crossing, missed, found) & (sampling == "by_bin"),
        number=timeline.number,
        bins_after=np.asarray(_ENDLESS if goes_on else timeline.bins_after, float),
        fixed_rate=np.asarray(sampling_rate or 0.0, float),
        sampling=sampling if sampling_rate is None else "fixed",
    )


def _require(species: pd.DataFrame, sound: np.ndarray, problem: str) -> None:
    """Refuse the table, naming the first species that is not ``sound``."""
    if not sound.all():
        row = int(np.argmin(sound))
        name = species["species"].iloc[row] if "species" in species else f"row {row + 1}"
        raise InputError(f"{name} {problem}")


def _steps(duration: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every bin of every range: its species, and how many bins it lies after the first."""
    owner = np.repeat(np.arange(len(duration)), duration)
    return owner, np.arange(len(owner)) - (np.cumsum(duration) - duration)[owner]


def _spread_finds(species: pd.DataFrame, duration: np.ndarray, *, rate_known: bool) -> np.ndarray:
    """Finds in every bin of every range, from counts. At one rate, their places do not matter."""
    if "bins_found" in species:
        count = pd.to_numeric(species["bins_found"], errors="coerce").to_numpy(float)
        _require(
            species,
            (count % 1 == 0) & (count >= np.minimum(duration, 2)) & (count <= duration),
            "has an impossible bins_found: it must be a whole number that counts the first "
            "and last bins, and is at most the duration",
        )
    elif rate_known:
        count = duration
    else:
        raise InputError(
            "the sampled likelihood must know how complete the record is: add a bins_found "
            "column (bins with a find, ends included), or give --sampling-rate as finds per "
            "species per bin, or as 'complete'"
        )
    owner, step = _steps(duration)
    return (step < count[owner] - 1) | (step == duration[owner] - 1)


def _read_finds(
    species: pd.DataFrame, duration: np.ndarray, censored: np.ndarray
) -> tuple[_Timeline, np.ndarray]:
    """The timeline, and the finds in every bin of every range, from ``found_in``."""
    text = species["found_in"].astype("str").fillna("").str.strip()
    _require(
        species,
        text.str.fullmatch(r"\d{1,9}(\.0)?(\s+\d{1,9})*").to_numpy(bool),
        "has an unreadable found_in: it must list bin numbers, oldest first, as in '7 5 4'",
    )
    listed = text.reset_index(drop=True).str.split().explode()
    owner, number = listed.index.to_numpy(), listed.to_numpy(float).astype(int)
    starts = np.diff(owner, prepend=-1) > 0
    direction = 1 if np.sign(np.diff(number)[~starts[1:]]).sum() > 0 else -1
    start = number[starts]
    step = direction * (number - start[owner])
    in_order = (starts | (np.diff(step, prepend=0) > 0)) & (step < duration[owner])
    reaches_end = np.bincount(owner, step == duration[owner] - 1) > 0
    _require(
        species,
        (np.bincount(owner, ~in_order) == 0) & (reaches_end | censored),
        "has a found_in that does not run from its first bin to its last, oldest first",
    )
    if "bins_found" in species:
        count = pd.to_numeric(species["bins_found"], errors="coerce").to_numpy(float)
        _require(species, count == np.bincount(owner), "has a bins_found at odds with its found_in")
    timeline = _timeline(start, direction, duration, censored)
    if timeline is None:
        raise InputError(f"found_in spans more than {MAX_BINS:,} bins: use wider bins")
    if direction < 0 and not censored.any():
        timeline = timeline._replace(bins_after=max(timeline.number[-1] - 1, 0))
    finds = np.zeros(duration.sum(), bool)
    finds[(np.cumsum(duration) - duration)[owner] + step] = True
    return timeline, finds


def _read_cohorts(species: pd.DataFrame, duration: np.ndarray, censored: np.ndarray) -> _Timeline:
    """The timeline that the cohorts imply; failing that, one where all ranges start together."""
    if "cohort" in species:
        cohort = pd.to_numeric(species["cohort"].astype("str"), errors="coerce").to_numpy(float)
        if np.isfinite(cohort).all() and (cohort % 1 == 0).all():
            for direction in (-1, 1):
                timeline = _timeline(cohort.astype(int), direction, duration, censored)
                if timeline is not None and timeline.bins_after == 0:
                    return timeline
    return _Timeline(np.zeros_like(duration), np.arange(duration.max()) + 1, _ENDLESS)


def _timeline(
    start: np.ndarray, direction: int, duration: np.ndarray, censored: np.ndarray
) -> _Timeline | None:
    """Ranges whose bin numbers change by ``direction`` with time; None if they span too many."""
    origin = (direction * start).min()
    first = direction * start - origin
    reach = first + duration
    if reach.max() > MAX_BINS:
        return None
    at_end = reach == reach.max()
    ends_there = 2 * (at_end & censored).sum() > max(at_end.sum(), censored.sum())
    number = direction * (origin + np.arange(reach.max()))
    return _Timeline(first, number, 0.0 if ends_there else _ENDLESS)


def _barren(crossing: np.ndarray, missed: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Bins without a find, where the other bins' sampling gives that a chance under 1 in 1,000."""
    sampled = found > 0
    miss = (missed[sampled].sum() + 1) / (crossing[sampled].sum() + 2)
    return ~sampled & (crossing * np.log(miss) < np.log(1e-3))


def _round_up(count: int, step: int) -> int:
    return -(-int(count) // step) * step


def _cells(
    duration: np.ndarray, first: np.ndarray, ending: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The fields ``cell``, ``duration``, ``first`` and ``ending`` of a `Record`."""
    durations = np.union1d(duration, [1])
    kinds, kind = np.unique(np.stack([duration, first, ending]), axis=1, return_inverse=True)
    row = np.searchsorted(durations, kinds[0])
    column = np.arange(len(row)) - np.searchsorted(row, row)
    bins = (first + duration).max()
    rows, columns = len(durations), column.max() + 1
    shape = min(_round_up(rows, 16), bins), min(_round_up(columns, 16), max(columns, bins))
    cells = np.zeros((2, *shape), int)
    cells[:, row, column] = kinds[1:]
    durations = np.pad(durations, (0, shape[0] - len(durations)), constant_values=1)
    return (row * shape[1] + column)[kind], durations, cells[0], cells[1]
