"""The report for WordNet: its size, the time to write and open it, and to answer a click or a key.

Needs chromium on PATH.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import nodebits as nb

NO_NETWORK = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# The browser's own measure: from the input to the next painted frame, rounded to 8 ms.
WATCH = """() => {
    window.slowest = new Map();
    new PerformanceObserver(list => list.getEntries().forEach(({interactionId: id, duration}) => {
        if (id) slowest.set(id, Math.max(duration, slowest.get(id) ?? 0));
    })).observe({type: "event", durationThreshold: 16});
}"""
COLLECT = "() => { const all = [...slowest.values()]; slowest.clear(); return all; }"


def wordnet():
    folder = Path(os.environ["NODEBITS_DATA"]) / "files" / "wordnet"
    files = folder / "relations.csv.gz", folder / "synsets.csv.gz"
    return nb.read_graph(*files, source="source", target="target", label="topic", name="name")


def interactions(page, name, actions):
    """An interaction of under 16 ms is not reported, and counts as 16."""
    for action in actions:
        action()
        page.wait_for_timeout(200)
    times = page.evaluate(COLLECT)
    times += [16] * (len(actions) - len(times))
    print(f"{name}: median {np.median(times):.0f} ms, slowest {max(times):.0f} ms of {len(times)}")


def browse(path, typed):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*NO_NETWORK, "--disable-gpu"]
        )
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("#explorer[aria-busy=false]")
        print(f"Opens in {time.perf_counter() - start:.1f} s")
        page.evaluate(WATCH)
        dots = page.locator("#plot .point")
        boxes = [dots.nth(place).bounding_box() for place in range(0, 3000, 150)]
        clicks = [lambda box=box: page.mouse.click(box["x"] + 2, box["y"] + 2) for box in boxes]
        interactions(page, "A click on the map", clicks)
        results = page.locator("#similar a")
        interactions(page, "A click on a result", [results.nth(n % 5).click for n in range(20)])
        page.focus("#search")
        keys = [lambda key=key: page.keyboard.press(key) for key in typed]
        interactions(page, "A key in the search box", keys)
        browser.close()


if __name__ == "__main__":
    graph = wordnet()
    with tempfile.TemporaryDirectory() as folder:
        model, page = Path(folder) / "model.nb", Path(folder) / "report.html"
        nb.Embedder().fit(graph).save(model)
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "nodebits", "report", model, "-o", page], check=True)
        seconds, size = time.perf_counter() - start, page.stat().st_size / 1e6
        print(f"{graph.node_count:,} nodes: {size:.1f} MB, written in {seconds:.1f} s")
        browse(page, "domestic dog")
