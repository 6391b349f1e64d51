"""The Results view, while runs come and go."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect

from tensorlap.bundle.reading import read_bundle
from tests.support.browser import serious_axe_findings
from tests.support.runs import stored, trial

pytestmark = pytest.mark.thorough


@pytest.fixture
def other_model(store, bundle, tmp_path):
    manifest = shutil.copytree(bundle, tmp_path / "other") / "tensorlap/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"name": "other"}))
    return store.add_bundle(read_bundle(tmp_path / "other"))


def test_ticks_stay_in_sight_and_end_with_their_runs_and_back_keeps_the_page(page, store, model, server):
    oldest, *_, newest = [stored(store, model) for _ in range(23)]
    page.goto(f"{server.url}/results")
    rows, ticks = page.get_by_role("table", name="Runs").locator("tbody tr"), page.get_by_label("Ticked runs")
    rows.first.get_by_role("checkbox").check()
    expect(ticks).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Older").click()
    expect(rows).to_have_count(3)
    rows.last.get_by_role("checkbox").check()
    expect(ticks.get_by_role("link", name="Compare the two")).to_be_in_viewport()
    assert serious_axe_findings(page) == []

    rows.first.get_by_role("link").click()
    page.go_back()
    expect(rows).to_have_count(3)

    store.delete_run(oldest.id)
    expect(rows).to_have_count(2)
    expect(ticks).to_contain_text("Tick one more")
    ticks.get_by_role("button", name="Clear").click()
    expect(ticks).to_be_hidden()

    page.goto(f"{server.url}/runs/{newest.id}")
    expect(page.get_by_role("heading", name="halves on WASM")).to_be_visible()
    store.delete_run(newest.id)
    expect(page.get_by_text("This server has no run")).to_be_visible()


def test_the_matrix_stays_with_its_model_until_that_is_deleted(page, store, model, other_model, server):
    stored(store, model)
    page.goto(f"{server.url}/results")
    expect(page.get_by_role("heading", name="halves, by device")).to_be_visible()
    with page.expect_response("**/overview*") as overview:
        stored(store, other_model)
    expect(page.get_by_role("link", name="other")).to_be_visible()
    assert overview.value.url.endswith("halves")
    expect(page.get_by_role("heading", name="halves, by device")).to_be_visible()
    store.delete_model(model.id)
    expect(page.get_by_role("heading", name="other, by device")).to_be_visible()


def test_an_older_version_and_a_wrong_one_are_marked(page, store, model, altered_bundle, server):
    newer = store.add_bundle(read_bundle(altered_bundle))
    stored(store, model, label="old phone")
    stored(store, model)
    stored(store, newer, verdict="wrong")
    page.goto(f"{server.url}/results")
    rows = page.get_by_role("table", name="Devices by backends").locator("tbody tr")
    expect(rows).to_contain_text([re.compile(f"old phone.*older version, {model.id[:8]}.*ok"), "wrong"])
    expect(rows.last).not_to_contain_text("older")
    expect(page.get_by_role("img", name=re.compile(f"WASM, {newer.id[:8]}: wrong")).first).to_contain_text("✕ wrong")


def test_filters_reach_the_matrix_list_every_device_and_follow_back(page, store, model, other_model, server):
    stored(store, other_model, label="phone")
    stored(store, model, backend="webgl")
    stored(store, model, verdict="failed")
    page.goto(f"{server.url}/results")
    cells = page.get_by_role("table", name="Devices by backends").get_by_role("link")
    expect(cells).to_have_count(2)
    expect(page.get_by_role("combobox", name="Device")).to_contain_text("phone")
    page.get_by_role("combobox", name="Verdict").select_option("failed")
    expect(cells).to_have_text(["failed"])
    page.get_by_role("combobox", name="Backend").select_option("webgl")
    expect(cells).to_have_count(0)
    page.go_back()
    expect(cells).to_have_text(["failed"])

    page.goto(f"{server.url}/results?model=halves&bundle={'0' * 20}")
    expect(page.get_by_role("combobox", name="Version")).to_contain_text("One that is gone")
    page.get_by_role("link", name="Clear the filters").click()
    expect(cells).to_have_count(2)


def test_a_warm_first_result_is_labelled_and_hides_no_cold_one(page, store, model, server):
    def visits(first, cache):
        return [trial(first=first, shader_cache=cache), *(trial(first=ms, visit="repeat") for ms in (99, 100, 101))]

    cold = stored(store, model, taken=visits(556, "unknown"))
    warm = stored(store, model, taken=visits(337, "warm"), started_at="2026-01-03T00:00:00Z")
    page.goto(f"{server.url}/results")
    for table, note in (("Devices by backends", "earlier, not warm"), ("Runs", "probably cold")):
        expect(page.get_by_role("table", name=table)).to_contain_text(re.compile(rf"337\sms\s+warm.*556\sms\s+{note}"))
    page.goto(f"{server.url}/benchmarks/{warm.benchmark}")
    expect(page.get_by_role("heading", name=re.compile(r"337\sms with warm caches"))).to_be_visible()
    page.goto(f"{server.url}/compare?base={cold.id}&new={warm.id}")
    expect(page.get_by_role("heading", name="No slowdown over 10%.")).to_be_visible()
    expect(page.get_by_text("The first results are not compared")).to_be_visible()
    expect(page.get_by_role("main")).not_to_contain_text("`")


def test_no_link_is_a_dead_end(page, server):
    gone = "00000000-0000-4000-8000-000000000000"
    for path in (f"runs/{gone}", "runs/cut", f"benchmarks/{gone}", f"tunings/{gone}", "models/0", "compare", "nowhere"):
        page.goto(f"{server.url}/{path}")
        expect(page.get_by_role("alert").get_by_role("link", name="See all results")).to_be_visible()
        expect(page.get_by_role("main")).not_to_contain_text("openapi")
    page.goto(f"{server.url}/tune?model=unknown")
    expect(page.get_by_role("alert")).to_contain_text("This server has no model “unknown”")
