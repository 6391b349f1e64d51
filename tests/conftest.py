import gc
import os

os.environ.update(KERAS_BACKEND="tensorflow", TF_CPP_MIN_LOG_LEVEL="3")

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


def pytest_collection():
    gc.disable()


def pytest_collection_finish():
    """Collecting imports TensorFlow, whose objects all stay alive. The garbage collector need not search them."""
    gc.freeze()
    gc.enable()


@pytest.fixture(autouse=True)
def own_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TENSORLAP_DATA", str(tmp_path / "data"))


@pytest.fixture(scope="session")
def trained_file(tmp_path_factory):
    """A small convolutional classifier, really trained, as a .keras file."""
    import keras
    import numpy as np
    from keras import layers

    keras.utils.set_random_seed(0)
    images = np.random.default_rng(0).normal(size=(256, 12, 12, 1)).astype("float32")
    top_is_brighter = images[:, :6].sum((1, 2, 3)) > images[:, 6:].sum((1, 2, 3))
    model = keras.Sequential(
        [
            keras.Input((12, 12, 1), name="image"),
            layers.Conv2D(4, 3, strides=2, name="conv2d"),
            layers.Flatten(),
            layers.Dense(2, name="logits"),
        ]
    )
    model.compile(
        keras.optimizers.Adam(0.02), keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=["accuracy"]
    )
    history = model.fit(images, top_is_brighter.astype("int32"), epochs=8, verbose=0)
    assert history.history["accuracy"][-1] > 0.85
    path = tmp_path_factory.mktemp("trained") / "halves.keras"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def bundle(trained_file, tmp_path_factory):
    from tensorlap.converter import convert

    return convert(trained_file, tmp_path_factory.mktemp("bundle")).path


@pytest.fixture(scope="session")
def colours(tmp_path_factory):
    """A folder with colours.keras, a classifier of photos, and 120 of those in photos/, by class."""
    from tests.support.classifiers import colour_classifier, photo_folder

    folder = tmp_path_factory.mktemp("colours")
    colour_classifier().save(folder / "colours.keras")
    photo_folder(folder / "photos", 120)
    return folder


@pytest.fixture(scope="session")
def altered_bundle(bundle, tmp_path_factory):
    """The same bundle with one weight of the last layer changed."""
    import json
    import math
    import shutil

    import numpy as np

    from tests.support.graphs import rehash

    copy = shutil.copytree(bundle, tmp_path_factory.mktemp("altered") / "bundle")
    [group] = json.loads((copy / "model.json").read_text())["weightsManifest"]
    sizes = [math.prod(weight["shape"]) for weight in group["weights"]]
    weights = np.fromfile(copy / group["paths"][0], "<f4")
    weights[sum(sizes[: sizes.index(200)]) + 7] += 0.5
    weights.tofile(copy / group["paths"][0])
    rehash(copy)
    return copy


@pytest.fixture
def store(tmp_path, database_url):
    from tensorlap.server.storage.store import Store

    opened = Store(tmp_path / "data", database_url)
    yield opened
    opened.close()


@pytest.fixture
def model(store, bundle):
    """The trained model, in the store."""
    from tensorlap.bundle.reading import read_bundle

    return store.add_bundle(read_bundle(bundle))


@pytest.fixture
def database_url():
    """SQLite. A module that imports this name from tests.support.apps runs on PostgreSQL too."""


@pytest.fixture(scope="session")
def postgresql_server():
    from tests.support.services import postgresql

    with postgresql() as address:
        yield address


@pytest.fixture
def postgresql_url(postgresql_server):
    """Of a new, empty database."""
    import uuid

    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgresql_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgresql_server}/{name}"
