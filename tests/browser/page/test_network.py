"""A network that drops, and a link that is revoked."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import MEASURE_BRIEFLY, benchmark, finished
from tests.support.commands import free_port, serve
from tests.support.runs import stored

pytestmark = pytest.mark.thorough


def test_a_benchmark_waits_out_a_dropped_network(page, bundle):
    port = free_port()
    with serve(bundle, port=port) as server:
        page.goto(f"{server.url}/?backends=cpu&trials=1")
        expect(page.get_by_role("button", name="Run")).to_be_enabled()
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_text("waiting for the server to answer again")).to_be_visible()
    with serve(bundle, port=port) as restarted:
        finished(page)
        assert [run["outcome"]["verdict"] for run in restarted.runs()] == ["ok"]


@pytest.mark.parametrize("file", ["model.json", "*.wasm"])
def test_one_failed_download_is_tried_again(page, server, file):
    page.context.route(f"**/{file}", lambda route: route.abort(), times=1)
    assert benchmark(page, server, "backends=wasm&trials=1")["wasm"]["outcome"]["verdict"] == "ok"


def test_a_binary_that_never_arrives_is_no_fault_of_its_backend(page, server):
    page.context.route("**/*.wasm", lambda route: route.abort())
    assert benchmark(page, server, "backends=wasm&trials=1")["wasm"]["outcome"]["cause"] == "download"


def test_the_list_of_runs_comes_back_after_a_failed_request(page, store, model, server):
    stored(store, model)
    page.route("**/api/runs?*", lambda route: route.abort(), times=1)
    page.goto(f"{server.url}/results")
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    expect(page.get_by_role("table", name="Runs")).to_be_visible()


def test_a_tuning_outlasts_a_failed_request_and_a_reload(page, server):
    page.add_init_script(MEASURE_BRIEFLY)
    page.goto(f"{server.url}/tune")
    for name in ("WebGPU", "WebGL"):
        page.get_by_role("checkbox", name=name).uncheck()
    with page.expect_response("**/api/page/tuning"):
        page.get_by_role("button", name="Tune").dblclick(delay=50)
    page.route("**/api/page/tuning", lambda route: route.fulfill(status=502), times=1)
    expect(page.get_by_text("Waiting for the server")).to_be_visible()
    page.wait_for_url("**/tunings/*", timeout=120_000)
    headline = page.locator(".verdict h2").inner_text()
    page.reload()
    expect(page.locator(".verdict h2")).to_have_text(headline)


@pytest.mark.parametrize(("request_path", "kept_runs"), [("model.json", 0), ("api/runs", 1)])
def test_a_visitor_whose_link_is_revoked_is_told_so(page, store, bundle, request_path, kept_runs):
    def revoke(route):
        store.tokens.revoke("lan")
        route.continue_()

    page.context.route(f"**/{request_path}", revoke)
    with serve(bundle, "--lan") as server:
        page.goto(f"{server.lan_link}&start&backends=cpu&trials=1")
        expect(page.get_by_role("heading", name="This server needs a token")).to_be_visible()
        expect(page.get_by_text("this browser's token has been revoked")).to_have_count(kept_runs)
        expect(page.get_by_text("once the server answers")).to_be_hidden()
        page.goto(server.url)
        expect(page.get_by_text("The link for other devices has been revoked")).to_be_visible()
