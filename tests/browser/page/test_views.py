"""The views that show stored runs."""

import re

import pytest
from playwright.sync_api import expect

from tensorlap.bundle.reading import read_bundle
from tests.support.browser import serious_axe_findings
from tests.support.commands import serve
from tests.support.runs import DEVICE, stored, trials

LABEL = "</script><img src=x onerror=alert(1)> phone"
BENCHMARK = "00000000-0000-4000-8000-000000000001"


@pytest.fixture
def runs(store, model, altered_bundle):
    newer = store.add_bundle(read_bundle(altered_bundle))
    phone = {"device": DEVICE | {"os": "Android", "software": True}, "label": LABEL, "benchmark": BENCHMARK}
    return [
        stored(store, model, taken=trials(10)),
        stored(store, newer, taken=trials(15), started_at="2026-03-01T00:00:00Z"),
        stored(store, newer, backend="webgl", engine={"software": True}, **phone),
        stored(store, newer, backend="webgpu", verdict="unavailable", **phone),
        stored(store, newer, backend="cpu", verdict="wrong", **phone),
    ]


def test_the_matrix_history_filters_and_comparison(page, runs, server):
    page.goto(f"{server.url}/results")
    matrix = page.get_by_role("table", name="Devices by backends")
    expect(matrix.locator("tbody tr")).to_have_count(2)
    expect(matrix.locator("tbody tr").last).to_contain_text(
        re.compile(f"{re.escape(LABEL)}.*unavailable.*ok software.*100.ms.*10.ms.*wrong")
    )
    expect(page.get_by_role("img", name=re.compile(r"WASM, \w+: 10.ms. WASM, \w+: 15.ms"))).to_be_visible()

    page.get_by_role("combobox", name="Backend").select_option("wasm")
    rows = page.get_by_role("table", name="Runs").locator("tbody tr")
    expect(rows).to_have_count(2)
    for box in rows.get_by_role("checkbox").all():
        box.check()
    page.get_by_role("link", name="Compare the two").click()
    expect(page.get_by_role("heading", name=re.compile("steady inference: 50% slower"))).to_be_visible()
    expect(page.get_by_text("1.48 to 1.52")).to_be_visible()


def test_runs_arrive_live_and_are_paged(page, store, model, server):
    page.goto(f"{server.url}/results")
    expect(page.get_by_text("No runs yet")).to_be_visible()
    for _ in range(23):
        stored(store, model)
    rows = page.get_by_role("table", name="Runs").locator("tbody tr")
    expect(rows).to_have_count(20)
    page.get_by_role("button", name="Older").click()
    expect(rows).to_have_count(3)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert len(download.value.path().read_text(encoding="utf-8").splitlines()) == 24


def test_a_runs_report_is_one_file_that_needs_no_server(page, runs, server, tmp_path):
    page.goto(f"{server.url}/runs/{runs[2].id}")
    with page.expect_download() as download:
        page.get_by_role("link", name="Save as HTML").click()
    download.value.save_as(tmp_path / "report.html")
    server.stop()
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.get_by_role("heading", name="halves on WebGL (software)")).to_be_visible()
    expect(page.get_by_text(LABEL)).to_be_visible()
    expect(page.locator(".chart svg")).to_have_count(3)


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (360, "dark")])
def test_every_view_fits_its_screen_and_has_no_serious_axe_finding(page, runs, bundle, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    views = {
        "/": ".invitation img",
        "/draw": "text=not trained yet",
        "/results": ".chart svg",
        f"/runs/{runs[2].id}": ".chart svg",
        f"/benchmarks/{BENCHMARK}": ".chart svg",
        f"/compare?base={runs[0].id}&new={runs[2].id}": "table",
        "/?start&backends=cpu&sustain=600": "progress",
    }
    with serve(bundle, "--lan") as server:
        for path, landmark in views.items():
            page.goto(server.url + path)
            expect(page.locator(landmark).first).to_be_visible()
            assert serious_axe_findings(page) == [], path
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path


def test_the_older_version_is_the_base_whichever_is_ticked_first(page, store, model, altered_bundle, server):
    newer = store.add_bundle(read_bundle(altered_bundle))
    stored(store, model, taken=trials(10), benchmark=BENCHMARK)
    stored(store, newer, taken=trials(20), benchmark=BENCHMARK)
    for order in ((0, 1), (1, 0)):
        page.goto(f"{server.url}/results")
        for row in order:
            page.get_by_role("table", name="Runs").get_by_role("checkbox").nth(row).check()
        page.get_by_role("link", name="Compare the two").click()
        expect(page.get_by_role("heading", name=re.compile("2.00 times as slow"))).to_be_visible()


def test_a_mistyped_address_gets_the_page_and_a_message(page, server):
    for path, lacking in (("/runs/abc", "no run"), ("/constructor", "nothing")):
        assert page.goto(server.url + path).status == 404
        expect(page.get_by_text(f"This server has {lacking} at this address")).to_be_visible()
        expect(page.get_by_role("link", name="See all results")).to_be_visible()


def test_a_run_leads_to_its_model_and_large_text_keeps_the_navigation_on_a_phone(page, runs, server):
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(f"{server.url}/runs/{runs[0].id}")
    page.get_by_role("link", name="The model").click()
    assert page.url.endswith(f"/models/{runs[0].bundle}")
    page.evaluate("document.documentElement.style.fontSize = '200%'")
    expect(page.get_by_role("link", name="Device")).to_be_in_viewport(ratio=1)
