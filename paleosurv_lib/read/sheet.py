"""Finding the table in a file: its column names, what stands above them, and its cells."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from paleosurv_lib.errors import InputError, some
from paleosurv_lib.read.numbers import decimal_marks, parse_numbers, proven_mark
from paleosurv_lib.read.rows import (
    HEAD_ROWS,
    Row,
    find_delimiter,
    json_rows,
    refuse_web_page,
    text_rows,
    workbook_rows,
)
from paleosurv_lib.read.text import decode, is_workbook, read_bytes

MOST_ROWS = 5_000_000
MOST_COLUMNS = 2_000

#: What a column of species may be called, in order of preference.
SPECIES_COLUMNS = (
    *("species", "accepted_name", "tna", "binomial", "scientific_name", "species_name"),
    *("taxon", "taxon_name", "identified_name", "tip", "tip_label", "label", "name"),
)

_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>", "-", "–", "—", "?", "."})
_GUARDED = re.compile(r"'(?=[=+\-@])")


def column_key(name: str) -> str:
    """Reduce a column name to lower-case words joined by underscores."""
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


@dataclass(frozen=True)
class Sheet:
    """A table as it stands in a file. Its cells are read when :meth:`cells` asks for them."""

    #: The non-empty rows above the column names.
    preamble: list[list[str]]
    header: list[str]
    #: Empty for a workbook or JSON.
    delimiter: str
    body: Callable[[], Iterator[Row]]

    def find(self, *names: str) -> str | None:
        """Give the first of these columns that exists, whatever its case and punctuation."""
        for name in names:
            if name in self.header:
                return name
            alike = [have for have in self.header if column_key(have) == column_key(name)]
            if len(set(alike)) > 1:
                raise InputError(f"the columns {some(alike)} could each be {name!r}")
            if alike:
                return alike[0]
        return None

    def require(self, name: str) -> str:
        """As :meth:`find`, but a missing column is an error."""
        if (found := self.find(name)) is None:
            raise InputError(f"no column {name!r}; the columns are {some(self.header, 20)}")
        return found

    def cells(self, columns: Iterable[str] | None = None) -> pd.DataFrame:
        """Read columns as text, indexed by line, with blanks and ``NA`` as missing.

        Columns of one name, such as PBDB's two ``cc``, must agree if they are asked for by name.
        """
        names = list(dict.fromkeys(self.header if columns is None else columns))
        wanted = [at for at, name in enumerate(self.header) if name in names]
        lines, rows = [], []
        for line, row in self._full_rows():
            lines.append(line)
            rows.append([row[at] for at in wanted])
        index = pd.Index(lines, dtype=int, name="line")
        raw = np.array(rows, dtype=object).reshape(len(lines), len(wanted))
        table: dict[str, pd.Series] = {}
        for at, values in zip(wanted, raw.T, strict=True):
            name = self.header[at]
            column = pd.Series(_tidied(values, name), index=index, dtype="str")
            if not table.setdefault(name, column).equals(column) and columns is not None:
                raise InputError(f"two columns are called {name!r}, and they differ")
        return pd.DataFrame(table, index=index)

    def numbers(self, cells: pd.Series) -> pd.Series:
        """Convert a column of :meth:`cells` to floats."""

        def file_mark() -> str | None:
            others = (cell.strip() for _, row in islice(self.body(), HEAD_ROWS) for cell in row)
            if proven := proven_mark(others):
                return proven
            # With no proof, 1.234 is a decimal except among semicolons, where 1,234 is.
            usual, other = ",." if self.delimiter == ";" else ".,"
            return None if cells.str.contains(other, regex=False).any() else usual

        return parse_numbers(cells, file_mark)

    def _full_rows(self) -> Iterator[Row]:
        width, count = len(self.header), 0
        for line, row in self.body():
            if len(row) != width:
                if "".join(row[width:]).strip():
                    raise InputError(
                        f"line {line}: {len(row)} cells under {width} column names; a cell that "
                        f"holds {self.delimiter or ','!r} needs quotation marks"
                    )
                row = row + [""] * (width - len(row))
            if (count := count + 1) > MOST_ROWS:
                raise InputError(f"the table has more rows than the limit of {MOST_ROWS:,}")
            yield line, row


def _tidied(values: np.ndarray, name: str) -> np.ndarray:
    codes, texts = pd.factorize(values)
    missing = {""} if name == "cc" else _MISSING  # there, NA is Namibia
    stripped = [unicodedata.normalize("NFC", text.strip()) for text in texts]
    tidy = [
        None if text.casefold() in missing else text[1:] if _GUARDED.match(text) else text
        for text in stripped
    ]
    return np.array(tidy, dtype=object)[codes]


def read_sheet(path: Path) -> Sheet:
    """Open a table in delimited text, xlsx, or PBDB's JSON."""
    content = read_bytes(path)
    return workbook_sheet(content) if is_workbook(content) else text_sheet(decode(content))


def text_sheet(text: str) -> Sheet:
    """Find the table in a text."""
    refuse_web_page(text)
    if re.match(r'\s*\{\s*["}]', text):
        rows = json_rows(text)
        return _sheet(lambda: iter(rows), "")
    if text.count("\n") > MOST_ROWS + HEAD_ROWS:
        raise InputError(f"the table has more rows than the limit of {MOST_ROWS:,}")
    delimiter = find_delimiter(text)
    return _sheet(lambda: text_rows(text, delimiter), delimiter, ends_whole=text.endswith("\n"))


def workbook_sheet(content: bytes) -> Sheet:
    """Find the table in a workbook: its only sheet, or the only one that lists species."""
    sheets = {
        title: _sheet(rows.__iter__, "")
        for title, rows in workbook_rows(content).items()
        if any(_filled(row) for _, row in rows)
    }
    listing = {title: s for title, s in sheets.items() if _names_species(s.header)} or sheets
    if not listing:
        raise InputError("the workbook is empty")
    if len(listing) > 1:
        raise InputError(f"the sheets {some(listing)} each hold a table: save one on its own")
    return next(iter(listing.values()))


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _names_species(row: list[str]) -> bool:
    return any(column_key(cell) in SPECIES_COLUMNS for cell in row)


def _header_position(head: list[list[str]]) -> int:
    """Skip PBDB's preamble, or titles and notes, to the row of column names."""
    firsts = [row[0].strip() for row in head]
    if "Records:" in firsts:
        if firsts[-1] == "Records:":
            raise InputError("the download is truncated: it ends before its column names")
        return firsts.index("Records:") + 1
    if firsts[0] in ("Data Provider", "Elapsed Time", "Warning:") and max(map(_filled, head)) <= 3:
        raise InputError("the download is truncated: it ends before its column names")
    filled = [0 if row[0].startswith("# ") else _filled(row) for row in head]
    usual = np.median(filled[len(filled) // 2 :])
    wide = [at for at, count in enumerate(filled) if count >= min(usual, max(2, usual * 0.6))]
    return next((at for at in wide if _names_species(head[at])), wide[0])


def _sheet(rows: Callable[[], Iterator[Row]], delimiter: str, ends_whole: bool = True) -> Sheet:
    def non_empty() -> Iterator[Row]:
        return ((line, row) for line, row in rows() if any(map(str.strip, row)))

    head = [row for _, row in islice(non_empty(), HEAD_ROWS)]
    if not head:
        raise InputError("the file is empty")
    if (widest := max(map(len, head))) > MOST_COLUMNS:
        raise InputError(f"the table has {widest:,} columns, over the limit of {MOST_COLUMNS:,}")
    at = _header_position(head)
    header, below = [" ".join(cell.split()) for cell in head[at]], head[at + 1 :]
    if delimiter and _has_row_names(header, below):
        header.insert(0, "")
    # Unnamed columns at the right count only if something stands in them.
    while not header[-1] and not any(_filled(row[len(header) - 1 :]) for row in below):
        header.pop()
    if not _names_species(header) and sum(bool(decimal_marks(c)) for c in header) * 4 > len(header):
        raise InputError(
            f"there are no column names: the first row holds values ({some(header, 3)}). "
            "Add a row of names, or download again without `noheader`"
        )

    def body() -> Iterator[Row]:
        line, row, narrowest = 0, header, len(header)
        for line, row in islice(non_empty(), at + 1, None):
            if row != head[at] and not (row[0].startswith(("#", "```")) and len(row) < len(header)):
                yield line, row
        if line and column_key(next(filter(str.strip, row))) in ("total", "totals", "grand_total"):
            raise InputError(f"line {line}: the table ends with a row of totals; delete it")
        if not ends_whole and len(row) < narrowest and all(len(r) >= narrowest for r in below[:-1]):
            raise InputError(f"line {line}: the last row is incomplete: the file may be truncated")

    return Sheet(head[:at], header, delimiter, body)


def _has_row_names(header: list[str], below: list[list[str]]) -> bool:
    """R's write.table names one column fewer than it writes."""
    if not below or any(len(row) != len(header) + 1 or not row[-1].strip() for row in below):
        return False
    if _names_species(header):  # then the extra cell is a row number, or a stray delimiter
        return all(row[0].isdigit() for row in below)
    return not any(decimal_marks(row[0]) and not row[0].isdigit() for row in below)
