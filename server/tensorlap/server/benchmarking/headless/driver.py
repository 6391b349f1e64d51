"""Run a benchmark on the page, in a new browser for every trial.

The page decides what to measure and posts the runs, as it does for a visitor. Between browsers it leaves its state
here, and asks to be restarted. It talks over HTTP, so a browser that Playwright cannot drive will do as well.
The other end is web/src/browser/driven.ts.
"""

import queue
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal
from urllib.parse import urlencode
from uuid import UUID

from flask import Flask, Response

from tensorlap.common.errors import UserError
from tensorlap.common.record import Record
from tensorlap.server.benchmarking.headless.browsers import Browser
from tensorlap.server.benchmarking.headless.launcher import Launcher, LaunchFailed
from tensorlap.server.conversions.queue import Queue
from tensorlap.server.hosting.listener import LOOPBACK, hosted
from tensorlap.server.http.app import create_app
from tensorlap.server.http.context import Context
from tensorlap.server.http.routing import JSON, read_body
from tensorlap.server.records.runs import Device
from tensorlap.server.storage.store import Store

POLL_SECONDS = 0.05
GRACE_SECONDS = 60  # on top of the page's own time-out, after which a silent page counts as crashed
MAX_STATE_BYTES = 256 * 2**20
NO_PAGE = "The browser closed or hung before it had loaded the page"

State = dict[str, Any]  # the page's own, but for its "id" and "device"


class Message(Record):
    event: Literal["working", "restart", "done", "error"]
    text: str = ""
    state: State | None = None


class Handover(Record):
    state: State | None
    cold_shaders: bool


@contextmanager
def benchmarks(
    store: Store,
    browser: Browser,
    timeout_seconds: float,
    announce: Callable[[str], None],
    require_gpu: bool = False,
    add_routes: Callable[[Flask], None] = lambda app: None,
) -> Iterator[Callable[[Mapping[str, object]], UUID]]:
    """Yields a function from the settings of the page's URL to the id that a benchmark's stored runs share."""
    with browser.launchers() as all_launchers:
        app = create_app(Context(Queue(store)))
        add_routes(app)
        driver, launchers = _Driver(app, timeout_seconds + GRACE_SECONDS, announce), list(all_launchers)

        def run(settings: Mapping[str, object]) -> UUID:
            url = f"http://{LOOPBACK}:{port}/?{urlencode({**settings, 'driven': 1}, doseq=True)}"
            try:
                launcher, state = driver.find_gpu(launchers, url)
                launchers[:] = [launcher]
                device = Device.model_validate(state["device"])
                if require_gpu and (device.software or device.gpu is None):
                    found = f"only the software renderer {device.gpu}" if device.gpu else "no GPU"
                    raise UserError(f"The browser has {found}. Use a machine with a GPU, or drop --require-gpu.", 1)
                return driver.finish(launcher, url, state)
            except LaunchFailed as error:
                raise UserError(f"{error}. Check that it is installed whole and runs, or choose another.") from error

        with hosted(app) as port:
            announce(f"Starting {browser.name}")
            yield run


class _Driver:
    def __init__(self, app: Flask, patience_seconds: float, announce: Callable[[str], None]) -> None:
        self._patience, self._announce = patience_seconds, announce
        self._messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._handover = Handover(state=None, cold_shaders=True)
        app.config["MAX_CONTENT_LENGTH"] = MAX_STATE_BYTES
        app.add_url_rule("/driver", view_func=self._hand_over)
        app.add_url_rule("/driver", view_func=self._receive, methods=["POST"])

    def find_gpu(self, launchers: Sequence[Launcher], url: str) -> tuple[Launcher, State]:
        """With no state to resume, the page only looks at the device."""
        failure = LaunchFailed(NO_PAGE)
        for launcher in launchers:
            try:
                _, state = self._visit(launcher, url, None, GRACE_SECONDS)
            except LaunchFailed as error:
                failure = error
                continue
            if state is not None:
                device = Device.model_validate(state["device"])
                if launcher is launchers[-1] or (device.gpu and not (device.software and launcher.only_with_gpu)):
                    return launcher, state
        raise failure

    def finish(self, launcher: Launcher, url: str, state: State) -> UUID:
        while True:
            # After a crash the state still names the trial under way, and the page records it as failed.
            done, following = self._visit(launcher, url, state, self._patience)
            if done:
                return UUID(state["id"])
            if following is None:
                raise LaunchFailed(NO_PAGE)
            state = following

    def _visit(self, launcher: Launcher, url: str, state: State | None, patience: float) -> tuple[bool, State | None]:
        """One browser's life. Returns whether the benchmark is over, and the last state that the page left."""
        self._handover = Handover(state=state, cold_shaders=launcher.cold_shaders)
        self._messages = queue.SimpleQueue()
        left = None
        with launcher.open(url) as still_alive:
            deadline, alive = time.monotonic() + patience, True
            while alive and time.monotonic() < deadline:
                alive = still_alive(POLL_SECONDS)
                while not self._messages.empty():
                    message = self._messages.get()
                    deadline, left = time.monotonic() + patience, message.state or left
                    if message.event == "error":
                        raise UserError(f"The page could not go on: {message.text}", 1)
                    if message.event != "working":
                        return message.event == "done", left
                    if message.text:
                        self._announce(message.text)
        return False, left

    def _hand_over(self) -> Response:
        return Response(self._handover.model_dump_json(), mimetype=JSON)

    def _receive(self) -> Response:
        self._messages.put(read_body(Message))
        return Response("{}", mimetype=JSON)
