"""Cutting a file into rows of cells: delimited text, an Excel workbook, or PBDB's JSON."""

import csv
import html
import io
import json
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from paleosurv_lib.errors import InputError
from paleosurv_lib.read.text import MOST_BYTES

#: A row's line in the file, and its cells.
Row = tuple[int, list[str]]

#: The column names are looked for in this many rows.
HEAD_ROWS = 300

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_RECORDS_LINE = re.compile(r'^"?Records:"?[,;\t ]*$', re.MULTILINE)
_SEPARATOR_LINE = re.compile(r'"?sep=([,;\t|])"?[,;\t]*\n', re.IGNORECASE)
_WHOLLY_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def find_delimiter(text: str) -> str:
    """Choose the delimiter that cuts the most lines into the same number of cells."""
    if declared := _SEPARATOR_LINE.match(text):
        return declared[1]
    records = _RECORDS_LINE.search(text, 0, 100_000)
    body = _LINE.finditer(text, records.end() if records else 0)
    lines = [line for match in islice(body, HEAD_ROWS) if (line := match[0][:100_000].strip("\n"))]

    def widths(delimiter: str) -> Counter[int]:
        cut = (next(csv.reader([x], delimiter=delimiter, skipinitialspace=True)) for x in lines)
        return Counter(map(len, cut))

    def agreement(delimiter: str) -> int:
        return max((n for width, n in widths(delimiter).items() if width > 1), default=0)

    # In a tie the comma loses, since it also stands in numbers and in prose.
    best = max("\t;,|", key=agreement)
    if 2 * agreement(best) < len(lines) and min(spaced := widths(" ")) > 1 and len(spaced) <= 2:
        return " "  # R's write.table
    return best if agreement(best) else ","


def text_rows(text: str, delimiter: str) -> Iterator[Row]:
    """Yield the rows of delimited text."""
    if delimiter == "\t" and _one_row_a_line(text):
        # PBDB quotes nothing in TSV, so a quotation mark there must not join cells or lines.
        for number, match in enumerate(_LINE.finditer(text), start=1):
            yield number, [_unquoted(cell) for cell in match[0].rstrip("\n").split("\t")]
        return
    last = ""
    lines = (last := match[0] for match in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        number = reader.line_num + 1
        try:
            yield number, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "expected after" in str(error) and reader.line_num == number and _paired(last):
                # Text after a closing quotation mark, as in: "Canis" dirus
                yield number, next(csv.reader([last], delimiter=delimiter, skipinitialspace=True))
            elif "end of data" in str(error):
                cause = "the file ends inside an unclosed quotation: it may be truncated"
                raise InputError(f"line {number}: {cause}") from None
            else:
                cause = f"a quotation mark is not closed, or a cell is too long ({error})"
                raise InputError(f"line {number}: {cause}") from None


def _paired(line: str) -> bool:
    return line.count('"') % 2 == 0 and len(line) < csv.field_size_limit()


def _one_row_a_line(text: str) -> bool:
    """Tell whether all lines from the first of full width have that width."""
    tabs = [match[0].count("\t") for match in _LINE.finditer(text) if match[0].strip()]
    return bool(tabs) and len(set(tabs[tabs.index(max(tabs)) :])) == 1 and tabs.count(max(tabs)) > 1


def _unquoted(cell: str) -> str:
    if cell.startswith('"') and _WHOLLY_QUOTED.fullmatch(cell):
        return cell[1:-1].replace('""', '"')
    return cell


def workbook_rows(content: bytes) -> dict[str, list[Row]]:
    """Read the rows of each visible sheet of an xlsx file."""
    import openpyxl  # slow to import, and most files are text

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
                raise InputError(f"the workbook unpacks to over the limit of {MOST_BYTES:,} bytes")
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not read
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheets = {}
            for sheet in workbook.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs record them wrongly
                    sheets[sheet.title] = [
                        (number, [_cell_text(cell) for cell in cells])
                        for number, cells in enumerate(sheet.values, start=1)
                    ]
    except InputError:
        raise
    except Exception as error:  # openpyxl lets each of its parsers' own errors through
        raise InputError(f"not a readable xlsx workbook ({error})") from None
    return sheets


def json_rows(text: str) -> list[Row]:
    """Lay a PBDB download in JSON out as its CSV form would be; records count from 1."""
    try:
        download = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the JSON is damaged or truncated ({error})") from None
    if download.get("errors"):
        raise InputError(f"the download is an error message, not data: {download['errors']}")
    records = download.get("records")
    if not isinstance(records, list) or not all(isinstance(each, dict) for each in records):
        raise InputError("this JSON is not a PBDB download: it has no list of records")
    if not records:
        raise InputError("the query returned no records")
    parameters, notices = download.get("parameters"), download.get("warnings")
    head = [[f"Records {k.title()}", download.get(f"records_{k}")] for k in ("found", "returned")]
    if isinstance(parameters, dict):
        head += [["", name, value] for name, value in parameters.items()]
    if isinstance(notices, list):
        head += [["Warning:", notice] for notice in notices]
    columns = list(dict.fromkeys(name for record in records for name in record))
    rows = [(0, row) for row in [*head, ["Records:"], columns]]
    rows += [(at, list(map(record.get, columns))) for at, record in enumerate(records, start=1)]
    return [(number, [_cell_text(cell) for cell in cells]) for number, cells in rows]


def _cell_text(value: object) -> str:
    return "" if value is None else str(value)


def refuse_web_page(text: str) -> None:
    """Refuse the error page that a failed download leaves, quoting its reasons."""
    if re.match(r"\s*<(!doctype|html)", text, re.IGNORECASE):
        reasons = re.findall(r"<(?:title|li)>([^<]{1,200})", text[:10_000], re.IGNORECASE)
        said = "; ".join(html.unescape(reason).strip() for reason in reasons[:4])
        raise InputError(
            f"this is a web page, not data: the download failed with an error ({said})"
        )
