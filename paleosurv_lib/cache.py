"""A disk cache for costly results, keyed on the data, the code and the settings."""

import dataclasses
import functools
import hashlib
import inspect
import pickle
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from paleosurv_lib.files import replacing
from paleosurv_lib.paths import PROJECT_DATA, cache_dir
from paleosurv_lib.provenance import Code, code_behind, source

_LIBRARIES = ("numpy", "scipy", "pandas", "jax", "numpyro", "xarray", "igraph", "rdata")


def cached[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Keep a function's results on disk.

    A result is reused while the arguments, the registry of public data, the numerical libraries,
    and the code that the function can reach are all unchanged. Two processes that want the same
    result compute it once.
    """
    signature = inspect.signature(function)

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        call = signature.bind(*args, **kwargs)
        call.apply_defaults()
        key = fingerprint((_code_fingerprint(function), dict(call.arguments)))
        path = cache_dir("results") / f"{function.__name__}-{key[:24]}.pickle"
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            # It may be absent, cut short, or of a class that has since moved to another file.
            with suppress(OSError, EOFError, pickle.UnpicklingError, ImportError, AttributeError):
                return pickle.loads(path.read_bytes())
            result = function(*args, **kwargs)
            # A module that is edited during a run may be in memory in either form.
            if all(each.read_bytes() == source(each) for each in _code(function).files):
                with replacing(path) as scratch:
                    scratch.write_bytes(pickle.dumps(result))
        return result

    return wrapper


def fingerprint(value: object) -> str:
    """Hash a value by its content, the same way in every process."""
    parts: object
    match value:
        case None | bool() | int() | float() | str() | bytes() | np.generic() | range():
            return hashlib.sha256(repr(value).encode()).hexdigest()
        case pd.DataFrame():
            parts = [(name, column) for name, column in value.items()]
        case pd.Series() | pd.Index():
            parts = (str(value.dtype), pd.util.hash_pandas_object(value).to_numpy())
        case np.ndarray():
            content = value.tolist() if value.dtype.hasobject else value.tobytes()
            parts = (str(value.dtype), value.shape, content)
        case Mapping():
            parts = sorted(map(fingerprint, value.items()))
        case set() | frozenset():
            parts = sorted(map(fingerprint, value))
        case tuple() | list():
            return fingerprint("".join(map(fingerprint, value)).encode())
        case _ if dataclasses.is_dataclass(value):
            parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
        case _:
            raise TypeError(f"cannot key a cache on a {type(value).__name__}")
    return fingerprint((type(value).__name__, parts))


@functools.cache
def _code(function: Callable[..., object]) -> Code:
    return code_behind(Path(inspect.getfile(function)), function.__qualname__.split(".")[0])


@functools.cache
def _code_fingerprint(function: Callable[..., object]) -> str:
    """Hash all that a function's result depends on, its arguments aside."""
    registry = (PROJECT_DATA / "registry.csv").read_bytes()
    versions = [version(name) for name in _LIBRARIES]
    return fingerprint((function.__qualname__, _code(function).digest, registry, versions))
