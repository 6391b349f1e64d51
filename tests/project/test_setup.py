"""`npm start` on a machine that lacks something."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.support.commands import ROOT

needs_sh = pytest.mark.skipif(os.name == "nt", reason="the stand-in for Python is a shell script")


@pytest.fixture
def start(tmp_path):
    """Starts a copy of the checkout with nothing on its PATH but a `python3` that runs `script`."""
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for name in ("pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)

    def error(script=None, **env):
        if script:
            (tmp_path / "python3").write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / "python3").chmod(0o755)
        env = {**os.environ, "PATH": str(tmp_path), "TENSORLAP_PYTHON": "", **env}
        done = subprocess.run(
            [shutil.which("node"), "scripts/start.mjs"], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr.count("\n"), (tmp_path / ".venv").exists()) == (2, 1, False), done.stderr
        return done.stderr

    return error


def test_no_python(start):
    assert "needs Python 3.11, 3.12 or 3.13, and found none. Install one" in start()
    assert "at TENSORLAP_PYTHON (nowhere) found none" in start(TENSORLAP_PYTHON="nowhere")


@needs_sh
def test_an_old_python(start):
    assert "found only Python 3.9" in start("echo 3.9")


@needs_sh
def test_a_python_without_venv(start):
    assert "sudo apt install python3.12-venv" in start('case "$2" in *venv*) exit 1;; *) echo 3.12;; esac')


@needs_sh
@pytest.mark.parametrize(("platform", "name"), [("intel-mac", "Intel Macs"), ("win-arm64", "Windows on Arm")])
def test_a_platform_without_tensorflow(start, platform, name):
    assert f"build for {name}." in start(f'case "$2" in *platform*) echo {platform};; *) echo 3.12;; esac')


@pytest.mark.parametrize(
    ("version", "is_refused"),
    [("20.18.3", True), ("20.19.0", False), ("21.7.3", True), ("22.11.0", True), ("22.12.0", False), ("24.0.0", False)],
)
def test_node_is_checked_before_python(start, version, is_refused, tmp_path):
    (tmp_path / "version.cjs").write_text(f"Object.defineProperty(process.versions, 'node', {{value: '{version}'}});")
    message = start(NODE_OPTIONS="--require ./version.cjs")
    assert (f"and this is {version}." if is_refused else "needs Python") in message


@pytest.mark.skipif(os.name == "nt", reason="Windows has no process groups to signal")
def test_ctrl_c_stops_npm_start(bundle):
    command = [shutil.which("npm"), "start", "--", "--no-open", "--port", "0", str(bundle)]
    with subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    ) as npm:
        try:
            next(line for line in npm.stdout if "Ctrl-C" in line)
            os.killpg(npm.pid, signal.SIGINT)
            # The pipe closes only when the server has gone too.
            assert "Traceback" not in npm.communicate(timeout=30)[0]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(npm.pid, signal.SIGKILL)
