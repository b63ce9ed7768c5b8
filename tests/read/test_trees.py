from contextlib import suppress

import dendropy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paleosurv_lib.datasets.registry import fetch
from paleosurv_lib.errors import InputError
from paleosurv_lib.read import newick
from paleosurv_lib.read.newick import parse_newick, write_newick
from paleosurv_lib.read.trees import parse_trees, read_trees
from tests.strategies import trees


@given(trees(st.floats(-1e9, 1e9)) | trees(None))
def test_writing_then_reading_gives_the_tree_back(tree):
    again = parse_newick(write_newick(tree))
    assert again.labels == tree.labels
    np.testing.assert_array_equal(again.parent, tree.parent)
    np.testing.assert_array_equal(again.length, tree.length)


PIECES = [
    *"(),:;[]'\"= \n",
    "a",
    "b",
    "1",
    "2.5",
    "e9",
    "tree t",
    "translate ",
    "taxlabels ",
    "end",
]


@settings(max_examples=1000)
@given(st.sampled_from(["", "(", "#NEXUS\nbegin trees;"]), st.lists(st.sampled_from(PIECES)))
def test_any_text_gives_trees_or_a_clear_error(start, pieces):
    with suppress(InputError):
        assert all(tree.n_tips >= 1 for tree in parse_trees(start + "".join(pieces)))


def test_a_caterpillar_of_any_depth_is_read_pruned_and_written():
    tips = 30_000
    text = "(" * (tips - 1) + "t0:1.0" + "".join(f",t{i}:{i}.0):1.0" for i in range(1, tips))
    tree = parse_newick(text)
    assert (tree.n_tips, tree.height, tree.ultrametric) == (tips, tips - 1, True)
    assert write_newick(tree) == text.removesuffix(":1.0") + ";"
    assert tree.prune(["t0", "t7"]).height == 7


BODY = "((1:1,2:1):1,3:2)"
TABLE = "translate 1 Aa_a, 2 'Bb b', 3 Cc_c;"


@pytest.mark.parametrize(
    "text",
    [
        f"#NEXUS\n[ID: 1]\n[Param: tree]\nbegin trees;\n{TABLE}\ntree gen.0 = [&U] {BODY};\nend;",
        f"#nexus\n[APE, it's]\nBEGIN TREES;\n{TABLE}\nTREE * UNTITLED = [&R] {BODY};\nEND;",
        f"#NEXUS\nbegin trees;{TABLE}tree STATE_0 [&lnP=-1.5,joint=2] = [&R] {BODY};",
        f"#NEXUS\nbegin trees;{TABLE}tree 'a=b'={BODY};end;begin figtree;set a=\"x;y\";end;",
        f"#NEXUS\nbegin taxa;taxlabels Aa_a[&!color=#ff0000] 'Bb b' Cc_c;end;\n"
        f"begin trees;tree t={BODY};end;",
        "#NEXUS\nbegin trees;tree t=((Aa_a[&a={1,2}]:[&r=1]1,Bb_b:1[&x=[1,2]]):1,Cc_c:2);end;",
        '[&R] ((Aa a : 1,\n  "Bb b":1)0.95/100:1,\tCc_c:2)root:0.5;;\n',
    ],
)
def test_each_programs_form_gives_the_same_tree(text):
    (tree,) = parse_trees(text)
    assert write_newick(tree) == "((Aa_a:1.0,Bb_b:1.0):1.0,Cc_c:2.0);"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("((a,b),c));", "column 10: unbalanced"),
        ("(a,b)\n(a,b);", "line 2.*semicolon"),
        ("(a,b);\n(a,(b", "tree 2.*not closed"),
        ("(a:1,b:x);", "'x' is not a usable number"),
        ("(a:1,b:1e999);", "not a usable number"),
        ("(a:1,b);", "no length"),
        ("(a:1,5,b:2,5);", "decimal point"),
        ("(a,,b);", "no name"),
        ("(a,'b);", "quotation"),
        ("(a,b[c);", "square bracket"),
        ("(a_b,'a b');", "duplicate"),
        ("(Aus (Bus) cus,d);", "needs quotes"),
        ("#NEXUS\nbegin data; end;", "no trees"),
        (f"#NEXUS\nbegin trees;translate 1 a, 2 b;tree t={BODY};", "no name for tip '3'"),
        ("species,mass\n", "not a tree file"),
    ],
)
def test_a_broken_tree_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_trees(text)


def test_a_tree_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(newick, "MOST_TIPS", 3)
    assert parse_newick("(a,b,c);").n_tips == 3
    with pytest.raises(InputError, match="limit of 3 tips"):
        parse_newick("(a,b,c,d);")


def test_a_real_tree_agrees_with_dendropy(real_data):
    path = fetch("birds/jetz_dna_mcc.nex")
    (ours,), theirs = read_trees(path), dendropy.Tree.get(path=path, schema="nexus")
    leaves = theirs.leaf_nodes()
    assert list(ours.labels) == [leaf.taxon.label for leaf in leaves]
    nodes = list(theirs.preorder_node_iter())[1:]
    np.testing.assert_array_equal(ours.length[1:], [node.edge.length for node in nodes])
