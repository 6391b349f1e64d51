"""One package under each bundler, from a linked folder and from a tarball, with no configuration."""

import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
import requests

from tests.support.commands import ROOT, free_port, until
from tests.support.sites import static_site

pytestmark = pytest.mark.packaging

TOOLS = ["vite@7.3.8", "webpack@5.114.5", "webpack-cli@8.0.0", "esbuild@0.28.2"]
NPM = shutil.which("npm")
INSTALL = [NPM, "install", "--prefer-offline", "--no-audit", "--ignore-scripts"]
APP = """import { load } from "colours-model";
const canvas = new OffscreenCanvas(40, 30), context = canvas.getContext("2d");
context.fillStyle = "red";
context.fillRect(0, 0, 40, 30);
window.found = load().then(async (model) => [(await model.answer(canvas))[0].label, model.isInWorker], String);
"""
IN_A_WORKER = ["red", True]
# It allows no data: or blob: address, so it finds a bundler that has inlined some code.
POLICY = {
    "Content-Security-Policy": "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; connect-src 'self' data:"
}


def run(command, folder):
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, check=False, shell=isinstance(command, str)
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    (folder / "package.json").write_text("{}")
    run([*INSTALL, *TOOLS], folder)
    modules = folder / "node_modules"
    return {
        "Vite 7": ["node", modules / "vite/bin/vite.js"],
        "Vite 8": ["node", ROOT / "node_modules/vite/bin/vite.js"],
        "webpack": ["node", modules / "webpack/bin/webpack.js"],
        "esbuild": ["node", modules / "esbuild/bin/esbuild"],
    }


@pytest.fixture(params=["a linked folder", "a tarball"])
def app(request, colour_site, tmp_path):
    (folder := tmp_path / "app").mkdir()
    (folder / "package.json").write_text('{"private": true, "type": "module"}')
    (folder / "index.html").write_text('<!doctype html><script type="module" src="./main.js"></script>')
    (folder / "main.js").write_text(APP)
    package = colour_site
    if request.param == "a tarball":
        run([NPM, "pack", colour_site], tmp_path)
        [package] = tmp_path.glob("*.tgz")
    run([*INSTALL, package], folder)
    return folder


def found_at(page, address):
    page.goto(address)
    return until(lambda: page.evaluate("() => window.found"))


def found_in(page, folder):
    with static_site(folder, headers=POLICY) as address:
        return found_at(page, address)


@contextmanager
def dev_server(command, folder):
    def is_up():
        try:
            return requests.get(address, timeout=5).ok
        except requests.ConnectionError:
            return False

    port = free_port()
    address = f"http://127.0.0.1:{port}/"
    options = ["--host", "127.0.0.1", "--port", str(port), "--strictPort"]
    with subprocess.Popen([*command, *options], cwd=folder, stdin=subprocess.PIPE) as process:
        try:
            until(is_up)
            yield address
        finally:
            process.terminate()


@pytest.mark.parametrize("vite", ["Vite 7", "Vite 8"])
def test_vite_serves_it_and_builds_it(page, tools, app, vite):
    with dev_server(tools[vite], app) as address:
        assert found_at(page, address) == IN_A_WORKER
    assert "warn" not in run([*tools[vite], "build", "--base", "./"], app).lower()
    assert found_in(page, app / "dist") == IN_A_WORKER


def test_webpack_builds_it(page, tools, app):
    assert "WARNING" not in run([*tools["webpack"], "./main.js", "--mode", "production"], app)
    (app / "dist/index.html").write_text('<!doctype html><script src="./main.js"></script>')
    assert found_in(page, app / "dist") == IN_A_WORKER


@pytest.mark.parametrize(("flags", "kind"), [(["--format=esm"], "module"), ([], "")], ids=["a module", "a script"])
def test_with_esbuild_the_error_gives_the_line_that_mends_it(page, tools, app, flags, kind):
    run([*tools["esbuild"], "main.js", "--bundle", "--outdir=dist", *flags], app)
    (app / "dist/index.html").write_text(f'<!doctype html><script type="{kind}" src="./main.js"></script>')
    [line] = re.findall(r"cp -RL .*", found_in(page, app / "dist"))
    run(line, app)
    assert found_in(page, app / "dist") == IN_A_WORKER


def test_node_runs_it_and_ends_by_itself(app):
    script = """import { load } from "colours-model";
      const model = await load(), red = new Float32Array(16 * 16 * 3).map((_, at) => (at % 3 ? 0 : 255));
      console.log((await model.answer(red))[0].label, model.backend, model.isInWorker);"""
    (app / "server.js").write_text(script)
    assert run(["node", "server.js"], app) == "red wasm false\n"


def test_importing_it_on_a_server_does_nothing(app):
    script = """globalThis.fetch = () => { throw Error("fetched"); };
      const before = Object.getOwnPropertyNames(globalThis).length;
      const { load } = await import("colours-model");
      console.log(typeof load, Object.getOwnPropertyNames(globalThis).length - before);"""
    (app / "server.js").write_text(script)
    assert run(["node", "server.js"], app) == "function 0\n"
