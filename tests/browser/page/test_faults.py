"""Real faults, caused in a real browser."""

import json
import subprocess
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import Error, expect

from tensorlap.server.benchmarking.headless.locate import find_browser
from tensorlap.server.benchmarking.headless.playwright_browsers import QUIET_FLAGS
from tests.support.browser import benchmark, finished, on_inference, patch_realm
from tests.support.commands import free_port, serve

BAD_WGSL = "const make = GPUDevice.prototype.createShaderModule; GPUDevice.prototype.createShaderModule = function (d) { return make.call(this, {...d, code: d.code + ' nonsense'}); };"
BAD_GLSL = "const gl = WebGL2RenderingContext.prototype, set = gl.shaderSource; gl.shaderSource = function (s, code) { set.call(this, s, code.includes('setOutput') ? code + ' nonsense' : code); };"


@pytest.mark.parametrize(
    ("backend", "script", "verdict", "cause", "reason"),
    [
        (
            "webgl",
            on_inference(4, "tf.backend().gpgpu.gl.getExtension('WEBGL_lose_context').loseContext();"),
            "failed",
            "lost",
            "WebGL context was lost",
        ),
        ("webgpu", on_inference(4, "tf.backend().device.destroy();"), "failed", "lost", "WebGPU device was lost"),
        ("webgpu", BAD_WGSL, "failed", "shader", "did not compile"),
        ("webgl", BAD_GLSL, "failed", "shader", "did not compile"),
        ("wasm", on_inference(2, "new ArrayBuffer(2 ** 50);"), "failed", "memory", "Memory ran out"),
        ("wasm", on_inference(2, "for (;;);"), "failed", "timeout", "hung for 3 s while warming up"),
        (
            "webgpu",
            "navigator.gpu.requestAdapter = () => new Promise(() => {});",
            "failed",
            "timeout",
            "3 s while starting the backend",
        ),
        ("webgpu", "navigator.gpu.requestAdapter = async () => null;", "unavailable", "missing", "no adapter"),
        ("webgl", "OffscreenCanvas.prototype.getContext = () => null;", "unavailable", "missing", "no WebGL 2"),
    ],
    ids=["lost context", "lost device", "WGSL", "GLSL", "memory", "hang", "hang at start", "no WebGPU", "no WebGL"],
)
def test_a_fault_is_named_and_the_other_backends_go_on(page, server, backend, script, verdict, cause, reason):
    patch_realm(page, f"if (tf.findBackendFactory('{backend}')) {{ {script} }}")
    timeout = "&timeout=3" if cause == "timeout" else ""
    runs = benchmark(page, server, f"backends={backend},cpu&trials=1{timeout}")
    outcome = runs[backend]["outcome"]
    assert (outcome["verdict"], outcome["cause"]) == (verdict, cause), outcome
    assert runs["cpu"]["outcome"]["verdict"] == "ok"
    expect(page.get_by_text(reason)).to_be_visible()


@pytest.mark.thorough
def test_a_hidden_tab_disturbs_the_run(playwright, server, tmp_path):
    # Under Playwright every tab counts as in view, so it lets go of this browser while another tab is in front.
    flags = [
        "--headless",
        "--no-sandbox",
        "--no-first-run",
        "--remote-debugging-port=0",
        f"--user-data-dir={tmp_path}/profile",
    ]
    with subprocess.Popen(
        [find_browser("chromium"), *QUIET_FLAGS, *flags, "about:blank"], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            endpoint = next(line.split()[-1] for line in process.stderr if "DevTools listening" in line)
            with playwright.chromium.connect_over_cdp(endpoint) as browser:
                [page] = browser.contexts[0].pages
                page.goto(f"{server.url}/?start&runtimes=tfjs&backends=wasm,cpu&trials=1&sustain=4")
                expect(page.get_by_text("running under sustained load")).to_be_visible()
            tabs = f"http://{endpoint.split('/')[2]}/json"
            with urlopen(Request(f"{tabs}/new", method="PUT")) as in_front:
                urlopen(f"{tabs}/close/{json.load(in_front)['id']}").close()
            pages = playwright.chromium.connect_over_cdp(endpoint).contexts[0].pages
            [page] = [each for each in pages if each.url.startswith(server.url)]
            finished(page)
            expect(page.get_by_text("The tab was hidden")).to_be_visible()
        finally:
            process.terminate()
    assert [run["outcome"]["verdict"] for run in server.runs()] == ["disturbed", "ok"]


@pytest.mark.thorough
@pytest.mark.parametrize("closes_the_tab", [False, True])
def test_a_result_is_kept_while_the_server_is_down_and_sent_later(page, bundle, closes_the_tab):
    # A port that the server chose for itself cannot be taken again at once.
    port = free_port()
    with serve(bundle, port=port) as server:
        page.goto(f"{server.url}/?start&backends=cpu&trials=1&sustain=3")
        expect(page.get_by_text("running under sustained load")).to_be_visible()
    expect(page.get_by_text("1 run could not be sent")).to_be_visible()
    if closes_the_tab:
        page.close()
    with serve(bundle, port=port) as restarted:
        if closes_the_tab:
            page = page.context.new_page()
            page.goto(f"{restarted.url}/results")
            expect(page.get_by_role("table", name="Runs")).to_be_visible()
        else:
            finished(page)
        assert [run["outcome"]["verdict"] for run in restarted.runs()] == ["ok"]
        expect(page.get_by_text("could not be sent")).to_be_hidden()


@pytest.mark.thorough
def test_the_next_visit_reports_a_crash_but_not_a_benchmark_in_another_tab_or_a_reload(page, server):
    link = f"{server.url}/?start&backends=cpu&trials=1&sustain=600"
    page.goto(link)
    expect(page.get_by_text("running under sustained load")).to_be_visible()
    page.goto(link)
    expect(page.get_by_text("running under sustained load")).to_be_visible()
    with page.context.new_page() as other:
        other.goto(link)
        expect(other.get_by_text("Another tab is running a benchmark")).to_be_visible()
    assert server.runs() == []

    with page.expect_event("crash"), pytest.raises(Error):
        page.goto("chrome://crash")
    visit = page.context.new_page()
    visit.goto(link)
    expect(visit.get_by_text("the tab crashed while running CPU")).to_be_visible()
    expect(visit.get_by_role("button", name="Run")).to_be_enabled()
    assert [run["outcome"]["cause"] for run in server.runs()] == ["crash"]


@pytest.mark.thorough
def test_shaders_are_warm_only_after_a_trial_that_finished(page, server):
    def first_visit():
        return benchmark(page, server, "backends=webgpu&trials=1")["webgpu"]["outcome"]

    page.context.route("**/model.json", lambda route: route.abort())
    assert first_visit()["cause"] == "download"
    page.context.unroute("**/model.json")
    assert [first_visit()["trials"][0]["shader_cache"] for _ in range(2)] == ["unknown", "warm"]


def test_hiding_the_tab_during_the_sweep_costs_only_the_sweep(page, server):
    page.add_init_script("""{
      const post = MessagePort.prototype.postMessage;
      MessagePort.prototype.postMessage = function (request, ...rest) {
        if (request?.operation === "sweep") Object.defineProperty(document, "hidden", {value: true});
        post.call(this, request, ...rest);
      };
    }""")
    outcome = benchmark(page, server, "backends=cpu&trials=1&profile")["cpu"]["outcome"]
    assert (outcome["verdict"], outcome["sweep"]["points"]) == ("ok", [])
    assert "The tab was hidden" in outcome["sweep"]["unbatched"]
