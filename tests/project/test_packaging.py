"""The package, installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.commands import ROOT

pytestmark = [pytest.mark.packaging, pytest.mark.timeout(900)]

NPM = shutil.which("npm")
APP = """import { load } from "tensorlap";
const model = await load("model.json", { backend: "webgpu" });
const { scores } = await model.run({ x: { data: new Float32Array(4), shape: [1, 4] } });
export const rows: number = scores.shape[0];
// @ts-expect-error: this is an error only if the package's types were found
await model.run({ x: 1 });
"""


def run(*command, cwd=None):
    done = subprocess.run([str(part) for part in command], cwd=cwd, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def repository(tmp_path):
    """The working tree as a new repository, with nothing built or installed."""
    folder = tmp_path / "repository"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", "-q", cwd=folder)
    run("git", "add", "-A", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Copy", cwd=folder)
    return folder


def wheel_by_way_of_sdist(repository):
    run(sys.executable, "-m", "build", "--no-isolation", repository)
    [wheel] = repository.glob("dist/*.whl")
    return wheel


@pytest.mark.parametrize(
    "target", [wheel_by_way_of_sdist, lambda folder: f"git+{folder.as_uri()}"], ids=["wheel", "git"]
)
def test_an_installed_tensorlap_benchmarks_a_keras_file(target, repository, trained_file, tmp_path):
    environment = tmp_path / "environment"
    venv.create(environment)
    paths = sysconfig.get_paths("venv", vars={"base": environment, "platbase": environment})
    python, command = (
        Path(paths["scripts"], name + (".exe" if os.name == "nt" else "")) for name in ("python", "tensorlap")
    )
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", target(repository))
    # The dependencies are borrowed, which saves installing TensorFlow again. The editable checkout is not.
    Path(paths["purelib"], "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    shutil.rmtree(repository / "converter")
    assert run(python, "-c", "import tensorlap; print(*tensorlap.__path__)", cwd=tmp_path).startswith(str(environment))

    options = ["--backends", "webgpu,wasm", "--runtimes", "all", "--trials", 1, "--json", "r.json"]
    run(command, "bench", trained_file, *options, cwd=tmp_path)
    assert [each["outcome"]["verdict"] for each in json.loads((tmp_path / "r.json").read_bytes())["runs"]] == ["ok"] * 4
    assert_an_app_can_use(run(command, "runtime").strip(), tmp_path / "app")


def test_npm_packs_the_runtime(repository, tmp_path):
    run(NPM, "pack", "--pack-destination", tmp_path, cwd=repository / "web/runtime")
    [package] = tmp_path.glob("tensorlap-*.tgz")
    assert_an_app_can_use(package, tmp_path / "app")


def assert_an_app_can_use(package, app):
    app.mkdir()
    (app / "package.json").write_text('{"type": "module"}')
    run(NPM, "install", "--install-links", "--offline", package, cwd=app)
    assert (
        run(
            "node", "--input-type=module", "--eval", 'import {load} from "tensorlap"; console.log(typeof load)', cwd=app
        )
        == "function\n"
    )
    (app / "app.ts").write_text(APP)
    checks = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022"]
    run(
        "node",
        ROOT / "node_modules/typescript/bin/tsc",
        *checks,
        "app.ts",
        ROOT / "node_modules/@webgpu/types/dist/index.d.ts",
        cwd=app,
    )
