"""Inputs unlike a module's example give PyTorch's answer, or are refused, on every runtime."""

import json
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from scripts.walk.stock import Failure
from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import convert
from tensorlap.converter.differences import TOLERANCE, largest, relative_error
from tests.support.commands import ROOT, tensorlap
from tests.support.edges import COLUMN, ROW, but_for, differences
from tests.support.sites import static_site

pytestmark = pytest.mark.pytorch

OURS = ("tensorlap:wasm", "tensorlap:software")
REFUSED = {
    "x.shape[1] <= 128": ((1, 200, 4), (1, 200)),
    "x.shape[0] <= 8": ((9, 16, 4), (1, 16)),
    "x.shape[2] % 2 == 0": ((1, 16, 3), (1, 16)),
    "x.shape[1] != 1": ((1, 1, 4), (1, 1)),
    "others.shape[1] == x.shape[1]": ((1, 16, 4), (1, 18)),
}


def run_script(name, *arguments):
    module = f"tests.browser.pytorch.{name}"
    done = subprocess.run(
        [sys.executable, "-m", module, *arguments], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr[-3000:]


def report_of(folder: Path):
    return SimpleNamespace(
        path=folder, outputs=read_bundle(folder).manifest.outputs, text=(), needs_async=False, layout="graph"
    )


def zeros(shapes):
    return dict(zip(("x", "others"), map(np.zeros, shapes), strict=True))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    run_script("guarded_modules", made := tmp_path_factory.mktemp("guarded"))
    return made


def test_each_size_is_right_or_refused(stock, page, folder, tmp_path):
    for path in sorted(folder.glob("*.npz")):
        feed, name = dict(np.load(path)), path.stem.partition("-")[0]
        expected = feed.pop("answer")
        for backend in (*OURS, "wasm", "webgl", "webgpu") if name == "branching" else OURS:
            [[found]] = stock.run(report_of(folder / name), backend, [feed])
            assert relative_error(found, expected, largest(expected)) < TOLERANCE, (path.name, backend)

    with pytest.raises(Failure, match=re.escape("only for others.shape[0] * others.shape[1] != 1")):
        stock.run(report_of(folder / "truncating"), OURS[0], [zeros(((1, 13, 3), (1, 1)))])

    report = report_of(folder / "branching")
    for guard, shapes in REFUSED.items():
        with pytest.raises(Failure, match=f"The input .* has the shape .* only for {re.escape(guard)}"):
            stock.run(report, OURS[0], [zeros(shapes)])
        with pytest.raises(Failure):
            stock.run(report, "cpu", [zeros(shapes)])
    assert 'if (!(feed["x"].shape[1] <= 128)) {' in tensorlap("inspect", report.path, "--snippet").stdout

    (tmp_path / "recipe.json").write_text(json.dumps({"kind": "tensorlap-recipe", "format": 1, "backend": "wasm"}))
    tensorlap("ship", report.path, tmp_path / "site", "--recipe", tmp_path / "recipe.json")
    with static_site(tmp_path / "site") as address:
        page.goto(address + "package.json")
        runtime, message = page.evaluate("""async () => {
          const model = await (await import("./index.js")).load(), of = (...shape) => ({shape, data: new Float32Array(shape.reduce((a, b) => a * b))});
          return [model.runtime, await model.predict({x: of(1, 200, 4), others: of(1, 200)}).catch(({message}) => message)];
        }""")
    assert runtime == "tfjs"
    assert message.startswith(
        "The input x has the shape [1, 200, 4], and the model was exported only for x.shape[1] <= 128."
    )

    saved = convert(folder / "branching.pt2", tmp_path / "saved")
    assert "x.shape[0] <= 8" in saved.guards
    for report, lengths in ((report_of(folder / "even"), (17, 17)), (saved, (65, 65)), (saved, (16, 18))):
        stock.run(report, OURS[0], [zeros(((1, 16, 4), (1, 16)))])
        with pytest.raises(Failure, match="exported only for"):
            stock.run(report, OURS[0], [zeros(((1, lengths[0], 4), (1, lengths[1])))])


@pytest.mark.parametrize("exporter", ["exported", "traced"])
def test_each_function_gives_pytorchs_answer_at_every_edge(stock, exporter, tmp_path):
    run_script("edge_functions", tmp_path, exporter)
    expected = dict(np.load(tmp_path / "answers.npz"))
    with np.errstate(all="ignore"):
        # PyTorch's own vectorised remainder gives up where the quotient is past the largest float.
        is_vast = ~np.isfinite(COLUMN / ROW) & np.isfinite(COLUMN) & (ROW != 0) & ~np.isnan(ROW)
    allowed = dict.fromkeys(("div floor", "floor_divide", "fmod", "remainder"), but_for(is_vast))
    allowed |= dict.fromkeys(("hardswish", "x % 0.1"), but_for(np.abs(COLUMN) == np.float32(3e38)))
    # These subtract two values near 1, whose last digit is then the error.
    allowed |= dict.fromkeys(("erfc", "log_softmax", "logaddexp2", "tanhshrink"), 2e-7)
    for backend in OURS:
        [found] = stock.run(report_of(tmp_path / "web"), backend, [{"x": COLUMN, "y": ROW}])
        assert differences(dict(zip(expected, found, strict=True)), expected, allowed) == {}
