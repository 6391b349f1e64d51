"""From a model trained in the tests, through the production page, to stored runs."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import benchmark, finished, on_inference, patch_realm
from tests.support.commands import serve, until

SPIN = "for (const end = performance.now() + {}; performance.now() < end; );"


def test_a_keras_file_runs_and_is_stored_on_every_backend(page, trained_file):
    with serve(trained_file) as server:
        page.goto(f"{server.url}/?runtimes=tfjs&trials=2")
        page.get_by_role("button", name="Run").click()
        expect(page.get_by_text(re.compile("trial 1 of 2"))).to_be_visible()
        finished(page)
        expect(
            page.get_by_role("heading", name=re.compile("fastest to start .* All 4 backends give Python's answers"))
        ).to_be_visible()
        expect(page.locator(".chart svg")).to_have_count(2)
        expect(page.get_by_role("img", name=re.compile(r"Median times.*TensorFlow \("))).to_be_visible()
        runs = server.runs()

    assert [(run["recipe"]["backend"], run["outcome"]["verdict"]) for run in runs] == [
        (backend, "ok") for backend in ("webgpu", "webgl", "wasm", "cpu")
    ]
    for run in runs:
        engine, (first, repeat) = run["outcome"]["engine"], run["outcome"]["trials"]
        assert (first["visit"], first["http_cache"], first["shader_cache"]) == ("first", "cold", "unknown")
        assert (repeat["visit"], repeat["http_cache"]) == ("repeat", "warm")
        assert min(first[phase] for phase in ("backend_ms", "download_ms", "load_ms", "first_ms")) > 0
        assert [check["when"] for check in first["checks"]] == ["first", "last"]
        assert first["warmup_ms"]
        assert (first["leaked_tensors"], engine["tfjs"]) == (0, "4.22.0")
        on_gpu = run["recipe"]["backend"] in ("webgpu", "webgl")
        assert bool(first["shaders"]) == bool(first["gpu_bytes"]) == bool(engine["renderer"]) == on_gpu
        assert (
            engine["software"]
            == (engine["renderer"] in ("llvmpipe", "SwiftShader"))
            == ("software" in run["backend_name"])
        )


@pytest.mark.parametrize(("cores", "flags", "threads"), [(8, "", 4), (8, "WASM_HAS_MULTITHREAD_SUPPORT:false", 1)])
def test_wasm_records_the_threads_in_use(page, server, cores, flags, threads):
    patch_realm(page, f"Object.defineProperty(navigator, 'hardwareConcurrency', {{value: {cores}}})")
    outcome = benchmark(page, server, f"backends=wasm&trials=1&flags={flags}")["wasm"]["outcome"]
    assert (outcome["verdict"], outcome["engine"]["threads"]) == ("ok", threads)


def test_one_altered_weight_is_wrong_on_every_backend(page, altered_bundle):
    with serve(altered_bundle) as server:
        runs = benchmark(page, server, "")
        expect(page.get_by_role("heading", name=re.compile("give wrong answers"))).to_be_visible()
    assert [run["outcome"]["verdict"] for run in runs.values()] == ["wrong"] * 4


def test_an_answer_that_goes_wrong_later_is_caught_by_the_last_check(page, server):
    patch_realm(page, on_inference(0, "if (count > 1) outputs = tf.zerosLike(outputs);"))
    run = benchmark(page, server, "backends=cpu")["cpu"]
    [trial] = run["outcome"]["trials"]
    assert [check["error"] < check["tolerance"] for check in trial["checks"]] == [True, False]
    assert "after the last timed inference" in run["problem"]


@pytest.mark.alone
@pytest.mark.parametrize(
    "delay",
    [
        f"const tensor = tf.Tensor.prototype, data = tensor.data; tensor.data = async function () {{ await 0; {SPIN.format(200)} return data.call(this); }}",
        on_inference(0, SPIN.format(200)),
        f"const engine = tf.engine(), make = engine.makeTensor; engine.makeTensor = function (...given) {{ if (String(given[1]) === '1,12,12,1') {{ {SPIN.format(200)} }} return make.apply(this, given); }}",
    ],
    ids=["readback", "execution", "upload"],
)
def test_a_known_delay_anywhere_in_an_inference_is_read_within_5_percent(page, server, delay):
    patch_realm(page, delay)
    summary = benchmark(page, server, "backends=wasm&trials=1")["wasm"]["summary"]
    assert summary["steady"]["value"] == pytest.approx(200, rel=0.05)
    assert summary["phases"]["first_ms"] >= 200


def test_the_tolerance_follows_the_precision(page, server):
    runs = benchmark(page, server, "backends=webgl,cpu&trials=1&flags=WEBGL_FORCE_F16_TEXTURES:true")
    found = {
        name: (run["outcome"]["engine"]["precision"], run["summary"]["worst_check"]["tolerance"])
        for name, run in runs.items()
    }
    assert found == {"webgl": (16, 0.05), "cpu": (32, 0.001)}
    assert runs["webgl"]["outcome"]["verdict"] == "ok"
    assert runs["webgl"]["summary"]["worst_check"]["error"] > 1e-5
    expect(page.get_by_text("stores values in half precision")).to_be_visible()


def test_leaked_tensors_are_reported(page, server):
    patch_realm(page, on_inference(3, "tf.zeros([2]); tf.zeros([3]);"))
    assert benchmark(page, server, "backends=cpu&trials=1")["cpu"]["summary"]["leaked_tensors"] == 2
    expect(page.get_by_text("leaked 2 tensors")).to_be_visible()


@pytest.mark.alone
def test_main_thread_blocking_counts_work_and_not_waiting(page, server):
    wait = "const t = tf.Tensor.prototype, data = t.data; t.data = async function () { await new Promise((go) => setTimeout(go, 200)); return data.call(this); };"
    patch_realm(page, wait + on_inference(0, SPIN.format(30)))
    summary = benchmark(page, server, "backends=cpu&trials=1&main-thread")["cpu"]["summary"]
    assert 30 <= summary["blocking_steady_ms"] < summary["steady"]["value"] - 100


def test_a_sustained_run_shows_throttling(page, server):
    patch_realm(
        page, "const born = performance.now();" + on_inference(0, SPIN.format("(performance.now() - born) / 100"))
    )
    run = benchmark(page, server, "backends=cpu&trials=1&sustain=2")["cpu"]
    assert "throttling" in [caution["code"] for caution in run["cautions"]]
    page.goto(f"{server.url}/runs/{run['id']}")
    expect(page.get_by_role("heading", name="Under sustained load")).to_be_visible()


def test_the_page_answers_and_stops_while_a_backend_spins_and_keeps_the_screen_awake_until_then(page, server):
    patch_realm(page, on_inference(1, "for (;;);"))
    page.add_init_script(
        "navigator.wakeLock.request = async () => ((window.awake = true), {release() { awake = false; }})"
    )
    page.goto(f"{server.url}/?backends=cpu")
    expect(page.get_by_role("button", name="Run")).to_be_enabled()
    page.get_by_role("button", name="Run").press("Enter")
    expect(page.get_by_text("running the first inference")).to_be_visible()
    until(lambda: page.evaluate("window.awake"), seconds=10)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Stopped. Nothing was stored.")).to_be_visible()
    until(lambda: not page.evaluate("awake"), seconds=10)  # effects run after the next paint
    assert server.runs() == []


def test_a_link_with_a_bad_setting_says_so_and_does_not_start(page, server):
    page.goto(f"{server.url}/?start&backends=cuda&model=<b>nothing</b>")
    expect(page.get_by_text("backends=cuda must be one of")).to_be_visible()
    expect(page.get_by_text("no model “<b>nothing</b>”")).to_be_visible()
    expect(page.get_by_role("button", name="Run")).to_be_disabled()
