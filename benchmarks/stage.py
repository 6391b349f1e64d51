"""An empty, isolated page on loopback, which can fetch any runtime's scripts and the models in a folder."""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from flask import Flask, Response, send_from_directory
from playwright.sync_api import Browser

from tensorlap.converter.arrays import Array
from tensorlap.server.hosting.listener import LOOPBACK, hosted

HERE = Path(__file__).parent


@contextmanager
def stage(models: Path) -> Iterator[str]:
    """Yields its address."""
    app = Flask(__name__)
    roots = {
        "models": models,
        "tfjs": HERE.parent / "node_modules/@tensorflow",
        "lib": HERE / "node_modules",
        "runtime": HERE.parent / "web/runtime/dist",
        "own": HERE,
    }

    @app.get("/")
    def page() -> str:
        return '<!doctype html><script type="importmap">{"imports": {"@litertjs/wasm-utils": "/lib/@litertjs/wasm-utils/dist/index.js"}}</script>'  # noqa: E501

    @app.get("/<root>/<path:name>")
    def file(root: str, name: str) -> Response:
        return send_from_directory(roots[root], name, mimetype="text/javascript" if name.endswith("js") else None)

    @app.after_request
    def isolate(response: Response) -> Response:
        response.headers.update(
            {"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp"}
        )
        return response

    with hosted(app) as port:
        yield f"http://{LOOPBACK}:{port}/"


def race(browser: Browser, address: str, x: Array, **request: object) -> list[dict[str, Any]]:
    """`request` is the rest of what `race` in runtimes.js takes."""
    return list(_call(browser, address, "runtimes.js", "race", x, request))


def rates(browser: Browser, address: str, x: Array, url: str, **request: object) -> list[float]:
    """The billions of operations a second of our WASM backend on a model, and of a bare loop."""
    return list(_call(browser, address, "rates.js", "rates", x, {"url": url, **request}))


def lengths(browser: Browser, address: str, x: Array, **request: object) -> dict[str, float]:
    """`request` is the rest of what `lengths` in loops.js takes."""
    return dict(_call(browser, address, "loops.js", "lengths", x, request))


def trial_of(browser: Browser, address: str, file: str, function: str, request: Mapping[str, object]) -> Any:
    """What a function of one of this folder's scripts gives."""
    with browser.new_page() as page:
        page.goto(address)
        call = f"async (text) => (await import('/own/{file}')).{function}(JSON.parse(text))"
        return page.evaluate(call, json.dumps(request))


def ship(name: str, out: Path, encoding: str | None) -> None:
    """A model from the hub, in a process of its own."""
    command = [sys.executable, "-m", "tensorlap.server", "ship", f"hf:{name}", str(out)]
    subprocess.run([*command, *(["--quantize", encoding] if encoding else [])], check=True, capture_output=True)


def _call(browser: Browser, address: str, file: str, function: str, x: Array, request: dict[str, object]) -> Any:
    given = {"input": x.ravel().tolist(), "shape": list(x.shape), "isWhole": x.dtype.kind == "i", **request}
    return trial_of(browser, address, file, function, given)
