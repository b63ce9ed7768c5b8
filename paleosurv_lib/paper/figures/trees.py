"""Pictures of small dated trees: their shapes, abundances and lost branches."""

from collections.abc import Mapping, Sequence
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import toyplot.svg
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from paleosurv_lib.diversity.loss import loss_curve
from paleosurv_lib.paper.book.picture import labelled_html
from paleosurv_lib.paper.chapters.living_losses import last_to_go
from paleosurv_lib.paper.chapters.marks_on_a_line import Cut
from paleosurv_lib.plots import style
from paleosurv_lib.shapes.simulator.simulated_tree import SimulatedTree
from paleosurv_lib.tree import Tree


def rows(tree: Tree) -> np.ndarray:
    """Each node's height on the page, from 0 to 1, with smaller sisters below larger ones."""
    first, used = np.zeros((2, tree.n_nodes))
    for node in np.argsort(tree.clade_size[1:], kind="stable") + 1:
        first[node] = used[tree.parent[node]]
        used[tree.parent[node]] += tree.clade_size[node]
    row = Tree(tree.parent, first, tree.labels).depth * tree.is_tip
    for node in range(tree.n_nodes - 1, 0, -1):
        row[tree.parent[node]] += row[node] / tree.n_children[tree.parent[node]]
    return (row + 0.5) / tree.n_tips


def outline(tree: Tree, shown: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The branches above the ``shown`` nodes, as a broken line; x is age over the root's age."""
    node = np.arange(1, tree.n_nodes) if shown is None else np.flatnonzero(shown[1:]) + 1
    age, row, parent = 1 - tree.depth / tree.height, rows(tree), tree.parent[node]
    gap = np.full(len(node), np.nan)
    x = np.column_stack([age[parent], age[parent], age[node], gap])
    y = np.column_stack([row[parent], row[node], row[node], gap])
    return x.ravel(), y.ravel()


def tree_axes(ax: Axes, *, margin: float = 0.03) -> None:
    """Prepare axes for an `outline`, with time running from the root to the present."""
    ax.set(xlim=(1.03, -margin), ylim=(-0.01, 1.01), yticks=[], xlabel="Age (root = 1)")
    ax.set_xticks([1, 0.5, 0], ["1", "0.5", "0"])
    ax.spines["left"].set_visible(False)
    ax.spines["bottom"].set_bounds(1, 0)


def _panels(count: int, columns: int, height: float) -> tuple[Figure, np.ndarray]:
    lines = -(-count // columns)
    fig, axes = style.figure(lines, columns, height=0.4 + lines * height, squeeze=False)
    return fig, axes.ravel()


def tree_grid(trees: Mapping[str, Tree], *, columns: int = 3) -> Figure:
    """Draw a tree under each title, picking out the branches that belong to one species."""
    fig, axes = _panels(len(trees), columns, 2.0)
    for ax, (title, tree) in zip(axes, trees.items(), strict=True):
        ax.plot(*outline(tree, ~tree.is_tip), color=style.BLUE, linewidth=1.1)
        ax.plot(*outline(tree, tree.is_tip), color=style.ORANGE, linewidth=1.1)
        tree_axes(ax)
        ax.set_title(title)
        ax.label_outer()
    return fig


def abundance_trees(trees: Mapping[str, SimulatedTree]) -> Figure:
    """Draw each species as a disc whose area is its abundance, and number the extinctions."""
    fig, axes = _panels(len(trees), len(trees), 4.0)
    for ax, (title, (tree, log_abundance)) in zip(axes, trees.items(), strict=True):
        row = rows(tree)[tree.tips]
        ax.plot(*outline(tree), color=style.GREY, linewidth=1.1)
        area = 1 + 900 * np.exp(log_abundance)
        ax.scatter(np.full(len(row), -0.15), row, area, color=style.BLUE, alpha=0.75, linewidth=0)
        for y, turn in zip(row, log_abundance.argsort().argsort() + 1, strict=True):
            early = turn <= tree.n_tips / 3
            look = {"color": style.VERMILION, "weight": "bold"} if early else {"color": "0.3"}
            ax.text(-0.42, y, str(turn), ha="right", va="center", fontsize=9, **look)
        tree_axes(ax, margin=0.45)
        ax.set_ylim(-0.05, 1.01)
        ax.set_title(title)
    return fig


def lost_branches(trees: Mapping[str, SimulatedTree], *, extinctions: int) -> Figure:
    """Draw the branches that go with the rarest species of each tree."""
    fig, axes = _panels(len(trees), len(trees), 4.0)
    for ax, (title, (tree, log_abundance)) in zip(axes, trees.items(), strict=True):
        lost = last_to_go(tree, log_abundance.argsort().argsort()) < extinctions
        ax.plot(*outline(tree, ~lost), color="0.7", linewidth=0.9)
        ax.plot(*outline(tree, lost), color=style.VERMILION, linewidth=1.9)
        tree_axes(ax)
        ax.set_title(f"{title}\n{loss_curve(tree, log_abundance)[extinctions]:.0%} of PD lost")
    return fig


def construction(marks: np.ndarray, cuts: Sequence[Cut]) -> Figure:
    """Draw the interval after each cut, and beside it the ranked tree that the cuts make."""
    fig, (left, right) = style.figure(1, 2, height=4.2, sharey=True, width_ratios=[3, 2])
    steps = np.arange(len(cuts) + 1)
    left.hlines(steps, 0, 1, color="0.8", linewidth=1)
    left.scatter(*np.meshgrid(marks, steps), 16, color="black", zorder=3)
    for step, cut in enumerate(cuts, start=1):
        colour = style.BLUE if cut.sampled else style.ORANGE
        left.plot(
            [cut.low, cut.high],
            [step, step],
            color=colour,
            linewidth=7,
            alpha=0.35,
            solid_capstyle="butt",
        )
        left.scatter(cut.at, step, 70, color=colour, marker="v" if cut.sampled else "X", zorder=4)
        left.vlines(cut.at, step, len(cuts) + 0.3, color=colour, linewidth=0.8, linestyle=":")

    # Work back from the tips: each sampled cut joins the two lineages on either side of it.
    lineages = {mark: (float(x), len(cuts) + 0.3) for x, mark in enumerate(marks, start=1)}
    for step, cut in reversed(list(enumerate(cuts, start=1))):
        inside = [mark for mark in lineages if cut.low < mark < cut.high]
        if cut.sampled:
            (x0, y0), (x1, y1) = (lineages.pop(mark) for mark in inside)
            right.plot([x0, x0, x1, x1], [y0, step, step, y1], color=style.BLUE)
            lineages[inside[0]] = (x0 + x1) / 2, step
        else:
            right.scatter(lineages[inside[0]][0], step, 70, style.ORANGE, marker="X", zorder=3)
    right.vlines(*next(iter(lineages.values())), 0, color=style.BLUE)
    left.set(xlabel="Position on the interval", ylabel="Step", yticks=steps, title="Marks and cuts")
    right.set(xlabel="Species, left to right", xticks=range(1, len(marks) + 1), title="The tree")
    left.invert_yaxis()
    return fig


def svg_figure(canvas: toyplot.Canvas, tree: Tree, name: str, *, root_age: float, alt: str) -> str:
    """Render a toytree drawing as HTML that shrinks with the page, with its nodes as numbers."""
    svg = toyplot.svg.render(canvas)
    svg.attrib |= {"role": "img", "aria-label": alt}
    svg.set("style", f"{svg.get('style')};background-color:white;max-width:100%;height:auto")
    nodes = pd.DataFrame({"node": range(tree.n_nodes), "parent": tree.parent})
    nodes["age"] = (root_age - tree.depth).round(9)
    nodes["tip"] = pd.Series(tree.labels, index=tree.tips)
    return labelled_html(ElementTree.tostring(svg, encoding="unicode"), name, nodes)


def labelled_tree_svg(tree: Tree, name: str, *, alt: str) -> str:
    """Draw a small tree with toytree, numbering its nodes from the oldest."""
    drawn = tree.to_toytree()
    heights = drawn.get_node_data("height").to_numpy()
    canvas, _, _ = drawn.draw(
        width=420,
        height=60 + 26 * tree.n_tips,
        node_labels=[str(rank + 1) for rank in (-heights).argsort().argsort()],
        node_sizes=18,
        node_colors=style.SKY,
        node_mask=(0, 1, 1),
    )
    return svg_figure(canvas, tree, name, root_age=tree.height, alt=alt)
