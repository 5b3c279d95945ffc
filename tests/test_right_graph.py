"""A file is read as what it is, or refused with its format's name or the flag that settles it."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from test_text_files import edges_of

import nodebits as nb

TREES = ["ash", "birch", "cedar", "elm", "fir", "hazel", "larch", "oak"]
PAIRS = [(0, 1), (1, 2), (2, 3), (3, 0), (3, 4), (4, 5), (5, 6), (6, 7), (7, 4), (0, 2)]
LINKS = [(TREES[a], TREES[b], w) for w, (a, b) in enumerate(PAIRS, 1)]
WEIGHTED = {tuple(sorted((a, b))): w for a, b, w in LINKS}
PLAIN = dict.fromkeys(WEIGHTED, 1)
NUMBERED = {tuple(sorted((a + 1, b + 1))): 1 for a, b in PAIRS}
GRAPH = nx.Graph([(a, b, {"weight": w, "color": "green"}) for a, b, w in LINKS])
MATRIX = nx.to_pandas_adjacency(GRAPH, TREES)
RATINGS = [(u, i, 2 + (u + i) % 4) for u in (1, 2, 4, 5) for i in (1, 3, 4, 6, 7)]


def lines(form, header=None):
    """``form`` for each edge: names a and b, numbers i and j from 1, weight w and relation r."""
    found = [
        form.format(a=TREES[i], b=TREES[j], i=i + 1, j=j + 1, w=w, r=("shades", "feeds")[w % 2])
        for w, (i, j) in enumerate(PAIRS, 1)
    ]
    return "\n".join([*filter(None, [header]), *found]) + "\n"


def rows(form):
    """``form(row, a, b)`` for 90 random edges among 90 nodes."""
    ends = np.random.default_rng(0).integers(90, size=(90, 2)).tolist()
    return "".join(form(row, *pair) + "\n" for row, pair in enumerate(ends))


def ratings(form, header=""):
    return header + "".join(
        form.format(*row, 880_000_000 + n) + "\n" for n, row in enumerate(RATINGS)
    )


VERTICES = "*Vertices 8\n" + "".join(f'{n} "{t}" 0.1 0.2 0.5\n' for n, t in enumerate(TREES, 1))
GML_NODES = "".join(f'node [ id {n} label "{t}" ]\n' for n, t in enumerate(TREES, 1))
D3 = {
    "nodes": [{"name": t} for t in TREES],
    "links": [{"source": a, "target": b, "value": 1} for a, b in PAIRS],
}
READ = {
    "date first.csv": (lines("2024-03-{w:02},{a},{b}", "date,caller,callee"), PLAIN),
    "date first, no header.csv": (lines("2024-03-{w:02},{a},{b}"), PLAIN),
    "unusual header.csv": (lines("m{w},2024-03-01,{a},{b}", "mail,sent,who,whom"), PLAIN),
    "seconds first.txt": (lines("17000000{w:02} {i} {j}"), NUMBERED),
    "triples.csv": (lines("{a},{r},{b}", "subject,predicate,object"), PLAIN),
    "triples.txt": (lines("{a}\t{r}\t{b}"), PLAIN),
    "many relations.txt": (lines("{a}\t{r}{w}\t{b}"), PLAIN),
    "relation first.txt": (lines("{r}\t{a}\t{b}"), PLAIN),
    "relation last.txt": (lines("{a}\t{b}\t{r}"), PLAIN),
    "numbered rows.csv": (lines("{w},{a},{b}"), PLAIN),
    "twins.csv": (lines("{w},k{w},{b},{a}", "trip,bike,end_station,start_station"), PLAIN),
    "span.csv": (lines("{a},{b},1990,20{w:02}", "who,whom,start,end"), PLAIN),
    "signed.csv": (lines("{i},{j},-{w},1700000000"), NUMBERED),
    "with times.txt": (lines("{i} {j} {w} 17000000{w:02}"), NUMBERED),
    "float ids.csv": (lines("{i},{j}.0", "source,target"), NUMBERED),
    "savetxt.txt": (lines("{i:.18e} {j:.18e}"), NUMBERED),
    "remark.txt": (lines("{i} {j}").replace("4 5", "4 5 # the bridge"), NUMBERED),
    "pandas header.csv": (lines("{a},{b}", "0,1"), PLAIN),
    "colons.txt": (lines("{a}::{b}"), PLAIN),
    "trees.sif": (lines("{a}\t{r}\t{b}"), PLAIN),
    "trees.net": (VERTICES + lines("{i} {j} {w}", "*Edges"), WEIGHTED),
    "lists.net": (VERTICES + lines("{i} {j}", "*Arcs\n*Edgeslist"), PLAIN),
    "pajek.txt": (lines("{i} {j}", "*vertices 8\n*arcs"), NUMBERED),
    "out.trees": (lines("{i}\t{j} 1 17000000{w:02}", "% sym unweighted\n% 10 8 8"), NUMBERED),
    "out.counts": (lines("{i} {j} 2", "% asym positive"), dict.fromkeys(NUMBERED, 2)),
    "value.gml": (
        "graph [\n" + GML_NODES + lines("edge [ source {i} target {j} value 2 ]") + "]",
        dict.fromkeys(NUMBERED, 2),
    ),
    "networkx.gml": ("\n".join(nx.generate_gml(GRAPH)), WEIGHTED),
    "spaces.edgelist": ("\n".join(nx.generate_edgelist(GRAPH)), WEIGHTED),
    "commas.csv": ("\n".join(nx.generate_edgelist(GRAPH, ",")), WEIGHTED),
    "numpy.edgelist": (lines("{a} {b} {{'weight': np.float64({w}.0)}}"), WEIGHTED),
    "g.weighted.edgelist": (lines("{a} {b} {w}"), WEIGHTED),
    "node link.json": (json.dumps(nx.adjacency_data(GRAPH)), WEIGHTED),
    "d3.json": (json.dumps(D3), {tuple(sorted(pair)): 1 for pair in PAIRS}),
    "g.cyjs": (json.dumps(nx.cytoscape_data(GRAPH)), WEIGHTED),
    "records.json": (json.dumps([{"source": a, "target": b} for a, b, _ in LINKS]), PLAIN),
    "lines.jsonl": (lines('{{"weight": {w}, "source": "{a}", "target": "{b}"}}'), WEIGHTED),
    "lines.txt": (lines('{{"source": {i}, "target": "{j}"}}'), NUMBERED),
    "labelled.csv": (MATRIX.to_csv(), WEIGHTED),
    "gephi.csv": (MATRIX.to_csv(sep=";"), WEIGHTED),
    "capitals.csv": (MATRIX.rename(columns=str.upper).to_csv(), WEIGHTED),
    "totals.csv": (pd.concat([MATRIX, MATRIX.sum().to_frame("Total").T]).to_csv(), WEIGHTED),
    "header only.csv": (MATRIX.to_csv(index=False), WEIGHTED),
    "blanks.csv": (MATRIX.replace(0, np.nan).rename_axis("tree").to_csv(), WEIGHTED),
    "bare.csv": (
        MATRIX.clip(upper=1).to_csv(index=False, header=False),
        {tuple(sorted(pair)): 1 for pair in PAIRS},
    ),
}


@pytest.mark.parametrize("name", READ)
def test_files_are_read_as_what_they_are(write, name):
    text, expected = READ[name]
    graph = nb.read_graph(write(name, text))
    assert edges_of(graph) == expected
    assert graph.node_count == 8


METIS = "8 10\n" + "".join(
    " ".join(str(TREES.index(other) + 1) for other in GRAPH[tree]) + "\n" for tree in TREES
)
REFUSED = {
    "trees.txt": ("graph G {\n" + lines("  {a} -- {b};") + "}", "DOT"),
    "trees.gv": ("", "DOT"),
    "facts.txt": (lines("<urn:{a}> <urn:{r}> <urn:{b}> ."), "RDF"),
    "facts.ttl": ("", "RDF"),
    "t.txt": (METIS, "METIS"),
    "weights.txt": ("4 4 010\n1 2 3 4\n1 1\n2 1 4\n1 1 3 \n1 2 3 4 5\n", "METIS"),
    "notes.txt": ("Some words, in lines.\nThey are no graph at all.\nNot one.\n", "line \\d"),
    "t.col": (lines("e {i} {j}", "c a graph\np edge 8 10"), "DIMACS"),
    "t.dl": (lines("{i} {j}", "DL n=8\nformat = edgelist1\ndata:"), "UCINET"),
    "t.gdf": (lines("{a},{b}", "nodedef>name VARCHAR\nedgedef>node1,node2"), "GDF"),
    "t.md": (lines("| {a} | {b} |", "| source | target |\n|:--|:--|"), "Markdown"),
    "t.xml": ("<?xml version='1.0'?>\n<data><row/></data>", "XML other than"),
    "t.dat": (b"ARROW1\0\0", "Feather"),
    "counts.txt": (lines("{i} {j}", "8 10"), "line 1 .*--header"),
    "ratings.tsv": (ratings("{}\t{}\t{}\t{}"), "--one-kind.*--two-kinds"),
    "cytoscape.csv": (
        lines(
            "20{w},pp,{a} (pp) {b},false,{a} (pp) {b}", "SUID,interaction,name,selected,shared name"
        ),
        "--source and --target",
    ),
    "routes.dat": (rows(lambda n, a, b: f"A{n // 9},{n // 9},P{a},P{b}"), "always go together"),
    "contacts.txt": (rows(lambda n, a, b: f"{20 * (n // 3)} {a} {b}"), "date the rows"),
    "layers.txt": (rows(lambda n, a, b: f"{n % 3} {a} {b}"), "types of link"),
    "numbered triples.txt": (rows(lambda n, a, b: f"{a} {n % 5} {b}"), "types of link"),
    "nearest.txt": (rows(lambda n, a, b: f"{n} {a} {b} {(a + b) % 90}"), "--format .*adjlist"),
    "stray cell.csv": (MATRIX.to_csv().replace("4.0", "four", 1), "column 5|'four'"),
    "labels last.csv": (MATRIX.clip(upper=1).assign(tree=TREES).to_csv(index=False), "matrix"),
    "pairs.txt": (lines("({i}, {j})"), "in brackets"),
    "friends.csv": (lines("{a},{b};ash;elm", "source,target"), "lists of nodes"),
    "plays.csv": ("user,joke\n" + rows(lambda n, a, b: f"{n % 40},{n}"), "--two-kinds"),
    "baskets.txt": (
        "".join(f"{u} {' '.join(map(str, range(u, 60, 7 + u % 9)))}\n" for u in range(30)),
        "--two-kinds",
    ),
    "staff.csv": (lines("{w},{i},{a}", "id,manager_id,name"), "--source and --target"),
    "heights.csv": (lines("{a}{w},{w}.5", "tree,height"), "--source and --target"),
    "spaced ids.edgelist": (lines("{a} tree {b} tree {{}}"), "NetworkX edge list"),
    "broken.net": (VERTICES + "*Edges\n1 9\n", "line 11 .*Pajek"),
    "out.changes": (lines("{i} {j} -1", "% sym dynamic"), "KONECT"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_other_files_are_refused_by_name_or_with_the_flag_that_settles_them(write, name):
    content, message = REFUSED[name]
    with pytest.raises(nb.InputError, match=message):
        nb.read_graph(write(name, content))


def test_users_and_items_are_never_merged(write, tmp_path):
    users, items, stars = np.array(RATINGS).T
    scipy.io.mmwrite(tmp_path / "r.mtx", sp.coo_array((stars, (users - 1, items - 1)), (6, 8)))
    pivot = pd.DataFrame(RATINGS).pivot(index=0, columns=1, values=2).rename_axis(None)
    bare = write("bare.tsv", ratings("{}\t{}\t{}\t{}"))
    for source, options in (
        (write("r.dat", ratings("{}::{}::{}::{}")), {}),
        (write("r.csv", ratings("{},{},{}.0", "userId,Id,rating\n")), {}),
        (write("out.shop", ratings("{} {} ", "% bip unweighted\n% 20 6 8\n")), {}),
        (tmp_path / "r.mtx", {}),
        (pivot.rename(index="u{}".format), {}),
        (write("pivot.csv", pivot.to_csv()), {"format": "matrix"}),
        (bare, {"two_kinds": True}),
        (bare, {"columns": "user,item,rating,time", "weight": "rating"}),
    ):
        graph = nb.read_graph(source, **options)
        assert (sorted(np.unique(graph.kinds, return_counts=True)[1]), graph.edge_count) == (
            [4, 5],
            20,
        )


def test_a_workbook_and_its_sheets(tmp_path):
    edges = pd.DataFrame(LINKS, columns=["Source", "Target", "Weight"])
    edges.to_excel(tmp_path / "one.xlsx", index=False, startrow=2, startcol=1)
    assert edges_of(nb.read_graph(tmp_path / "one.xlsx")) == WEIGHTED
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        pd.DataFrame({"id": TREES, "height": np.arange(8) + 0.125}).to_excel(
            book, sheet_name="Nodes"
        )
        edges.to_excel(book, sheet_name="Edges", index=False)
    graph = nb.read_graph(tmp_path / "two.xlsx/edges", tmp_path / "two.xlsx/Nodes", decimal=",")
    assert edges_of(graph) == WEIGHTED
    assert graph.features["height"][1] == 1.125


def test_lines_of_text_with_windows_line_ends_are_no_other_format(write):
    texts = write("docs.txt", "".join(f"{node}  On codes\r\n" for node in range(200)))
    assert nb.read_graph(write("e.csv", "1,2\n"), texts).node_count == 200


def test_ids_stay_as_written_unless_all_are_whole_numbers(write):
    assert nb.read_graph(write("e.csv", "from,to\n007,7\n7,2.0\n")).ids.tolist() == [
        "007",
        "2",
        "7",
    ]
    versions = write("v.csv", "from,to\n1.0,2.0\n1.5,1.0\n")
    graph = nb.read_graph(versions, write("n.csv", "id,x\n1.0,1\n2.0,2\n"))
    assert graph.ids.tolist() == ["1.0", "1.5", "2.0"]
    later = nb.read_graph(write("new.csv", "from,to\n3.0,2.0\n"), **graph.reading, later=True)
    assert later.ids.tolist() == ["2.0", "3.0"]
    grid = nx.grid_2d_graph(3, 3)
    for data in (False, True):
        graph = nb.read_graph(write("grid.txt", "\n".join(nx.generate_edgelist(grid, data=data))))
        assert set(edges_of(graph)) == {(str(a), str(b)) for a, b in grid.edges}
    assert "x y" in nb.read_graph(write("e.csv", "a,b\n"), write("ids.csv", "id\nx y\nb\n")).ids


def test_the_summary_says_what_was_doubtful_or_cut(write):
    def notes(text):
        return " ".join(nb.read_graph(write("e.csv", text)).notes)

    assert "NA and NULL as nodes" in notes("from,to\nash,NA\nfir,NULL\n")
    ends = write("ends.csv", "from,to\nash,NA\nfir,oak\n")
    assert nb.read_graph(ends, edge_filter="to!=NA").ids.tolist() == ["fir", "oak"]
    assert "--weight column_3" in notes(lines("{a} {b} {w}.5"))
    assert "first row (0, 1) as an edge" in notes(lines("{i},{j}", "0,1"))
    wide = lines("{a},{b}" + ",x" * 15, "from,to," + ",".join(f"note_{n}" for n in range(15)))
    assert "note_11, and 3 more" in notes(wide)


def test_node_tables_without_ids_or_header_and_as_json(write):
    edges = write("edge.csv", "1,2\n2,0\n")
    tables = write("node-feat.csv", "0.5,1\n-1.5,2\n2.5,3\n"), write("node-label.csv", "0\n1\n0\n")
    graph = nb.read_graph(edges, tables)
    assert (graph.features["column_1"].tolist(), graph.labels.tolist()) == (
        [0.5, -1.5, 2.5],
        [0, 1, 0],
    )
    movies = write("movies.dat", "1::Up, Again::Drama\n2::Léon: 2::Crime\n0::It::Drama\n")
    graph = nb.read_graph(edges, movies, node_columns="id,title,genre")
    assert (
        graph.names.tolist() == graph.features["title"].tolist() == ["It", "Up, Again", "Léon: 2"]
    )
    nodes = pd.DataFrame({"id": [2, 0, 1], "height": [5.5, 0, 2.5]})
    texts = [nodes.to_json(orient=o) for o in ("records", "columns", "index", "split", "table")]
    for text in (*texts, nodes.to_json(orient="records", lines=True)):
        assert nb.read_graph(edges, write("n.json", text)).features["height"].tolist() == [
            0,
            2.5,
            5.5,
        ]


def test_a_title_is_a_name_and_a_feature_also_in_later_files(write):
    edges = write("e.csv", "user,movie\n1,1\n2,2\n3,2\n")
    users = write("users.csv", "id,title\n1,Mr\n2,Ms\n3,Mr\n")
    graph = nb.read_graph(edges, [users, write("movies.csv", "id,title\n1,Blue Sky\n2,Red Sky\n")])
    assert graph.names.tolist() == ["Blue Sky", "Red Sky", None, None, None]
    assert set(graph.features.columns) == {"user.title", "movie.title"}
    tables = [write("users.csv", "id,title\n4,Dr\n"), write("movies.csv", "id,title\n3,1984\n")]
    part = nb.read_graph(write("new.csv", "4,3\n"), tables, **graph.reading, later=True)
    assert part.names.tolist() == part.features["movie.title"].tolist() == ["1984", None]


def test_labels_that_are_numbers_arrive_as_numbers(write):
    def labels(*cells):
        rows = "".join(f"{node};{cell}\n" for node, cell in enumerate(cells))
        return nb.read_graph(
            write("e.csv", "1,0\n2,1\n"), write("n.csv", "id;y\n" + rows), label="y"
        ).labels

    np.testing.assert_array_equal(labels("3,5", "", "1e3"), [3.5, np.nan, 1000])
    assert labels("007", "7", "1.5").tolist() == ["007", "7", "1.5"]


GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="edge" attr.name="weight" attr.type="double"><default>5</default></key>
<key id="t" for="node" attr.name="tall" attr.type="boolean"><default> true </default></key>
<graph edgedefault="directed"><node id="a"/><node id="g"><graph edgedefault="undirected">
<node id="b"/><node id="c"/><node id="lone"/><edge source="b" target="c"/></graph></node>
<edge source="a" target="b"><data key="w">2</data></edge></graph></graphml>"""
GEXF = """<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz" version="1.3">
<graph defaultedgetype="directed"><attributes class="node">
<attribute id="0" title="age" type="short"/><attribute id="1" title="tags" type="liststring"/>
<attribute id="2" title="fee" type="bigdecimal"><default>1.5</default></attribute></attributes>
<nodes><node id="a" label="Ann"><viz:color hex="#ff0000"/><attvalues><attvalue for="0" value="7"/>
<attvalue for="1" value="[x, 'y, z']"/></attvalues></node>
<node id="b" label="Bo"/><node id="c" label="Cy"/></nodes><edges><edge source="a" target="b"
weight="2"/><edge source="b" target="c" type="undirected" weight="5"/></edges></graph></gexf>"""


def test_graphml_and_gexf_keep_defaults_nesting_types_and_mixed_directions(write):
    nested = nb.read_graph(write("g.graphml", GRAPHML), directed=True)
    typed = nb.read_graph(write("g.gexf", GEXF), directed=True)
    assert edges_of(nested) == edges_of(typed) == {("a", "b"): 2, ("b", "c"): 5, ("c", "b"): 5}
    assert nested.ids.tolist() == ["a", "b", "c", "g", "lone"]
    assert typed.names.tolist() == ["Ann", "Bo", "Cy"]
    assert (typed.features["age"][0], typed.features["fee"].tolist()) == (7, [1.5] * 3)
    assert typed.features["tags"].vocabulary.tolist() == ["x", "y, z"]


def test_a_model_of_the_first_version_sees_the_ids_that_it_was_fitted_on(write):
    def first_ids(name):
        return nb.read_graph(write(name, READ[name][0]), rules=1).ids.tolist()

    assert first_ids("networkx.gml") == list(range(8))
    assert "2.0" in first_ids("float ids.csv")
    assert "feeds" in first_ids("trees.sif")
    graph = nb.read_graph(write("value.gml", READ["value.gml"][0]), rules=1)
    assert edges_of(graph) == NUMBERED
