"""After a kill at any step, the old output or the new one is there, whole, and the next run works."""

import base64
import itertools
import json
import shutil

import pytest

from tensorlap.bundle.reading import bundle_folder, read_bundle
from tensorlap.bundle.tfjs_model import digest_of, read_tfjs_model
from tensorlap.converter import convert
from tensorlap.server.shipping.texts import MARK
from tests.support.commands import until
from tests.support.graphs import contents, floats, function_of
from tests.support.killing import copy_bundle, copy_package, dies_at


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    """With shards of the same names and sizes."""
    sources = [function_of(lambda x, seed=seed: x @ floats(4, 4, seed=seed), floats(1, 4)) for seed in (0, 1)]
    return [convert(source, tmp_path_factory.mktemp("bundle"), shard_bytes=32).path for source in sources]


def package(folder, version):
    files = {"README.md": version, "index.js": f"model/{version}.bin", f"model/{version}.bin": version}
    for name, text in (files | {"package.json": json.dumps({MARK: version, "files": list(files)})}).items():
        (folder / version / name).parent.mkdir(exist_ok=True)
        (folder / version / name).write_text(text)
    return folder / version


def killed_outputs(write, old, new, folder, helpers_survive=False, steps=None):
    for step in steps or itertools.count():
        out = shutil.copytree(old, folder / f"out-{step}")
        if not dies_at(step, write, new, out, helpers_survive):
            assert step > 10
            return
        yield out


def test_a_bundle(bundles, tmp_path):
    ids, seen = [read_bundle(each).id for each in bundles], set()
    for out in killed_outputs(copy_bundle, *bundles, tmp_path):
        # As either runtime would load it, with the hashes checked.
        pointer = read_tfjs_model(out / "model.json").document["tensorlapGraph"]
        assert base64.b64encode(digest_of(out / pointer["path"])).decode() == pointer["sha256"]
        seen.add(read_bundle(bundle_folder(out)).id)
        copy_bundle(bundles[0], out)
        assert (contents(out), len(list(out.iterdir()))) == (contents(bundles[0]), 5)
    assert seen == set(ids)


def test_a_package(tmp_path):
    old, new = package(tmp_path, "old"), package(tmp_path, "new")
    for out in killed_outputs(copy_package, old, new, tmp_path):
        assert (out / (out / "index.js").read_text()).is_file()
        copy_package(old, out)
        assert (contents(out), len(list(out.iterdir()))) == (contents(old), 4)


def test_unless_its_helpers_die_too_the_folder_is_tidy_without_another_run(bundles, tmp_path):
    for out in list(killed_outputs(copy_bundle, *bundles, tmp_path, True, itertools.count(0, 4))):
        until(lambda out=out: not list(out.glob(".*")), 20)
        assert contents(out) in map(contents, bundles)
