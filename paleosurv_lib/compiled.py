"""How the loops that suit JAX badly are compiled."""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function once, keep it on disk, and let threads run it side by side.

    numba notices an edit to a function's own file but not to the files of those that it calls,
    so the name that it is kept under carries a digest of the compiled files beside it.
    """
    function.__qualname__ += f"_{_digest(Path(inspect.getfile(function)).parent)}"
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


def unmanaged(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile an inner function that makes no arrays, so numba need not count references in it."""
    return numba.njit(error_model="numpy", _nrt=False)(function)  # type: ignore[call-overload]


@functools.cache
def _digest(folder: Path) -> str:
    sources = [path.read_bytes() for path in sorted(folder.glob("*.py"))]
    relevant = [text for text in sources if b"compiled" in text or b"numba" in text]
    return hashlib.sha256(b"".join(relevant)).hexdigest()[:8]
