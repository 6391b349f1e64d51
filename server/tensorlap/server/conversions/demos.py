"""The built-in models, which are built on request."""

from typing import Literal

from tensorlap.common.record import Record
from tensorlap.server.conversions.queue import Queue
from tensorlap.server.records.conversions import UNFINISHED, Conversion, ConversionRequest, DemoName
from tensorlap.server.storage.store import Store

DemoState = Literal["absent", "preparing", "ready", "failed"]

FIRST_DEMO: DemoName = "shapes"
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


def demos(store: Store) -> dict[DemoName, Demo]:
    # Read first: a demo that finishes in between must not look absent.
    last_jobs = {job.demo: job for job in store.jobs.newest(demos=True)[::-1]}
    built = store.built_demos()
    found = {}
    for name, (description, trained) in OFFERS.items():
        state, message = ("ready", None) if name in built else _progress(last_jobs.get(name))
        found[name] = Demo(name=name, description=description, trained=trained, state=state, message=message)
    return found


def prepare_demo(queue: Queue, name: DemoName) -> None:
    if demos(queue.store)[name].state in ("absent", "failed"):
        queue.submit(ConversionRequest(filename=name), {}, demo=name)


def prepare_first_demo(queue: Queue) -> None:
    """Unless it has been built before: someone who deleted it can still ask for it on the page."""
    if not any(job.demo == FIRST_DEMO and job.state == "done" for job in queue.store.jobs.newest(demos=True)):
        prepare_demo(queue, FIRST_DEMO)


def _progress(job: Conversion | None) -> tuple[DemoState, str | None]:
    if job and job.state in UNFINISHED:
        return "preparing", job.message or "Waiting its turn"
    return ("failed", job.message) if job and job.state == "failed" else ("absent", None)
