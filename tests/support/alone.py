"""A pytest plugin: while a test that is marked `alone` runs, the other workers wait."""

from pathlib import Path

import pytest
from filelock import ReadWriteLock


def is_alone(item):
    return item.get_closest_marker("alone") is not None


def pytest_collection_modifyitems(items):
    """They go last, when the other workers have least left to do."""
    items.sort(key=is_alone)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    if not hasattr(item.config, "workerinput"):
        return (yield)
    # Each worker's temporary folder lies in that of the whole run.
    lock = ReadWriteLock(Path(item.config.option.basetemp).with_name("alone.lock"))
    with lock.write_lock() if is_alone(item) else lock.read_lock():
        return (yield)
