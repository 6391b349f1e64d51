"""A first start, with nothing stored."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import finished, serious_axe_findings
from tests.support.commands import serve

DRAWINGS = {
    "triangle": [[(0.5, 0.2), (0.82, 0.75), (0.2, 0.8), (0.47, 0.23)]],
    "square": [[(0.1, 0.1), (0.4, 0.12), (0.42, 0.4), (0.11, 0.41), (0.1, 0.13)]],
    "cross": [[(0.2, 0.25), (0.8, 0.8)], [(0.75, 0.2), (0.25, 0.85)]],
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve("--data", tmp_path_factory.mktemp("first-start")) as started:
        yield started


def draw(page, strokes):
    page.get_by_role("button", name="Clear").click()
    box = page.get_by_role("img", name="Drawing area").bounding_box()
    for stroke in strokes:
        points = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in stroke]
        page.mouse.move(*points[0])
        page.mouse.down()
        for point in points[1:]:
            page.mouse.move(*point, steps=3)
        page.mouse.up()


@pytest.mark.thorough
def test_the_recogniser_is_trained_at_first_start_and_reads_drawings_on_every_backend(page, server):
    page.goto(f"{server.url}/draw")
    expect(page.get_by_text(re.compile("Starting TensorFlow|Drawing examples|Training, pass"))).to_be_visible()
    expect(page.get_by_text("Ready on WASM")).to_be_visible(timeout=180_000)
    [model] = server.get("/api/models")["models"]
    assert float(re.search(r"([\d.]+)% right", model["manifest"]["description"])[1]) >= 95

    for backend, (shape, strokes) in zip(["WebGPU", "WebGL", "WASM", "CPU"], [*DRAWINGS.items()] * 2, strict=False):
        page.get_by_role("radio", name=backend).check()
        draw(page, strokes)
        expect(page.get_by_role("heading", name=f"It sees a {shape}")).to_be_visible()
        expect(page.get_by_text(re.compile(f"s on {backend}"))).to_be_visible()
    page.get_by_role("radio", name="tensorlap").check()
    expect(page.get_by_text("s on tensorlap WebGPU")).to_be_visible()
    page.get_by_role("button", name="Draw one for me").press("Enter")
    expect(page.get_by_role("heading", name="It sees a star")).to_be_visible()
    assert serious_axe_findings(page) == []


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["transformer", "mobilenet_v2"])
def test_an_untrained_model_is_built_on_request_and_its_answers_count(page, server, name):
    page.goto(f"{server.url}/?runtimes=tfjs&backends=wasm&trials=1&token={server.token}")
    page.get_by_role("button", name=f"Build {name}").click()
    expect(page.get_by_role("radio", name=f"{name} untrained")).to_be_checked(timeout=180_000)
    page.get_by_role("button", name="Run").click()
    finished(page)
    expect(page.get_by_role("heading", name=re.compile("It gives Python's answers"))).to_be_visible()
    assert server.runs()[-1]["model"] == name
