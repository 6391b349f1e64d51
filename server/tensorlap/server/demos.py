"""The built-in models, prepared one at a time in the background."""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from tensorlap.converter.errors import UserError, gist
from tensorlap.converter.manifest import Record
from tensorlap.server.conversion import Child
from tensorlap.server.storage.store import Store

DemoName = Literal["shapes", "mobilenet_v2", "transformer"]
DemoState = Literal["absent", "preparing", "ready", "failed"]

OFFERS: dict[DemoName, tuple[str, bool]] = {
    "shapes": ("A small recogniser of drawn shapes, trained on this computer.", True),
    "mobilenet_v2": ("An image classifier of the size that phones run.", False),
    "transformer": ("A small attention model on token ids.", False),
}


class Demo(Record):
    name: DemoName
    description: str
    trained: bool
    state: DemoState
    message: str | None  # the step under way, or why it failed


class Demos:
    def __init__(self, store: Store, verbose: bool = False) -> None:
        self._store, self._verbose = store, verbose
        self._worker = ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._unfinished: dict[DemoName, tuple[DemoState, str | None]] = {}
        self._child: Child | None = None
        self._closed = False

    def all(self) -> dict[DemoName, Demo]:
        # Read first: a demo that finishes in between must not look absent.
        unfinished = dict(self._unfinished)
        built = {model.demo for model in self._store.models() if model.runnable}
        demos = {}
        for name, (description, trained) in OFFERS.items():
            state, message = ("ready", None) if name in built else unfinished.get(name, ("absent", None))
            demos[name] = Demo(name=name, description=description, trained=trained, state=state, message=message)
        return demos

    def prepare(self, name: DemoName) -> None:
        with self._lock:
            if self.all()[name].state in ("absent", "failed"):
                self._unfinished[name] = ("preparing", "Waiting its turn")
                self._worker.submit(self._build, name)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._child:
                self._child.stop()
        self._worker.shutdown(cancel_futures=True)

    def _build(self, name: DemoName) -> None:
        def announce(step: str) -> None:
            self._unfinished[name] = ("preparing", step)

        try:
            with self._store.scratch() as scratch:
                with self._lock:
                    if self._closed:
                        return
                    self._child = child = Child("demo", name, scratch / "bundle", self._verbose, {})
                self._store.add_bundle(child.finish(announce), demo=name)
            del self._unfinished[name]
        except Exception as error:
            self._unfinished[name] = ("failed", str(error) if isinstance(error, UserError) else gist(error))
