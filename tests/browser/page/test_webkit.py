"""The page in WebKitGTK, which shares Safari's engine."""

import os
from pathlib import Path

import pytest
import requests

from tests.support.commands import free_port, until
from tests.support.services import display, program, running

pytestmark = pytest.mark.webkit

WORKER_HAS_WEBGL = """
  const probe = "postMessage(!!new OffscreenCanvas(1, 1).getContext('webgl2')); close()";
  new Worker(URL.createObjectURL(new Blob([probe]))).onmessage = ({ data }) => arguments[0](data);
"""


@pytest.fixture
def webkit(tmp_path):
    """Sends a WebDriver command to a new browser."""
    port = free_port()
    [binary] = Path("/usr/lib").glob("*/webkit2gtk-4.1/MiniBrowser")
    # Safari has this feature on.
    options = {"binary": str(binary), "args": ["--automation", "--features=AllowWebGLInWorkers"]}

    def send(path, method="POST", **body):
        answer = requests.request(method, f"http://127.0.0.1:{port}/session{path}", json=body, timeout=60)
        assert answer.ok, answer.text
        return answer.json()["value"]

    with display() as name:
        env = os.environ | {"DISPLAY": name, "HOME": str(tmp_path)}
        with running([program("WebKitWebDriver"), f"--port={port}", "--host=127.0.0.1"], port, env=env):
            session = send("", capabilities={"alwaysMatch": {"webkitgtk:browserOptions": options}})["sessionId"]
            yield lambda command, **body: send(f"/{session}/{command}", **body)
            send(f"/{session}", "DELETE")


def test_a_benchmark_and_every_view(webkit, server):
    def shows(selector):
        return until(lambda: webkit("elements", using="css selector", value=selector))

    webkit("url", url=f"{server.url}/?trials=1&runtimes=all&profile&main-thread")
    [run_button] = shows("button.primary:enabled")[0].values()
    # Unlike Safari, WebKitGTK has no GPU process for WebGL here. Once the page's survey has made a context,
    # workers get none until the next paint, which a link that starts by itself can outrun.
    until(lambda: webkit("execute/async", script=WORKER_HAS_WEBGL, args=[]))
    webkit(f"element/{run_button}/click")
    shows(".verdict")
    runs = {run["backend_name"].replace(" (software)", ""): run for run in server.runs()}
    verdicts = {name: (run["outcome"]["verdict"], run["problem"]) for name, run in runs.items()}
    assert [verdicts.pop(name) for name in ("WebGL", "tensorlap WebGL", "WASM", "tensorlap WASM", "CPU")] == [
        ("ok", None)
    ] * 5
    assert {verdict for verdict, _ in verdicts.values()} <= {"ok", "unavailable"}
    assert runs["WASM"]["breakdown"]

    views = {
        f"/runs/{runs['WASM']['id']}": ".treemap svg",
        f"/models/{runs['WASM']['bundle']}": "pre",
        "/results": ".matrix .cell",
        "/tune": "button.primary:enabled",
        "/device": ".card dl",
        "/lab/fusion?small&start&backends=wasm": ".verdict:not(.bad)",
    }
    for path, landmark in views.items():
        webkit("url", url=server.url + path)
        shows(landmark)
