"""`tensorlap bench`, as a real process."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import keras
import pytest
from playwright.sync_api import expect

from tensorlap.converter import convert
from tensorlap.server.benchmarking.headless.locate import find_browser
from tensorlap.server.benchmarking.headless.playwright_browsers import COMMON_FLAGS, QUIET_FLAGS
from tests.support.browser import finished
from tests.support.commands import COMMAND, error_of, serve, tensorlap
from tests.support.graphs import floats, function_of
from tests.support.services import display

LABEL = "ci & <co> 👩\u200d💻\u00a0می\u200cروم\u3000端末"
ONE_TRIAL = ["--backends", "wasm", "--trials", 1]


def runs_in(path):
    return json.loads(path.read_bytes())["runs"]


def test_bench_converts_runs_cold_stores_and_reports(trained_file, tmp_path):
    options = ["--trials", 1, "--repeat-visit", "--label", LABEL, "--budget", "first=600s,size=1MB"]
    done = tensorlap("bench", trained_file, *options, "--json", tmp_path / "r.json", "--markdown", tmp_path / "r.md")
    assert "All 4 runs give Python's answers." in done.stdout
    assert "Every budget is met." in done.stdout
    assert "| tensorlap WASM | ok |" in (tmp_path / "r.md").read_text(encoding="utf-8")
    runs = runs_in(tmp_path / "r.json")
    assert runs == json.loads(tensorlap("export").stdout)["runs"]
    assert [(run["outcome"]["verdict"], run["label"]) for run in runs] == [("ok", LABEL)] * 4
    assert {run["recipe"]["backend"]: run["recipe"]["runtime"] for run in runs} == {
        **dict.fromkeys(["webgpu", "webgl", "wasm"], "tensorlap"),
        "cpu": "tfjs",
    }
    for run in runs:
        caches = [(t["visit"], t["http_cache"], t["shader_cache"]) for t in run["outcome"]["trials"]]
        assert caches == [
            ("first", "cold", "unknown" if sys.platform == "darwin" else "cold"),
            ("repeat", "warm", "warm"),
        ]

    demand = ["bench", trained_file, "--require-gpu", "--backends", "webgl", "--trials", 1]
    if runs[0]["device"]["software"]:
        assert "only the software renderer" in error_of(*demand, status=1)
    else:
        tensorlap(*demand)


def test_a_wrong_answer_or_a_missed_budget_exits_1(bundle, altered_bundle):
    assert "WASM gives wrong answers" in tensorlap("bench", altered_bundle, *ONE_TRIAL, status=1).stdout
    assert "1 of 1 missed" in tensorlap("bench", bundle, *ONE_TRIAL, "--budget", "size=1kB", status=1).stdout


@pytest.mark.thorough
@pytest.mark.alone
def test_a_baseline_is_timed_in_turns_and_a_far_heavier_model_fails(bundle, tmp_path):
    square = floats(400, 400) / 20
    heavy = convert(
        function_of(lambda x: (x + square) @ square @ square @ square, floats(1, 400)), tmp_path / "heavy", name="heavy"
    )
    done = tensorlap("bench", heavy.path, "--baseline", bundle, "--backends", "cpu", "--trials", 4, status=1)
    turns = [line.split()[0] for line in done.stderr.splitlines() if "trial" in line]
    assert turns == ["halves", "heavy", "heavy", "halves"] * 2
    assert "The new run is slower." in done.stdout


@pytest.mark.thorough
def test_a_baseline_that_needs_tfjs_is_compared_on_tfjs(bundle, trained_file, tmp_path):
    old = convert(trained_file, tmp_path / "old", layout="layers").path
    tensorlap("bench", bundle, "--baseline", old, "--backends", "wasm", "--trials", 2, "--threshold", "900%")
    runs = json.loads(tensorlap("export").stdout)["runs"]
    assert [(run["recipe"]["runtime"], run["outcome"]["verdict"]) for run in runs] == [("tfjs", "ok")] * 2


@pytest.mark.thorough
@pytest.mark.parametrize("flags", [QUIET_FLAGS, COMMON_FLAGS], ids=["without the GPU's flags", "with them"])
def test_a_remote_playwright_server(bundle, tmp_path, flags):
    config = {"executablePath": str(find_browser("chromium")), "args": flags, "host": "127.0.0.1"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    command = [sys.executable, "-m", "playwright", "launch-server", "--browser", "chromium", "--config", "config.json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, start_new_session=True) as remote:
        try:
            endpoint = remote.stdout.readline().strip()
            done = tensorlap("bench", bundle, *ONE_TRIAL, "--connect", endpoint, "--json", tmp_path / "r.json")
        finally:
            end_with_children(remote)
    [run] = runs_in(tmp_path / "r.json")
    assert (run["outcome"]["verdict"], run["summary"]["shader_cache"]) == ("ok", "unknown")
    assert done.stderr.count("the option --unsafe") == (flags == QUIET_FLAGS)
    assert "did not give a browser" in error_of("bench", bundle, "--connect", endpoint.replace("ws://", "wss://"))


def end_with_children(process):
    if os.name == "nt":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], check=True)
    else:
        os.killpg(process.pid, 15)


@pytest.mark.firefox
def test_chromium_firefox_and_a_guest_over_https_meet_in_one_matrix(page, bundle):
    tensorlap("bench", bundle, *ONE_TRIAL)
    tensorlap("bench", bundle, *ONE_TRIAL, "--browser", "firefox")
    with serve(bundle, "--lan") as server:
        page.goto(f"{server.lan_link}&start&runtimes=tfjs&backends=webgpu,wasm&trials=1&label=guest")
        finished(page)
        assert page.url.startswith("https://")
        assert "token" not in page.url
        page.get_by_role("link", name="Results").click()
        rows = page.get_by_role("table", name="Devices by backends").locator("tbody tr")
        expect(rows).to_contain_text(["(headless)", "Firefox", "guest"])
        expect(rows.locator(".badge.ok")).to_have_count(4)


@pytest.mark.thorough
@pytest.mark.skipif(os.name == "nt", reason="It signals a process group")
@pytest.mark.parametrize("step", ["Starting chromium", "trial 1 of", "trial 2 of"])
def test_ctrl_c_prints_nothing_and_leaves_nothing(bundle, step):
    # A short path, because Chromium puts a socket there.
    with (
        tempfile.TemporaryDirectory() as temporary,
        subprocess.Popen(
            [*COMMAND, "bench", bundle, "--backends", "wasm"],
            env=os.environ | {"TMPDIR": temporary},
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as bench,
    ):
        next(line for line in bench.stderr if step in line)
        os.killpg(bench.pid, signal.SIGINT)
        assert (bench.stderr.read().strip(), bench.wait(), list(Path(temporary).iterdir())) == ("", 130, [])


@pytest.mark.firefox
def test_our_runtime_runs_on_threads_in_firefox(tmp_path):
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Conv2D(32, 3, padding="same", activation="gelu"), keras.layers.GlobalAveragePooling2D()]
    convert(keras.Sequential([keras.Input((64, 64, 32)), *layers]), tmp_path / "model")
    options = ["--runtimes", "tensorlap", "--browser", "firefox", "--json", tmp_path / "r.json"]
    tensorlap("bench", tmp_path / "model", *ONE_TRIAL, *options)
    [run] = json.loads((tmp_path / "r.json").read_bytes())["runs"]
    assert (run["outcome"]["verdict"], run["outcome"]["engine"]["threads"] > 1) == ("ok", True)


@pytest.mark.firefox
def test_our_runtime_runs_on_webgl_in_firefox(bundle):
    with display() as name:
        said = tensorlap(
            "bench", bundle, "--backends", "webgl", "--trials", 1, "--browser", "firefox", env={"DISPLAY": name}
        ).stdout
    assert re.search(r"tensorlap WebGL.* ok ", said), said


@pytest.mark.firefox
def test_a_firefox_that_like_a_snap_sees_only_its_own_folder(bundle, tmp_path):
    launcher = tmp_path / "firefox"
    launcher.write_text(
        "#!/bin/sh\n# Stands in for /snap/bin/firefox\n"
        f'case "$*" in *"--profile $HOME/snap/firefox/common/"*) exec {find_browser("firefox")} "$@";; esac\n'
    )
    launcher.chmod(0o755)
    env = {"TENSORLAP_FIREFOX": str(launcher), "HOME": str(tmp_path)}
    assert "gives Python's answers" in tensorlap("bench", bundle, *ONE_TRIAL, "--browser", "firefox", env=env).stdout
    assert list((tmp_path / "snap/firefox/common").iterdir()) == []
