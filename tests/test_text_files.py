"""Edge and node tables as people save them."""

import csv
import gzip
import io
import re
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nodebits as nb

EDGES = "source,target,weight\nada,bo,1.5\nbo,cy,2\ncy,di,1000.25\ndi,ada,4\nada,cy,1\n"
NODES = (
    "id,height,team,joined,active\nada,1.62,red,2024-01-31,true\nbo,1.8,blue,2023-12-01,false\n"
    "cy,,red,2022-06-15,true\ndi,1.75,blue,2021-03-20,false\n"
)


def edges_of(graph):
    coo = graph.adjacency.tocoo()
    ids = graph.ids.tolist()
    return {
        (ids[a], ids[b]): w
        for a, b, w in zip(coo.row, coo.col, coo.data, strict=True)
        if a < b or graph.directed
    }


def european(text):
    return text.replace(",", ";").replace(".", ",")


def zipped(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("folder/table.csv", text)
        archive.writestr("__MACOSX/._table.csv", "junk")
    return buffer.getvalue()


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


SAVED_AS = {
    "semicolons and decimal commas.csv": european,
    "tabs.tsv": lambda text: text.replace(",", "\t"),
    "pipes.txt": lambda text: text.replace(",", "|"),
    "mark.csv": lambda text: "\ufeff" + text,
    "crlf.csv": lambda text: text.replace("\n", "\r\n"),
    "cr.csv": lambda text: text.replace("\n", "\r"),
    "mixed ends.csv": lambda text: text.replace("\n", "\r\n", 2).rstrip(),
    "empty rows.csv": lambda text: "\n" + text.replace("\n", "\n\n  \n,,\n", 2) + "\n\n",
    "title.csv": lambda text: "Our team\n\n" + text,
    "title with a comma.csv": lambda text: (
        'Team, as of "March,,\nexported today,,\n'.replace('"', "") + text
    ),
    "comments.csv": lambda text: "# made by hand\n" + text + "# end\n",
    "excel.csv": lambda text: "sep=;\n" + european(text),
    "quoted.csv": each_line(lambda line: ",".join(f'"{cell}"' for cell in line.split(","))),
    "padded.csv": lambda text: text.replace(",", " , "),
    "trailing separator.csv": each_line(lambda line: line + ","),
    "upper case.csv": lambda text: text.split("\n")[0].upper() + text[text.index("\n") :],
    "reversed rows.csv": lambda text: "\n".join([text.split("\n")[0], *text.split("\n")[:0:-1]]),
    "reversed columns.csv": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "day first.csv": lambda text: re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3/\2/\1", text),
    "packed.csv.gz": lambda text: gzip.compress(text.encode()),
    "packed.zip": zipped,
    "id=9/e[1].csv": lambda text: text,
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_same_codes(write, name):
    clean = nb.read_graph(write("edges.csv", EDGES), write("nodes.csv", NODES))
    write("e1.csv", "a,b\n")
    files = write(f"e{name}", SAVED_AS[name](EDGES)), write(f"n{name}", SAVED_AS[name](NODES))
    graph = nb.read_graph(*files)
    assert edges_of(graph) == edges_of(clean)
    assert np.array_equal(
        nb.Embedder(32).fit_transform(graph), nb.Embedder(32).fit_transform(clean)
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ada,bo\n", [("ada", "bo")]),
        ("1,2\n2,5\n", [(1, 2), (2, 5)]),
        ("a,b\nc,d\n", [("a", "b"), ("c", "d")]),
        ("from,to\nto,x\n", [("from", "to"), ("to", "x")]),
        ("node1,node2\nnode2,node3\n", [("node1", "node2"), ("node2", "node3")]),
        ("left,right\n1,2\n", [(1, 2)]),
        ("  1   2\n2\t3\n", [(1, 2), (2, 3)]),
        ('"a b" c\nc "d e"\n', [("a b", "c"), ("c", "d e")]),
        (
            "http://x.org/g.html\r\n# Nodes: 3\r\n# FromNodeId\tToNodeId\r\n1\t2\r\n2\t3\r\n",
            [(1, 2), (2, 3)],
        ),
        ("% sym unweighted\n1 2\n", [(1, 2)]),
        ("~id,~from,~to,~label\n7,1,2,route\n", [(1, 2)]),
        (":TYPE,:END_ID,:START_ID\nKNOWS,1,2\n", [(1, 2)]),
        ("SRC,Dst\nx,y\n", [("x", "y")]),
        (",a,b\n0,5,6\n1,6,7\n", [(5, 6), (6, 7)]),
        ("source,target\n#tag,'a\nb',C# dev\n", [("#tag", "'a"), ("C# dev", "b'")]),
        ("source,target\na,b\nsource,target\nb,c\n", [("a", "b"), ("b", "c")]),
        ("source,target,time,type\na,b,1700000000,x\n", [("a", "b")]),
        ("1 2 1700000000\n2 3 1700000500\n", [(1, 2), (2, 3)]),
        ("a b {}\nb c {}\n", [("a", "b"), ("b", "c")]),
        ("1,2\n2,1\n1,2\n3,3\n", [(1, 2)]),
    ],
)
def test_edge_lists(write, text, expected):
    assert edges_of(nb.read_graph(write("edges.txt", text))) == dict.fromkeys(expected, 1)


def test_awkward_ids_stay_distinct_and_unchanged(write):
    ids = [
        "007",
        "7",
        "NA",
        "null",
        "Zoë",
        str(2**53 + 1),
        str(2**53),
        str(2**70),
        "1.6",
        "=1+1",
        "<b>",
        "a'b",
    ]
    filler = "".join(f"{i + 10},{i + 11}\n" for i in range(50_000))
    graph = nb.read_graph(write("e.csv", "from,to\n" + filler + "".join(f"10,{i}\n" for i in ids)))
    assert graph.node_count == 50_001 + len(ids)
    assert set(ids) <= set(graph.ids)
    big = nb.read_graph(write("e.csv", f"{2**53 + 1},{2**53}\n")).ids
    assert big.dtype == np.int64
    assert big.tolist() == [2**53, 2**53 + 1]


@given(
    st.lists(
        st.tuples(
            *[
                st.text("ab,;\"' #é\t\n1", min_size=1).filter(
                    lambda t: t == t.strip() and not t.startswith("#") and "\n#" not in t
                )
            ]
            * 2
        ),
        min_size=1,
        max_size=8,
    )
)
def test_any_id_survives_a_csv(tmp_path, pairs):
    with (tmp_path / "e.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("source", "target"), *pairs])
    assert set(map(str, nb.read_graph(tmp_path / "e.csv").ids)) == {
        node for pair in pairs for node in pair
    }


def test_weights_repeats_and_directions(write):
    path = write("e.csv", "from,to,Weight,km\na,b,1,5\na,b,2,5\nb,a,2.5,7\nb,c,1,1\nc,c,9,1\n")
    graph = nb.read_graph(path)
    assert edges_of(graph) == {("a", "b"): 3, ("b", "c"): 1}
    assert "Dropped 1 self-loops." in graph.notes
    assert edges_of(nb.read_graph(path, weight="KM"))["a", "b"] == 10
    assert edges_of(nb.read_graph(path, weight="none"))["a", "b"] == 1
    assert edges_of(nb.read_graph(path, weight="none", count_repeats=True))["a", "b"] == 2
    assert edges_of(nb.read_graph(path, directed=True)) == {
        ("a", "b"): 3,
        ("b", "a"): 2.5,
        ("b", "c"): 1,
    }
    assert edges_of(nb.read_graph(write("e.txt", "a b {'weight': 2}\nb c {}\n"))) == {
        ("a", "b"): 2,
        ("b", "c"): 1,
    }


def test_a_first_row_that_could_be_a_header(write):
    path = write("e.csv", "who,whom\nada,bo\nbo,cy\n")
    graph = nb.read_graph(path)
    assert graph.node_count == 5
    assert "--header" in graph.notes[-1]
    assert nb.read_graph(path, header=True).node_count == 3
    assert nb.read_graph(path, write("n.csv", "person,team\nada,x\nbo,y\ncy,x\n")).ids.tolist() == [
        "ada",
        "bo",
        "cy",
    ]


def test_adjacency_lists_and_ragged_text(write):
    lists = write("g.adjlist", "1 2 3 \n2 3\n4\n")
    graph = nb.read_graph(
        lists,
        [
            write("docs.txt", "1 Graphs, again\n2 On short codes\n4 Lone\n"),
            write("labels.txt", "1 0\n2 1\n"),
        ],
    )
    assert set(edges_of(graph)) == {(1, 2), (1, 3), (2, 3)}
    assert graph.features["text"].tolist() == ["Graphs, again", "On short codes", None, "Lone"]
    assert graph.labels.tolist() == [0, 1, None, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,weight\n1,2,1\n2,3,-1\n", r"row 2 \(2 to 3\) has the weight -1"),
        ("a,b,weight\n1,2,inf\n", r"row 1 .* weight inf"),
        ("a,b,weight\n1,2,1\n2,3,\n", r"row 2 .* no weight"),
        ("a,b,weight\n1,2,1\n2,3,heavy\n", r"row 2 .*'heavy'"),
        ("a\tb\tweight\n1\t2\t1,234\n", r"'1,234'.* two ways.*--decimal"),
        ("from,to\n1,2\n3,\n", "row 2 lacks an end"),
        ("from,to\n1,2\n3,4,5\n", "line 3 has more than"),
        ("1,2\n" * 1000 + "1,2,3\n" * 2000, "line 1,001 has more than"),
        ("from,to\n1,2\n3\n4,5\n", "line 3 has fewer than"),
        ('from,to\n1,2\n"3,4\n5,6\n', "line 3 has a quote"),
        ("1 2\n2 3 4\n3 4\n", "--format adjlist"),
        ("1\n2\n", "needs two columns"),
        ("", "is empty"),
        ("from,to\n", "has no edges"),
        ("from,to\nZoë,x\n".encode("cp1252"), "--encoding cp1252"),
        ("from,to\na,b\n".encode("utf-16"), "--encoding utf-16"),
        ("x" * 2_000_001, "over the limit"),
        ("1," * 20_001 + "\n", "limit is 20,000"),
    ],
    ids=range(18),
)
def test_bad_edges_are_named(write, text, message):
    with pytest.raises(nb.InputError, match=rf"edges\.csv.*{message}"):
        nb.read_graph(write("edges.csv", text))


def test_another_encoding(write):
    for encoding in ("cp1252", "utf-16"):
        assert (
            "Zoë"
            in nb.read_graph(
                write("e.csv", "from,to\nZoë,x\n".encode(encoding)), encoding=encoding
            ).ids
        )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "NA", "-2e3"], [1.5, np.nan, -2000]),
        (["1,234.5", "$7", "12%"], [1234.5, 7, 12]),
        (["1.234,5", "7", "0,5"], [1234.5, 7, 0.5]),
        (["Yes", "no", "TRUE"], [1, 0, 1]),
        (["1970-01-02", "1970-01-01T01:00:00+01:00", ""], [86400, 0, np.nan]),
        (["01/13/1970", "1/2/1970", "Jan 1, 1970"], [12 * 86400, 86400, 0]),
        (["[1.5, 2]", "[3 4]", ""], [[1.5, 2], [3, 4], [np.nan, np.nan]]),
        (["007", "02134", "NA"], ["007", "02134", "NA"]),
    ],
)
def test_columns_are_typed(write, cells, expected):
    rows = "".join(f"{node}\t{cell}\n" for node, cell in enumerate(cells))
    graph = nb.read_graph(write("e.csv", "0,1\n1,2\n"), write("n.tsv", 'id\tit\'s a "v"\n' + rows))
    np.testing.assert_array_equal(graph.features['it\'s a "v"'], expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\nq,1\nr,2\n", "such as 'q'.* such as 0"),
        ("id,x\n0,1\n1,2\n0,3\n", "id 0 has more than one row"),
        ("id,x\n0,1\n,2\n", "row 2 has no id"),
        ("id,x\n0,1\n1,inf\n", "infinite"),
        ("id,x,x\n0,1,2\n", "more than one column named 'x'"),
        ("id,day\n0,01/02/2024\n1,03/04/2024\n", "two ways.*--date-format"),
        ("id,x\n" + "".join(f"{i},{i}.5\n" for i in range(40)) + "40,tall\n", "row 41 has 'tall'"),
        ("id,v\n0,[1.5]\n1,[1.5 2]\n", "from 1 to 2 numbers"),
    ],
    ids=range(8),
)
def test_bad_nodes_are_named(write, text, message):
    with pytest.raises(nb.InputError, match=rf"nodes\.csv.*{message}"):
        nb.read_graph(write("edges.csv", "0,1\n"), write("nodes.csv", text))


def test_a_compression_bomb_is_refused(write):
    with pytest.raises(nb.InputError, match="expands to over"):
        nb.read_graph(write("e.csv.gz", gzip.compress(b"1,2\n" * 2**22) * 17))


def test_surprises_after_the_first_lines(write):
    rows = "".join(f"{i},{i}.5,{i},x\n" for i in range(600))
    nodes = write("n.csv", f'id,a,b,t\n{rows}# note\n   \n600,NA,n/a,"x\n# kept"\n')
    table = nb.read_graph(write("e.csv", "0,1\n"), nodes).features
    np.testing.assert_array_equal(
        [table["a"][-2:], table["b"][-2:]], [[599.5, np.nan], [599, np.nan]]
    )
    assert table["t"][-1] == "x\n# kept"
    for separator in ", ":
        edges = f"1{separator}2\n" * 600 + "x" * 2_000_001 + f"{separator}3\n"
        with pytest.raises(nb.InputError, match="line 601 is over the limit"):
            nb.read_graph(write("e.csv", edges))
