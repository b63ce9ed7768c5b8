"""Reading a file of trees, whether Newick or NEXUS."""

import re
from pathlib import Path

from paleosurv_lib.errors import InputError, within
from paleosurv_lib.read.newick import COMMENT, newick_trees
from paleosurv_lib.read.nexus import nexus_trees
from paleosurv_lib.read.text import decode, read_bytes
from paleosurv_lib.tree import Tree

MOST_TREES = 100_000

_NEXUS = re.compile(rf"(?:\s|{COMMENT})*+(?:#nexus|begin\s+\w+\s*;)", re.IGNORECASE)
_NEWICK = re.compile(rf"(?:\s|{COMMENT})*+\(")


def holds_trees(text: str) -> bool:
    """Tell whether a text starts as Newick or NEXUS does."""
    return bool(_NEXUS.match(text) or _NEWICK.match(text))


def parse_trees(text: str) -> list[Tree]:
    """Read every tree in a Newick or NEXUS text."""
    if not holds_trees(text):
        raise InputError("not a tree file: Newick starts with '(' and NEXUS with '#NEXUS'")
    trees: list[Tree] = []
    try:
        for tree in nexus_trees(text) if _NEXUS.match(text) else newick_trees(text):
            trees.append(tree)
            if len(trees) > MOST_TREES:
                raise InputError(f"there are more trees than the limit of {MOST_TREES:,}")
    except InputError as error:
        raise InputError(f"tree {len(trees) + 1}: {error}" if trees else str(error)) from None
    if not trees:
        raise InputError("the file holds no trees")
    return trees


def read_trees(path: str | Path) -> list[Tree]:
    """Read every tree in a Newick or NEXUS file, with underscores in names as spaces."""
    with within(path):
        return parse_trees(decode(read_bytes(Path(path))))
