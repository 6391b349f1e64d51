"""`npm run race`, on models that were built elsewhere."""

import json
import os
import subprocess

import pytest

from scripts.walk.arrays import floats
from tensorlap.converter import convert
from tensorlap.server.benchmarking.headless.locate import find_browser
from tests.support.commands import ROOT
from tests.support.graphs import function_of


@pytest.mark.packaging
def test_it_checks_each_answer_and_is_loud_about_a_software_renderer(tmp_path):
    x, kernel = floats(1, 8), floats(8, 3)
    for name, factor in (("right", 1), ("wrong", 1.01)):
        convert(function_of(lambda x: x @ kernel, x), tmp_path / name / "tensorlap")
        case = {"given": {"input": x.ravel().tolist(), "shape": x.shape}, "expected": (factor * x @ kernel)[0].tolist()}
        (tmp_path / name / "case.json").write_text(json.dumps(case))
    options = ["--models", tmp_path, "--backends", "webgl", "--rounds", "1", "--out", tmp_path / "race.json"]
    env = os.environ | {"TENSORLAP_CHROMIUM": str(find_browser("chromium"))}
    done = subprocess.run(["node", ROOT / "scripts/race.mjs", *options], capture_output=True, text=True, env=env)
    assert (done.returncode, "| wrong | webgl | WRONG | WRONG |" in done.stdout) == (1, True), done.stdout + done.stderr
    results = json.loads((tmp_path / "race.json").read_text())
    is_software = any(name in results["renderers"]["webgl"] for name in ("llvmpipe", "SwiftShader"))
    assert ("SOFTWARE RENDERER" in done.stdout) == is_software
    assert [trial["steady"] > 0 for [trial] in results["rows"][0]["trials"].values()] == [True, True]
