"""`convert` and `serve`, as real processes."""

import os
import shutil
import socket
import ssl
import subprocess
import sys
import urllib.error
import urllib.request

import keras
import pytest

from tensorlap.server.hosting.certificates import self_signed
from tests.support.commands import STOPPED, error_of, serve, tensorlap


def test_convert_prints_its_steps_and_none_of_tensorflows_noise(trained_file, tmp_path):
    noisy = {name: value for name, value in os.environ.items() if name != "TF_CPP_MIN_LOG_LEVEL"}
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "tensorlap.converter",
            "convert",
            trained_file,
            tmp_path / "out",
            "--name",
            "[red]x :smile:",
        ],
        capture_output=True,
        encoding="utf-8",
        env=noisy | {"KERAS_BACKEND": "jax", "PYTHONUTF8": "1"},
        check=True,
    )
    assert [line for line in done.stderr.splitlines() if not line.endswith("…")] == []
    assert done.stdout.startswith("Converted [red]x :smile: into")
    assert "image float32[?, 12, 12, 1]" in done.stdout


@pytest.mark.parametrize("command", [["convert", "out"], ["serve"], ["bench"]], ids=lambda command: command[0])
@pytest.mark.parametrize(("kept", "message"), [(None, "does not exist"), (0, "is empty"), (2000, "is cut short")])
def test_a_missing_empty_or_truncated_model_gets_one_message(trained_file, command, kept, message, tmp_path):
    if kept is not None:
        (tmp_path / "m.keras").write_bytes(trained_file.read_bytes()[:kept])
    assert f"m.keras {message}" in error_of(command[0], "m.keras", *command[1:], cwd=tmp_path)
    assert {path.name for path in tmp_path.iterdir()} <= {"m.keras"}


def test_a_busy_port_gets_one_message():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in error_of("serve", "--port", port)


def test_a_missing_browser_gets_one_message(bundle, tmp_path):
    assert "not a program" in error_of("bench", bundle, env={"TENSORLAP_CHROMIUM": str(tmp_path / "nothing")})
    if sys.platform == "linux":
        bare = {"PATH": str(tmp_path), "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path), "TENSORLAP_CHROMIUM": ""}
        assert "playwright install chromium" in error_of("bench", bundle, env=bare)
        assert "did not start" in error_of("bench", bundle, env={"TENSORLAP_CHROMIUM": shutil.which("false")})


def test_serve_converts_only_what_has_changed(trained_file, tmp_path):
    source = shutil.copy(trained_file, tmp_path / "my.keras")

    def start():
        with serve(source) as server:
            versions = len(server.get("/api/models")["models"])
            assert server.stop() == STOPPED
            return "Starting TensorFlow" in server.output, versions

    assert start() == (True, 1)
    source.touch()
    assert start() == (False, 1)
    model = keras.saving.load_model(source)
    model.set_weights([weight * 2 for weight in model.get_weights()])
    model.save(source)
    assert start() == (True, 2)


def test_lan_serves_https_with_a_given_certificate(bundle, tmp_path):
    self_signed(tmp_path, ["localhost", "lab.example"])
    trusting = ssl.create_default_context(cafile=tmp_path / "certificate.pem")
    trusting.verify_flags &= ~ssl.VERIFY_X509_STRICT
    with serve(bundle, "--lan", "--cert", tmp_path / "certificate.pem") as server:
        assert "https://lab.example:" in server.output
        assert "█" in server.output
        address, _, token = server.lan_link.replace("127.0.0.1", "localhost").partition("/?token=")
        request = urllib.request.Request(f"{address}/api/models", headers={"Authorization": f"Bearer {token}"})
        # A device that connects and then says nothing holds up no one.
        with socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))):
            assert b"halves" in urllib.request.urlopen(request, context=trusting, timeout=8).read()
        with pytest.raises(urllib.error.HTTPError, match="401"):
            urllib.request.urlopen(f"{address}/api/models", context=trusting)
    (tmp_path / "broken.pem").write_text("nonsense")
    assert "cannot be used" in error_of("serve", "--lan", "--port", 0, "--cert", tmp_path / "broken.pem")


def test_a_made_certificate_is_kept_until_the_address_changes(tmp_path):
    first = self_signed(tmp_path, ["localhost"]).leaf
    assert self_signed(tmp_path, ["localhost"]).leaf == first
    assert self_signed(tmp_path, ["localhost", "127.0.0.1"]).names == ["localhost", "127.0.0.1"]


def test_version():
    assert tensorlap("--version").stdout.startswith("tensorlap 0.")
