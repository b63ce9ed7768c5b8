"""Hypothesis strategies that several test files share."""

from hypothesis import strategies as st

from paleosurv_lib.read.names import tidy_name
from paleosurv_lib.tree import Tree

edge_lengths = st.floats(0, 100)
names = st.text(min_size=1, max_size=8).map(tidy_name).filter(bool)


@st.composite
def trees(draw, lengths=edge_lengths):
    """Any rooted tree, with polytomies, one-child nodes and awkward names."""
    size = draw(st.integers(2, 25))
    parent = [-1] + [draw(st.integers(0, node - 1)) for node in range(1, size)]
    labels = draw(st.lists(names, min_size=size, max_size=size, unique=True))
    length = None if lengths is None else draw(st.lists(lengths, min_size=size, max_size=size))
    return Tree.from_parents(parent, length, labels)
