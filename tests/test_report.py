"""The report in a real browser: Chromium, or the program that NODEBITS_BROWSER names.

For Firefox ESR 153, install Playwright 1.64: 1.66 sends a command that it does not know.
"""

import csv
import io
import os
import re
import shutil
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import nodebits as nb
from nodebits.report import write_report
from nodebits.report.judging import judge

PROGRAM = os.environ.get("NODEBITS_BROWSER", "chromium")
IS_FIREFOX = "firefox" in PROGRAM
NO_NETWORK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--no-first-run",
]
LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 740}

COUNT, MAPPED = 400, 50
MARKUP = ["</script><script>window.ran=1</script>", "<img src=x onerror=window.ran=1>", "<b>$title"]
HEBREW = "שלום World עולם"
NAMES = {
    3: "Austin",
    13: "3",
    20: "Alys Karstark",
    21: "Starkey",
    22: "Rickon Stark",
    23: "Arya Stark",
    30: "Angéla Straße",
    31: HEBREW,
    32: "A very long name " * 20,
    **dict(zip((40, 41, 42), MARKUP, strict=True)),
}


@pytest.fixture(scope="module")
def graph():
    """Node 23 is a hub. The last id is too large for JavaScript's numbers."""
    planted, rng = nb.datasets.planted(COUNT, 1500, groups=3), np.random.default_rng(0)
    ids, groups = np.array([*range(COUNT - 1), 2**53 + 1]), planted.labels
    hub = np.column_stack([np.full(40, 23), np.arange(100, 140)])
    ends = ids[np.vstack([np.argwhere(planted.adjacency.toarray()), hub])]
    words = 100 * groups[:, None] + rng.integers(0, 100, (COUNT, 6))
    nodes = {
        "id": ids,
        "name": [NAMES.get(row, f"Node {row}") for row in range(COUNT)],
        "group": np.array(MARKUP)[groups],
        "town": [f"<i>{town}" for town in 3 * groups + rng.integers(0, 3, COUNT)],
        "age": 20 * groups + rng.integers(0, 20, COUNT),
        "bio": [" ".join(f"w{word}" for word in own) for own in words],
    }
    edges = pd.DataFrame(ends, columns=["source", "target"])
    return nb.read_graph(edges, pd.DataFrame(nodes), label="group", name="name")


@pytest.fixture(scope="module")
def shop():
    rng = np.random.default_rng(1)
    users = rng.integers(0, 80, 900)
    edges = pd.DataFrame({"user": users, "item": 30 * (users % 4) + rng.integers(0, 30, 900)})
    return nb.read_graph(edges, two_kinds=True)


@pytest.fixture(scope="module", autouse=True)
def small_map():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nodebits.report.node_map.MAP_NODES", MAPPED)
        yield


@pytest.fixture(scope="module")
def tab():
    program = shutil.which(PROGRAM) or shutil.which(f"{PROGRAM}-browser")
    if program is None:
        pytest.skip(f"{PROGRAM} is not on PATH")
    with sync_playwright() as playwright:
        if IS_FIREFOX:
            browser = playwright.firefox.launch(executable_path=program, channel="moz-firefox")
        else:
            browser = playwright.chromium.launch(executable_path=program, args=NO_NETWORK)
        yield browser.new_page(viewport=LAPTOP)
        browser.close()


@pytest.fixture
def visit(tab):
    """Opens a page at an address, and fails the test on any error or use of the network."""
    problems = []

    def note_request(request):
        if not request.url.startswith(("file:", "data:")):
            problems.append(request.url)

    def open_at(path, **fields):
        if not tab.url.startswith(path.as_uri()):
            tab.goto(path.as_uri())
            tab.wait_for_selector("#explorer[aria-busy=false]")
        tab.evaluate(
            """address => new Promise(done => {
                history.replaceState(null, "", "#elsewhere");
                addEventListener("hashchange", done, { once: true });
                location.hash = address;
            })""",
            urlencode(fields),
        )
        return tab

    def note_error(error):
        problems.append(error)

    tab.on("pageerror", note_error)
    tab.on("request", note_request)
    yield open_at
    tab.remove_listener("pageerror", note_error)
    tab.remove_listener("request", note_request)
    if tab.viewport_size != LAPTOP:
        tab.set_viewport_size(LAPTOP)
    assert problems == []


@pytest.fixture(scope="module")
def report(graph, tmp_path_factory):
    """The page of the default model, which lies beside it as m.nb."""
    path, model = tmp_path_factory.mktemp("report") / "report.html", nb.Embedder().fit(graph)
    model.save(path.with_name("m.nb"))
    write_report(model, path, title=MARKUP[0])
    return path


def listed(page, section):
    """Each item's id, distance and reasons."""
    return page.locator(f"#{section} li").evaluate_all(
        """items => items.map(item => ({
            neighbor: new URLSearchParams(item.querySelector("a").hash.slice(1)).get("node"),
            distance: item.querySelector(".distance")?.textContent,
            why: item.querySelector(".why")?.textContent,
        }))"""
    )


def ids_in(page, section):
    return [item["neighbor"] for item in listed(page, section)]


def answers(cli, *arguments):
    """The command's results for every node."""
    results = {}
    for row in csv.DictReader(io.StringIO(cli(*arguments, "--all").out)):
        results.setdefault(row["id"], []).append(row)
    return results


def some(items, count=6):
    return np.random.default_rng(0).choice(list(items), count, replace=False).tolist()


def box(page, selector):
    return measure(page, selector, "found => found.getBoundingClientRect().toJSON()")


def measure(page, selector, function):
    """Finds and measures in one step, since a redraw replaces the map's marks."""
    page.wait_for_selector(selector, state="attached")
    return page.evaluate(f"selector => ({function})(document.querySelector(selector))", selector)


def comes_true(page, condition):
    """For what a redraw or a scroll brings about a few frames later."""
    for _ in range(50):
        if condition():
            return True
        page.wait_for_timeout(100)
    return False


def is_inside(inner, outer):
    across = outer["left"] <= inner["left"] and inner["right"] <= outer["right"]
    return across and outer["top"] <= inner["top"] and inner["bottom"] <= outer["bottom"]


def plotted_range(page):
    return page.evaluate("document.getElementById('plot').layout.xaxis.range")


def test_every_node_can_be_found_opened_and_placed(visit, report, graph):
    page = visit(report)
    assert page.locator("#plot .point").count() == MAPPED
    page.fill("#search", "ANGELA strasse")
    expect(page.locator("#chosen")).to_have_text(NAMES[30])
    for _ in range(3):
        page.click("#zoom-in")
    for _ in range(4):
        link = page.locator("#similar a").last
        name = link.text_content()
        link.click()
        expect(page.locator("#chosen")).to_have_text(name)
        expect(page.locator("#marks .tag")).to_have_text(name)
        assert is_inside(box(page, "#marks .tag"), box(page, "#map"))
    page.click("#zoom-whole")
    expect(visit(report, node=graph.ids[-1]).locator("#details")).to_contain_text(str(2**53 + 1))


def test_an_id_comes_before_names_and_longer_ids(visit, report):
    page = visit(report)
    page.fill("#search", "3")
    expect(page.locator("#chosen")).to_have_text("Austin")
    assert ids_in(page, "matches")[:2] == ["3", "13"]


def test_matches_are_listed_best_first_and_reached_by_keyboard(visit, report):
    page = visit(report)
    page.fill("#search", "stark")
    assert ids_in(page, "matches") == ["23", "22", "21", "20"]
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#chosen")).to_have_text("Rickon Stark")
    expect(page.locator("#chosen")).to_be_focused()
    first = page.locator("#similar a").first.text_content()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#chosen")).to_have_text(first)


def test_the_map_keeps_its_size_and_forgets_an_earlier_node(visit, report):
    page = visit(report, node=3)
    before = box(page, "#plot svg")
    assert page.locator("#marks .ring").count() == 11
    page.fill("#search", "absent")
    expect(page.locator("#status")).to_have_text("No node matches.")
    assert page.locator("#marks > *").count() == 0 and page.locator("#node").is_hidden()
    for width in (1000, LAPTOP["width"]):
        page.set_viewport_size(LAPTOP | {"width": width})
        expect(page.locator("#plot svg").first).to_have_attribute(
            "width", re.compile(rf"^{int(box(page, '#map')['width'])}\b")
        )
        assert box(page, "#plot svg")["height"] == pytest.approx(before["height"], abs=1)


def test_a_click_on_the_map_chooses_and_back_returns(visit, report):
    page = visit(report, node=3)
    page.locator("#similar a").first.click()
    expect(page.locator("#chosen")).not_to_have_text("Austin")
    second, ring = page.inner_text("#chosen"), box(page, "#marks .chosen")
    points = page.locator("#plot .point").evaluate_all(
        "points => points.map(point => point.getBoundingClientRect().toJSON())"
    )
    far = max(points[::2], key=lambda point: abs(point["x"] - ring["x"]))
    middle = far["x"] + far["width"] / 2, far["y"] + far["height"] / 2
    page.mouse.click(*middle)
    expect(page.locator("#chosen")).not_to_have_text(second)
    ring = box(page, "#marks .chosen")
    assert (ring["x"] + 12, ring["y"] + 12) == pytest.approx(middle, abs=2)
    for earlier in (second, "Austin"):
        page.evaluate("history.back()")
        expect(page.locator("#chosen")).to_have_text(earlier)


def test_dragging_moves_the_marks_with_the_points(visit, report):
    page = visit(report, node=3)
    before, area = (
        [box(page, part) for part in ("#marks .chosen", "#plot .point")],
        box(page, "#map"),
    )
    page.mouse.move(area["x"] + 100, area["y"] + 100)
    page.mouse.down()
    page.mouse.move(area["x"] + 140, area["y"] + 100, steps=3)
    page.mouse.up()
    assert box(page, "#marks .chosen")["x"] - before[0]["x"] == pytest.approx(40, abs=2)
    assert plotted_range(page)[0] < -0.06 and page.inner_text("#chosen") == "Austin"
    page.click("#zoom-whole")


def test_it_opens_with_a_verdict_against_free_baselines(visit, report):
    page = visit(report)
    verdict, scores = page.inner_text("#verdict"), page.locator("#scores td").all_inner_texts()
    assert "the best free baseline" in verdict and f"label ({scores[0][:-1]} against" in verdict
    baselines = set(page.locator("#scores .free th").all_inner_texts())
    assert baselines >= {"edges alone", "raw features", "random nodes", "resource allocation"}
    assert box(page, "#verdict")["bottom"] < box(page, "#search")["top"]
    advice = page.locator("figcaption p").all_inner_texts()
    assert len(advice) == page.locator(".chart svg .barlayer").count() == 3
    assert all(text.startswith("Look for") for text in advice)
    assert "settled" not in page.inner_text("body")


def test_a_phone_scrolls_and_shows_the_map_with_the_results(visit, report, tab):
    tab.set_viewport_size(PHONE)
    page = visit(report, node=32)
    assert comes_true(page, lambda: is_inside(box(page, "#marks .tag"), box(page, "#map")))
    area, tag = box(page, "#map"), box(page, "#marks .tag")
    assert tag["width"] < area["width"] / 2 and tag["height"] < 30
    visit(report).evaluate("scrollTo(0, 0)")
    page.fill("#search", "austin")
    screen = {"left": 0, "top": 0, "right": PHONE["width"], "bottom": PHONE["height"]}
    assert comes_true(page, lambda: is_inside(box(page, "#similar li"), screen))
    assert is_inside(box(page, "#map"), screen)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    before, top, middle = (
        plotted_range(page),
        page.evaluate("scrollY"),
        box(page, "#map")["y"] + 150,
    )
    if IS_FIREFOX:  # which Playwright cannot give a finger
        page.mouse.move(150, middle)
        page.mouse.wheel(0, 100)
    else:
        finger = page.context.new_cdp_session(page)
        finger.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
        steps = [("touchStart", 0), *(("touchMove", rise) for rise in (30, 60, 100))]
        for kind, rise in steps:
            touch = [{"x": 150, "y": middle - rise}]
            finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touch})
        finger.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})
        finger.send("Emulation.setTouchEmulationEnabled", {"enabled": False})
    assert comes_true(page, lambda: page.evaluate("scrollY") >= top + 40)
    assert plotted_range(page) == before


@pytest.mark.parametrize("place", ["#chosen bdi", "#marks .tag", "#similar bdi"])
def test_a_hebrew_name_with_a_latin_word_runs_from_the_right(visit, report, place):
    page = visit(report, node=31)
    if place.startswith("#similar"):
        page = visit(report, node=ids_in(page, "linked")[0])
        lines = page.locator("#linked li").all_text_contents()
        line = next(number for number, text in enumerate(lines, 1) if HEBREW in text)
        place = f"#linked li:nth-child({line}) bdi"
    lefts = measure(
        page,
        place,
        """holder => [0, 5, 11].map(at => {
            const letter = new Range();
            letter.setStart(holder.firstChild, at);
            letter.setEnd(holder.firstChild, at + 1);
            return letter.getBoundingClientRect().left;
        })""",
    )
    assert lefts == sorted(lefts, reverse=True)


def test_markup_stays_text(visit, report):
    for node, name in zip((40, 41, 42), MARKUP, strict=True):
        page = visit(report, node=node)
        assert page.inner_text("#chosen") == page.text_content("#marks .tag") == name
    assert set(page.locator("#labels bdi").all_text_contents()) == set(MARKUP)
    assert page.inner_text("h1") == MARKUP[0]
    assert visit(report, search=MARKUP[1], label=MARKUP[0]).evaluate("window.ran") is None
    assert page.locator("body img, body i, body b").count() == 0


@pytest.mark.skipif(IS_FIREFOX, reason="Playwright cannot set its colour scheme")
def test_dark_mode(visit, report):
    page = visit(report)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")
    expect(page.locator(".chart text").first).to_have_css("fill", "rgb(162, 171, 182)")
    page.emulate_media(color_scheme="light")


def test_neighbours_and_reasons_equal_the_commands(visit, report, cli):
    expected, reasons = answers(cli, "neighbors", report.with_name("m.nb"), "--why"), ""
    for node in some(expected, 12):
        shown = listed(visit(report, node=node), "similar")
        assert shown == [{key: row[key] for key in shown[0]} for row in expected[node]]
        reasons += " ".join(item["why"] for item in shown)
    assert all(
        part in reasons
        for part in ("both linked", "through", "both near", "words:", "town = <i>", "age")
    )


def test_a_label_filters_the_map_the_matches_and_the_results(visit, report, cli, graph):
    page, label = visit(report, node=3), MARKUP[int(graph.labels[3] == MARKUP[0])]
    page.get_by_role("checkbox", name=label).check()
    expected = answers(cli, "neighbors", report.with_name("m.nb"), "--where", f"label={label}")
    assert ids_in(page, "similar") == [row["neighbor"] for row in expected["3"]]
    assert 0 < page.locator("#plot .point").count() < MAPPED
    page.fill("#search", "node")
    assert set(graph.subgraph(ids_in(page, "matches")).labels) == {label}


@pytest.mark.parametrize(
    "model", [nb.LQANR(21, levels=5), nb.BANE(12, binary=False), nb.BANE(21)], ids=repr
)
def test_other_kinds_of_code_give_the_commands_neighbours(visit, cli, tmp_path, graph, model):
    model.fit(graph).save(tmp_path / "m.nb", codes_only=model.dimensions == 12)
    cli("report", tmp_path / "m.nb", "-o", tmp_path / "page.html")
    expected = answers(cli, "neighbors", tmp_path / "m.nb")
    for node in some(expected):
        shown = listed(visit(tmp_path / "page.html", node=node), "similar")
        assert [item["neighbor"] for item in shown] == [row["neighbor"] for row in expected[node]]
        distances = [float(row["distance"]) for row in expected[node]]
        assert [float(item["distance"]) for item in shown] == pytest.approx(distances, abs=1e-4)


def test_a_links_model_recommends_beside_the_existing_links(visit, cli, tmp_path, shop):
    model, path = tmp_path / "m.nb", tmp_path / "page.html"
    nb.Embedder(task="links").fit(shop).save(model)
    assert "recommendations" in cli("report", model, "-o", path).err
    similar, recommended = answers(cli, "neighbors", model), answers(cli, "links", model, "--why")
    for node in some((node for node in recommended if node.startswith("user")), 3):
        page = visit(path, node=node)
        shown = [(item["neighbor"], item["why"]) for item in listed(page, "recommended")]
        assert shown == [(row["neighbor"], row["why"]) for row in recommended[node]]
        assert ids_in(page, "similar") == [row["neighbor"] for row in similar[node]]
        own = shop.adjacency[[shop.ids.tolist().index(node)]].indices
        assert sorted(ids_in(page, "linked")) == sorted(shop.ids[own])
        assert box(page, "#recommended")["top"] == box(page, "#linked")["top"]
        page = visit(path, node=node, kind="item")
        assert ids_in(page, "recommended") == nb.load(model).links(node, rerank=False).ids.tolist()
    assert (
        len(set(page.locator("#kinds .swatch").evaluate_all("s => s.map(e => e.outerHTML)"))) == 2
    )


def test_past_its_limit_the_page_says_what_it_holds(visit, report, tmp_path, monkeypatch, graph):
    monkeypatch.setattr("nodebits.report.page_contents.MOST_NODES", 100)
    model = nb.load(report.with_name("m.nb"))
    carried = write_report(model, tmp_path / "page.html")
    page = visit(tmp_path / "page.html", node=23)
    assert "100 best-connected nodes of the model's 400" in carried[0]
    assert carried[0] in page.inner_text("#about") and "only 100" in page.inner_text("#size")
    held = np.argsort(-np.diff(graph.adjacency.indptr), kind="stable")[:100]
    expected = model.neighbors(23, allowed=graph.ids[held]).ids
    assert ids_in(page, "similar") == list(map(str, expected))


def test_the_command_says_which_data_the_page_carries(cli, report, tmp_path, graph):
    command = ("report", report.with_name("m.nb"), "-o", tmp_path / "page.html")
    said = cli(*command).err
    for part in ("all 400 nodes", "names", "labels", f"{graph.edge_count:,} edges", "words of bio"):
        assert part in said
    assert "ids; codes; names; labels.\n" in cli(*command, "--no-why").err
    parts = set(re.findall(r'<div data-name="(\w+)"', (tmp_path / "page.html").read_text("utf-8")))
    assert "names" in parts and not parts & {
        "links",
        "words",
        "wordsTexts",
        "values",
        "valuesTexts",
    }


def test_the_verdict_needs_no_labels_and_admits_a_loss():
    """With no hops, BANE sees only features, and these say nothing of the edges."""
    planted = nb.datasets.planted(600, 4000, features=20, groups=30, signal=0)
    graph = nb.Graph(planted.adjacency, planted.features)
    blind, default = (judge(model.fit(graph), 0) for model in (nb.BANE(16, hops=0), nb.Embedder()))
    assert blind.sentence.startswith("The codes lose to the best free baseline at finding hidden")
    poor, good = (found.comparisons[0].results[0].mean("recall@10") for found in (blind, default))
    assert poor < 0.06 and good > 0.2


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_tiny_graph_gets_a_page(tmp_path, count):
    graph = nb.Graph(np.eye(count, k=1), np.eye(count, 20), labels=["a"] * count)
    assert f"all {count} node" in write_report(nb.Embedder().fit(graph), tmp_path / "page.html")[0]
