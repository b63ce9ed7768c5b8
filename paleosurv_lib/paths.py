"""Where the package keeps its own tables, and where it caches."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parent

#: The registry, published values and stored results: inside a wheel, or beside a checkout.
PROJECT_DATA = PACKAGE / "data" if (PACKAGE / "data").is_dir() else PACKAGE.parent / "data"


def cache_dir(name: str) -> Path:
    """Return a folder of the user's cache, which ``$PALEOSURV_CACHE`` moves."""
    root = os.environ.get("PALEOSURV_CACHE") or platformdirs.user_cache_dir("paleosurv")
    return Path(root).expanduser() / name
