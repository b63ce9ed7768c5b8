"""Copies of the chapters for JupyterLab: plain Markdown, no outputs, and no solutions."""

import ast
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from pybtex.database import BibliographyData, parse_file
from pybtex.richtext import Text

from paleosurv_lib.book.chapter import GLUE_PREFIX
from paleosurv_lib.book.checkout import chapters, checkout_root
from paleosurv_lib.book.notebooks import read_notebook, write_notebook

_ROLE = re.compile(r"\{([\w:]+)\}`([^`]+)`")
_DIRECTIVE = re.compile(
    r"^(?P<fence>`{3,}|:{3,})\{(?P<name>[\w-]+)\} *(?P<title>[^\n]*)\n(?::[\w-]+:[^\n]*\n)*"
    r"(?P<body>.*?)^(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)
_EQUATION_LABEL = re.compile(r"\$\$ *\(([\w-]+)\)")
_TARGET = re.compile(r"^\([\w-]+\)=\n", re.MULTILINE)


def write_student_notebooks(out: Path, *, solutions: bool = False) -> tuple[list[str], list[str]]:
    """Write each chapter to ``out``, and return the names written and the names left alone.

    A file that is already there is never replaced, as it may hold a student's work.
    """
    root = checkout_root()
    references = parse_file(root / "book" / "references.bib")
    notebooks = {path.stem: read_notebook(path) for path in chapters(root)}
    written, kept = [], []
    for name, notebook in notebooks.items():
        target = out / f"{name}.ipynb"
        if target.exists():
            kept.append(target.name)
        else:
            prose = _Prose(name, notebooks, references)
            write_notebook(_student_copy(notebook, prose, solutions), target)
            written.append(target.name)
    return written, kept


def _student_copy(notebook: NotebookNode, prose: "_Prose", solutions: bool) -> NotebookNode:
    cells, exercises, in_solution = [], count(1), False

    def add_text(text: str) -> None:
        if text.strip() and (solutions or not in_solution):
            cells.append(new_markdown_cell(prose.plain(text.strip())))

    for cell in notebook.cells:
        if cell.cell_type == "code":
            tags = set(cell.metadata.get("tags", []))
            folded = {"jupyter": {"source_hidden": True}} if tags else {}
            if solutions or not in_solution:
                cells.append(new_code_cell(cell.source, metadata=folded))
            continue
        position = 0
        for match in _DIRECTIVE.finditer(cell.source):
            add_text(cell.source[position : match.start()])
            position, (name, title, body) = match.end(), match.group("name", "title", "body")
            if name == "exercise":
                add_text(f"### Exercise {next(exercises)}. {title}\n{body}")
                if not solutions:
                    cells.append(new_code_cell("# Your answer"))
            elif name.startswith("solution"):
                in_solution = True
                add_text("" if name == "solution-end" else f"**Solution.**\n{body}")
                in_solution = name == "solution-start"
            else:
                add_text(f"**{title or name.capitalize()}**\n\n{body}")
        add_text(cell.source[position:])
    return new_notebook(cells=cells, metadata={"kernelspec": notebook.metadata.kernelspec})


class _Prose:
    """Turns one chapter's MyST roles into the Markdown that JupyterLab shows."""

    def __init__(
        self, name: str, notebooks: Mapping[str, NotebookNode], references: BibliographyData
    ) -> None:
        self.name, self.notebooks, self.references = name, notebooks, references
        prose = "\n".join(cell.source for cell in notebooks[name].cells)
        labels = _EQUATION_LABEL.findall(prose)
        self.equations = {label: number for number, label in enumerate(labels, start=1)}

    def plain(self, text: str) -> str:
        text = _EQUATION_LABEL.sub(lambda m: rf"\tag{{{self.equations[m[1]]}}} $$", text)
        return _ROLE.sub(lambda m: self._role(m[1], m[2]), _TARGET.sub("", text))

    def _role(self, role: str, content: str) -> str:
        label, _, target = content.removesuffix(">").rpartition("<")
        if role == "glue:text":
            return self._glued(content)
        if role.startswith("cite"):
            cited = [self._citation(key.strip()) for key in content.split(",")]
            if role == "cite:t":
                return ", ".join(f"{who} ({year})" for who, year in cited)
            return "(" + "; ".join(f"{who} {year}" for who, year in cited) + ")"
        if role == "doc" and target in self.notebooks:
            title = self.notebooks[target].cells[0].source.partition("# ")[2].partition("\n")[0]
            return f"[{label.strip() or title}]({target}.ipynb)"
        if role == "doc":
            return label.strip() or f"the book's page *{Path(target).name.replace('_', ' ')}*"
        if role == "eq":
            return f"({self.equations.get(content, content)})"
        return label.strip() or f"`{content}`"

    def _glued(self, content: str) -> str:
        other, _, key = content.rpartition("::")
        key, _, form = key.partition(":")
        for cell in self.notebooks[Path(other).stem or self.name].cells:
            for output in cell.get("outputs", []):
                if output.get("metadata", {}).get("scrapbook", {}).get("name") == key:
                    text = output.data[f"{GLUE_PREFIX}text/plain"]
                    value = ast.literal_eval(text) if text[0] in "'\"" else text
                    if not form or form.endswith("s"):
                        return value
                    return format(int(value) if form.endswith("d") else float(value), form)
        raise KeyError(f"{self.name} pastes {key}, which is not glued")

    def _citation(self, key: str) -> tuple[str, str]:
        entry = self.references.entries[key]
        names = [str(Text.from_latex(" ".join(p.last_names))) for p in entry.persons["author"]]
        few = len(names) <= 2 and "others" not in names
        return " and ".join(names) if few else f"{names[0]} et al.", entry.fields["year"]
