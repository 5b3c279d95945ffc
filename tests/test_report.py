"""The report in a real browser."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import nodebits as nb

MARKUP = [
    "</script><script>window.ran=1</script>",
    "<img src=x onerror=window.ran=1>",
    "<b>$title</b>",
]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )


@pytest.fixture
def show(browser, cli, tmp_path):
    problems = []
    page = browser.new_page(offline=True)
    page.on("pageerror", lambda error: problems.append(error))
    page.on(
        "request", lambda request: request.url.startswith("file:") or problems.append(request.url)
    )

    def open_report(model, **saving):
        model.save(tmp_path / "m.nb", **saving)
        cli("report", tmp_path / "m.nb", "-o", tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    assert problems == []
    page.close()


def test_clicking_and_searching_show_neighbours_and_markup_stays_text(show):
    planted = nb.datasets.planted(120, features=20, groups=3, signal=1)
    graph = nb.Graph(
        planted.adjacency,
        planted.features,
        MARKUP + [f"n{i}" for i in range(117)],
        np.array(MARKUP)[planted.labels],
    )
    model = nb.Embedder().fit(graph)
    page = show(model)
    for node in MARKUP:
        page.fill("#search", node)
        assert page.inner_text("#chosen") == f"Nearest to {node}"
        assert (
            page.locator("tbody td:first-child").all_inner_texts()
            == model.embedding_.neighbors(node).ids.tolist()
        )
    assert set(page.locator("#map .legendtext").all_text_contents()) == set(MARKUP)
    page.fill("#search", "absent")
    assert "No node" in page.inner_text("#chosen")
    for point in page.locator("#map .point").all():  # Plotly misses a hover while it redraws
        point.hover(force=True)
        page.wait_for_timeout(200)
        if page.locator("#map .hovertext").count():
            break
    page.locator("#map .hovertext").wait_for()
    page.mouse.down()
    page.mouse.up()
    page.locator("tbody button").first.click()
    assert page.inner_text("#chosen").startswith("Nearest to ")
    assert page.evaluate("window.ran") is None
    assert page.locator("#balance .point").count() == 128
    assert page.locator("#distances .legendtext").all_text_contents() == ["linked", "random"]
    assert "Micro-F1" in page.inner_text("body")


@pytest.mark.parametrize("model", [nb.LQANR(16), nb.BANE(8, binary=False)])
def test_a_large_graph_is_sampled_and_the_page_says_so(show, monkeypatch, dense_graph, model):
    monkeypatch.setattr("nodebits.report.MAP_NODES", 100)
    page = show(model.fit(dense_graph), codes_only=model.dimensions == 16)
    assert page.locator("#map .point").count() == 100
    assert "a random sample of 100 nodes" in page.inner_text("body")
