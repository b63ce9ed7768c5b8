"""Say what a file holds, as the commands will read it."""

from pathlib import Path
from typing import Any

import pandas as pd

from paleosurv_lib.errors import within
from paleosurv_lib.read.occurrences import holds_occurrences, sheet_occurrences
from paleosurv_lib.read.sheet import Sheet, text_sheet, workbook_sheet
from paleosurv_lib.read.text import decode, is_workbook, read_bytes
from paleosurv_lib.read.trees import holds_trees, parse_trees
from paleosurv_lib.tree import Tree


def inspect_file(path: str | Path) -> dict[str, Any]:
    """Describe a file of occurrences, of trees, or any other table."""
    with within(path):
        content = read_bytes(Path(path))
        if is_workbook(content):
            return _describe_table(workbook_sheet(content))
        text = decode(content)
        if holds_trees(text):
            return _describe_trees(parse_trees(text))
        return _describe_table(text_sheet(text))


def _describe_trees(trees: list[Tree]) -> dict[str, Any]:
    tree, dated = trees[0], trees[0].length is not None
    return {
        "kind": "tree",
        "trees": len(trees),
        "tips": tree.n_tips,
        "height": float(f"{tree.height:.12g}") if dated else None,
        "ultrametric": tree.ultrametric if dated else None,
        "polytomies": tree.polytomies,
        "labels": sorted(tree.labels),
    }


def _describe_table(sheet: Sheet) -> dict[str, Any]:
    if not holds_occurrences(sheet):
        columns = [name for name in sheet.header if name]
        return {"kind": "table", "rows": len(sheet.cells([])), "columns": columns}
    found = sheet_occurrences(sheet, extra=())
    ages = found.table[["max_ma", "min_ma"]]
    oldest, youngest = ages.max(axis=None), ages.min(axis=None)
    return {
        "kind": "occurrences",
        "rows": len(found.table) + len(found.dropped),
        "species": found.table.species.nunique(),
        "oldest_ma": None if pd.isna(oldest) else float(oldest),
        "youngest_ma": None if pd.isna(youngest) else float(youngest),
        "partial": found.partial,
        "notes": found.notes,
    }
