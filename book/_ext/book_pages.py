"""The book's own Sphinx extension: the scorecard, and alternative text for figures."""

from pathlib import Path
from typing import Any

from docutils import nodes
from PIL import Image
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

from paleosurv_lib.book.notebooks import read_notebook


class Scorecard(SphinxDirective):
    """Tabulate the claims that the named chapters scored when they ran."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        lines = ["| Claim, and the rule that judges it | Published | Ours | Verdict |", "|-|-|-|-|"]
        for name in " ".join(self.content).split():
            path = Path(self.env.srcdir, "notebooks", f"{name}.ipynb")
            self.env.note_dependency(str(path))
            outputs = [out for cell in read_notebook(path).cells for out in cell.get("outputs", [])]
            for output in outputs:
                for claim in output.get("metadata", {}).get("scorecard", []):
                    row = {key: _literal(text) for key, text in claim.items()}
                    link = f"[{row['Claim']}](../notebooks/{name}.ipynb)"
                    cells = [f"{link} *{row['Rule']}*", row["Published"], row["Ours"]]
                    lines.append(f"| {' | '.join(cells)} | **{row['Verdict']}** |")
        holder = nodes.container(classes=["scorecard-page"])
        holder += self.parse_text_to_nodes("\n".join(lines))
        return [holder]


def _literal(text: str) -> str:
    return "".join(f"\\{mark}" if mark in "\\`*_[]<>|$" else mark for mark in text)


def describe_figures(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Give each figure the description that ``chapter.show`` stored inside its PNG."""
    outputs = Path(app.outdir).parent / "jupyter_execute"  # where MyST-NB writes them
    for image in doctree.findall(nodes.image):
        if (path := outputs / Path(image["uri"]).name).exists():
            with Image.open(path) as picture:
                image["alt"] = picture.info.get("Description", "")
        if not image.get("alt"):
            logging.getLogger(__name__).warning("a figure has no alt text", location=docname)


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_directive("scorecard", Scorecard)
    app.connect("doctree-resolved", describe_figures)
    return {"parallel_read_safe": True}
