"""A graph's ``reading`` reads tomorrow's files as it read today's."""

import json

import numpy as np
import pandas as pd
import pytest
from test_text_files import edges_of

import nodebits as nb
from nodebits.io.table_writer import write_table


def later(first, *files, **options):
    reading = json.loads(json.dumps(first.reading))
    return nb.read_graph(*files, **reading | options, later=True)


def test_filters_weights_and_spelling_are_remembered_and_flags_win(write):
    edges = "who;whom;stars;km\nZoë;bo;5;2\nbo;cy;1;3\n".encode("cp1252")
    options = {"edge_filter": "stars>=4", "weight": "km", "encoding": "cp1252"}
    first = nb.read_graph(
        write("e.csv", edges), source="whom", target="who", directed=True, **options
    )
    new = write("new.csv", "km;who;stars;whom\n7;Zoë;4;di\n1;di;2;bo\n".encode("cp1252"))
    assert edges_of(later(first, new)) == {("di", "Zoë"): 7}
    assert later(first, new, edge_filter="none").edge_count == 2
    assert later(first, new, edge_filter="stars>9").node_count == 0
    assert edges_of(later(first, new, source="who", target="whom")) == {("Zoë", "di"): 7}
    with pytest.raises(nb.InputError, match="--edge-filter none"):
        later(first, write("bare.csv", "who;whom;km\na;b;1\n"))
    assert not any(node in json.dumps(first.reading) for node in ('"bo"', '"cy"', "Zo"))


def test_columns_keep_their_types_and_spellings(write):
    nodes = (
        "id;plan;price;day;tags\n"
        "a;1.50;1,5;31/01/2024;[1, 2]\nb;free;2;01/01/2024;[3]\nc;trial;3;02/01/2024;[]\n"
    )
    first = nb.read_graph(write("e.csv", "from,to\na,b\n"), write("n.csv", nodes))
    new = write("new.csv", "ID;Plan;price;day;tags\nd;1.50;1,250;02/03/1970;[1, 3]\n")
    table = later(first, write("none.csv", "from,to\n"), new).features
    assert table["plan"].tolist() == ["1.50"]
    assert (table["price"][0], table["day"][0]) == (1.25, 60 * 86400)
    assert table["tags"].vocabulary.tolist() == [1, 3]
    frame = pd.DataFrame({"id": ["d"], "plan": [7]})
    assert later(first, write("e.csv", "a,d\n"), frame).features["plan"].tolist() == [None, "7"]


@pytest.mark.parametrize(
    ("first", "options", "new", "expected"),
    [
        ("who,whom\na,b\n", {"header": True}, "who,whom\nc,d\n", [("c", "d")]),
        ("who,whom\na,b\n", {"header": True}, "c,d\ne,f\n", [("c", "d"), ("e", "f")]),
        ("a,b\n", {"header": False}, "source,target\nc,d\n", [("c", "d")]),
        ("1 2 3\n", {"format": "adjlist"}, "4 1 2\n", [(1, 4), (2, 4)]),
        ("1 2 3\n", {"format": "adjlist"}, "from,to,km\n4,1,2\n", [(1, 4)]),
        ("9,1,2\n", {"columns": "km,from,to"}, "8,3,4\n", [(3, 4)]),
        ("p,q\n1,2\n", {"source": "q", "target": "p"}, "source,target\n3,4\n", [(3, 4)]),
    ],
)
def test_a_remembered_layout_applies_only_where_it_fits(write, first, options, new, expected):
    graph = nb.read_graph(write("first.txt", first), **options)
    assert list(edges_of(later(graph, write("new.txt", new)))) == expected


def test_a_later_part_says_which_nodes_had_rows_and_which_were_filtered_out(write):
    nodes = write("n.csv", "id,type,size\na,port,1\nb,port,2\nc,city,3\n")
    edges = write("e.csv", "from,to\na,b\nb,c\nb,x\n")
    first = nb.read_graph(edges, nodes, node_filter="type=port", exclude="type")
    assert first.coverage.filtered_out.tolist() == ["c", "x"]
    assert later(first, edges, nodes, whole_graph=True).ids.tolist() == ["a", "b"]

    new = write("new.csv", "from,to\na,c\na,d\na,e\n")
    rows = write("rows.csv", "id,type,size\nd,port,4\ne,city,5\n")
    part = later(first, new, [rows, write("names.csv", "id,name\na,Ayr\n")])
    assert part.ids.tolist() == ["a", "c", "d"]
    assert list(part.features.columns) == ["size"]
    assert part.names.tolist() == ["Ayr", None, None]
    assert part.coverage.listed().tolist() == [True, False, True]
    assert part.coverage.listed("size").tolist() == [False, False, True]
    assert part.coverage.unjudged.tolist() == [True, True, False]
    assert part.coverage.filtered_out.tolist() == ["e"]
    assert later(first, new).coverage.unjudged.all()


def test_one_kinds_table_is_enough(write):
    first = nb.read_graph(
        write("e.csv", "user,item\n1,1\n2,1\n"),
        source_nodes=write("a.csv", "id,age,zip\n1,30,10\n2,40,20\n"),
        target_nodes=write("b.csv", "id,zip\n1,N1\n"),
    )
    part = later(first, write("new.csv", "3,1\n"), write("c.csv", "id,age,zip\n3,50,30\n"))
    assert part.ids.tolist() == ["item:1", "user:3"]
    np.testing.assert_array_equal(part.features["user.zip"], [np.nan, 30])
    part = later(first, write("new.csv", "3,2\n"), target_nodes=write("c.csv", "id,zip\n2,10\n"))
    assert part.features["item.zip"].tolist() == ["10", None]


def test_ids_come_back_exactly_from_our_own_tables(write, tmp_path):
    ids = np.array(["@ann", "'@ann", "=1+1", "'tis", "-5", "'-5", "+x", "2.0"], object)
    ring = np.roll(ids, 1)
    write_table(tmp_path / "near.csv", [{"id": ids, "rank": np.ones(8, int), "neighbor": ring}])
    write_table(tmp_path / "codes.csv", [{"id": ids, "x_0": np.arange(8)}])
    graph = nb.read_graph(tmp_path / "near.csv", tmp_path / "codes.csv")
    assert graph.edge_count == 8
    assert graph.subgraph(ids).features["x_0"].tolist() == list(range(8))
    assert "'@ann" in nb.read_graph(write("theirs.csv", "from,to\n'@ann,bo\n")).ids
