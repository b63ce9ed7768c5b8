"""Species names: tidying them, and matching them between files."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from rapidfuzz import fuzz, process

from paleosurv_lib.errors import InputError, some

_SUBGENUS = re.compile(r"^(\S+?) ?\([^\W\d]+\.?\) ?(?=\S)")
_OPEN = re.compile(r"\?|<|\b(cf|aff|indet|ex gr)\b|\S spp?(\.|$)|^\S+ \(\w+\)$")
_WORD = re.compile(r"[^\W\d_]{2,}(-[^\W\d_]+)*|[^\W\d_](-[^\W\d_]+)+")
_TAIL = re.compile(r"$|\(?[^\W\d_]{3,}(?:[-.,)][^ ]*)?(?:$| (?!\d{1,3}$))|l\.$")

#: Close spellings are sought until this many pairs of names have been compared.
_MOST_COMPARISONS = 100_000_000


def tidy_name(name: str) -> str:
    """Read underscores as spaces, and remove stray spaces."""
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").split())


def keyword(text: str) -> str:
    """Reduce a category or a rank to lower case, with plain letters and no final full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split()).removesuffix(".")


def name_key(name: str) -> str:
    """Reduce a name to what counts in a match: no case, underscore, stray space or subgenus."""
    return _SUBGENUS.sub(r"\1 ", tidy_name(name)).casefold()


def species_name(name: str) -> str | None:
    """Reduce a Linnaean name to ``Genus epithet``, or give ``None`` if it is not a species.

    A subgenus is removed and a subspecies is folded into its species. Open names such as
    ``Canis sp.`` are not species, and nor are labels such as ``Canis morph 2``.
    """
    words = name_key(name).split()
    linnaean = len(words) >= 2 and all(_WORD.fullmatch(word) for word in words[:2])
    # What follows a binomial is a subspecies or an author; anything else tells species apart.
    if linnaean and not is_open_name(" ".join(words[:2])) and _TAIL.match(" ".join(words[2:])):
        return " ".join(words[:2]).capitalize()
    return None


def is_open_name(name: str) -> bool:
    """Tell whether a name leaves the species in doubt, as ``Canis cf. lupus`` does."""
    return bool(_OPEN.search(name_key(name)))


class Matches(NamedTuple):
    """The result of :func:`match_names`."""

    #: Each name that matched, and the candidate that it matched.
    found: dict[str, str]
    #: Each name that did not, and the unclaimed candidates that are spelled most like it.
    missing: dict[str, list[str]]


def match_names(names: Iterable[str], candidates: Iterable[str]) -> Matches:
    """Match names by :func:`name_key`. Close spellings are suggested, and never matched."""
    wanted, offered = _by_key(names), _by_key(candidates)
    found = {name: offered[key] for key, name in wanted.items() if key in offered}
    spare = [key for key in offered if key not in wanted]
    missing: dict[str, list[str]] = {}
    for key, name in wanted.items():
        if key not in offered:
            pool = spare if len(missing) * len(spare) < _MOST_COMPARISONS else []
            close = process.extract(key, pool, scorer=fuzz.ratio, score_cutoff=85, limit=3)
            missing[name] = [offered[match] for match, _, _ in close]
    return Matches(found, missing)


def _by_key(names: Iterable[str]) -> dict[str, str]:
    keyed: dict[str, str] = {}
    for name in names:
        if (first := keyed.setdefault(name_key(name), name)) != name:
            raise InputError(f"two names stand for the same species: {some([first, name])}")
    return keyed
