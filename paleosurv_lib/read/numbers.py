"""Reading a column of numbers, with either decimal mark and any grouping of thousands."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from paleosurv_lib.errors import InputError, some

_GROUPING_SPACE = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"


def _number(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]++|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{2}})*(?:[{group}][0-9]{{3}})+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+){_EXPONENT}")


_NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
_GROUP = {".": ",", ",": "."}


def _bare(text: str) -> str:
    return _GROUPING_SPACE.sub("", text).replace("−", "-")


def decimal_marks(text: str) -> frozenset[str]:
    """Give the decimal marks under which a text is a number: none, one or both."""
    bare = _bare(text)
    return frozenset(mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(bare))


def proven_mark(texts: Iterable[str]) -> str | None:
    """Find the one decimal mark that some of these texts require, if there is one."""
    required = {mark for marks in map(decimal_marks, texts) if len(marks) == 1 for mark in marks}
    return required.pop() if len(required) == 1 else None


def parse_numbers(cells: pd.Series, file_mark: Callable[[], str | None]) -> pd.Series:
    """Convert text cells, indexed by line, to floats.

    ``file_mark`` is asked only if the column alone leaves a value such as ``1,234`` in doubt.
    """
    codes, texts = pd.factorize(cells)

    def refuse(text: str, cause: str) -> InputError:
        line = cells.index[codes == texts.get_loc(text)][0]
        return InputError(f"line {line}, column {cells.name!r}: {some([text])} {cause}")

    marks = {".", ","}
    for text in texts.tolist():
        if not (possible := decimal_marks(text)):
            raise refuse(text, "is not a number")
        marks &= possible
        if not marks:
            raise refuse(text, "has another decimal mark than the numbers above it")
    mark = min(marks)
    if len(marks) > 1 and (doubt := next((t for t in texts if "." in t or "," in t), None)):
        mark = file_mark() or ""
        if not mark:
            raise refuse(doubt, "is ambiguous: remove thousands separators, or add a decimal")
    plain = [_bare(text).replace(_GROUP[mark], "").replace(mark, ".") for text in texts.tolist()]
    values = np.array([*map(float, plain), np.nan])
    if np.isinf(values).any():
        raise refuse(texts[np.isinf(values).argmax()], "is too large a number")
    return pd.Series(values[codes], index=cells.index, name=cells.name)
