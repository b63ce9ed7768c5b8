"""How the sampler is compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("[a-z]*.py")))
_VERSION = hashlib.sha256(_SOURCES).hexdigest()[:8]


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function once, keep it on disk, and let threads run it side by side.

    numba notices an edit to a function's own file but not to the files of those that it calls,
    so the name that it is kept under carries a digest of the whole package.
    """
    function.__qualname__ += f"_{_VERSION}"
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)
