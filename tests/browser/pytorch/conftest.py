import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory, worker_id):
    """Gives a function of a name and a maker. The folder of that name is made once for all the workers."""
    base = tmp_path_factory.getbasetemp()

    def made(name, make):
        folder = (base if worker_id == "master" else base.parent) / name
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                make(folder)
        return folder

    return made


def by_script(name):
    def make(folder):
        command = [sys.executable, Path(__file__).with_name(name), folder]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr[-3000:]

    return make


@pytest.fixture(scope="session")
def models(shared_folder):
    return shared_folder("small-models", by_script("small_models.py"))


@pytest.fixture(scope="session")
def writers(shared_folder):
    return shared_folder("small-writers", by_script("small_writers.py"))


@pytest.fixture(scope="session")
def converted(shared_folder, writers):
    """Gives a function from a small writer's name to its bundle and its shipped site."""
    from tensorlap.converter import convert
    from tests.support.answers import shipped

    def both(name, quantize=None):
        folder = shared_folder(
            f"{name}-{quantize}", lambda out: shipped(convert(writers / name, out / "bundle", quantize=quantize).path)
        )
        return folder / "bundle", folder / "bundle-site"

    return both
