"""Turning a user's file into text."""

from pathlib import Path

import charset_normalizer

from paleosurv_lib.errors import InputError

MOST_BYTES = 2_000_000_000

# What Excel, R and text editors write. Left free, a detector reads a short Western file with one
# accent in it as Baltic or Chinese.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "mac_roman"]


def read_bytes(path: Path) -> bytes:
    """Read a file, refusing one that is missing, empty or too large."""
    try:
        if (size := path.stat().st_size) > MOST_BYTES:
            raise InputError(f"the file has {size:,} bytes, over the limit of {MOST_BYTES:,}")
        with path.open("rb") as file:
            content = file.read(MOST_BYTES)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})") from None
    if not content:
        raise InputError("the file is empty")
    return content


def decode(content: bytes) -> str:
    """Decode text in a common encoding, with every kind of line end as a newline."""
    match = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError("not a text file: unpack it, or save it as CSV, xlsx, Newick or NEXUS")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def is_workbook(content: bytes) -> bool:
    """Tell whether a file is a zip archive, as xlsx files are."""
    return content.startswith(b"PK\x03\x04")
