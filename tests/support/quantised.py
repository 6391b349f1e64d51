"""Models for int8 and int4, and their bundles read back."""

import keras
import numpy as np

from tensorlap.bundle.reading import REFERENCE_FILE, read_bundle
from tensorlap.converter.arrays import read_stored
from tests.support.graphs import own_graph


def layered(widths=(48, 64, 64, 20), seed=0):
    keras.utils.set_random_seed(seed)
    hidden = [keras.layers.Dense(width, "gelu", name=f"hidden{at}") for at, width in enumerate(widths[1:-1])]
    return keras.Sequential(
        [keras.Input(widths[:1], name="x"), *hidden, keras.layers.Dense(widths[-1], name="y")], name="layered"
    )


def on_a_grid(shape, lowest, highest, block=None, seed=0):
    """Random codes times random scales, of which each column has one, or one for each block of its rows."""
    rng = np.random.default_rng(seed)
    *taps, channels, columns = shape
    groups = (*taps, -(-channels // block), columns) if block else (columns,)
    scales, zeros = rng.uniform(0.5, 1, groups) / (highest - lowest), rng.integers(lowest + 1, highest, groups)
    scales, zeros = (np.repeat(each, block, -2)[..., :channels, :] if block else each for each in (scales, zeros))
    return ((rng.integers(lowest, highest + 1, shape) - zeros) * scales).astype("float32")


def encoded_nodes(folder):
    """Outside its loops and branches."""
    return [node for node in own_graph(folder)["nodes"] if node["op"] == "Decode" or node["op"].startswith("Encoded")]


def cases_of(folder):
    """Each sample's inputs, the original's outputs and the quantised model's."""

    def arrays(tensors):
        return {each.name: read_stored(each, folder / REFERENCE_FILE) for each in tensors}

    samples = read_bundle(folder).manifest.reference.samples
    return [tuple(map(arrays, (each.inputs, each.outputs, each.quantised_outputs))) for each in samples]
