"""Graphs from TensorFlow code, and bundles read back."""

import json
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

from scripts.walk.arrays import floats as floats
from tensorlap.bundle.own_graph import GRAPH_FILE
from tensorlap.bundle.reading import REFERENCE_FILE, read_bundle
from tensorlap.bundle.tfjs_model import with_hashes
from tensorlap.converter import ConversionError, convert
from tensorlap.converter.graph.execution import run_graph
from tensorlap.converter.graph.rewrite import run_passes
from tensorlap.converter.passes.tidy.drop_identity import drop_identity
from tensorlap.converter.sources.function.model import from_function
from tests.support.advice import follow_advice


def function_of(formula, *examples, free=(0,)):
    """A concrete function for inputs like `examples`, in which the axes in `free` may have any size."""
    specs = [
        tf.TensorSpec(
            [None if axis in free else size for axis, size in enumerate(x.shape)], tf.as_dtype(x.dtype), f"x{i}"
        )
        for i, x in enumerate(examples)
    ]
    return tf.function(lambda *xs: formula(*xs), autograph=False).get_concrete_function(*specs)


def frozen_v1(folder, build):
    """A file of the graph that `build` makes in TensorFlow 1's style, with its result named y."""
    v1 = tf.compat.v1
    v1.disable_control_flow_v2()
    try:
        with v1.Session(graph=tf.Graph()) as session:
            tf.identity(tf.nest.flatten(build())[0], "y")
            session.run(v1.global_variables_initializer())
            frozen = v1.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
    finally:
        v1.enable_control_flow_v2()
    (path := folder / "frozen.pb").write_bytes(frozen.SerializeToString())
    return path


class TracedFormula:
    """A formula as our graph, to apply passes to."""

    def __init__(self, formula, *examples, free=(0,), after=(drop_identity,)):
        self.model = from_function(function_of(formula, *examples, free=free))
        self.graph = self.model.read()
        self.feed = dict(zip(self.graph.inputs, examples, strict=True))
        run_passes(after, self.graph, {})

    @property
    def ops(self):
        return Counter(node.op for node in self.graph.all_nodes())

    def assert_same_answers(self):
        found = run_graph(self.graph, self.feed)
        for name, expected in self.model.answer(self.feed).items():
            assert (found[name].shape, found[name].dtype) == (expected.shape, expected.dtype)
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(
                    found[name], expected, rtol=1e-4, atol=1e-5 * max(1, np.abs(expected).max(initial=0))
                )
            else:
                np.testing.assert_array_equal(found[name], expected)


def reference_of(folder):
    """Each sample's inputs and outputs, by name."""
    data = (folder / REFERENCE_FILE).read_bytes()

    def arrays(tensors):
        return {
            t.name: np.reshape(t.strings or np.frombuffer(data[t.offset : t.end], t.dtype), t.shape) for t in tensors
        }

    return [
        (arrays(sample.inputs), arrays(sample.outputs)) for sample in read_bundle(folder).manifest.reference.samples
    ]


def model_json(folder):
    return json.loads((folder / "model.json").read_text())


def own_graph(folder):
    return json.loads((folder / GRAPH_FILE).read_text())


def own_ops(folder):
    """Outside its loops and branches."""
    return Counter(node["op"] for node in own_graph(folder)["nodes"])


def rehash(folder):
    """Makes a change to the shards look like the converter's own work."""
    document = model_json(folder)
    document["weightsManifest"] = with_hashes(document["weightsManifest"], folder)
    (folder / "model.json").write_text(json.dumps(document))


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refusal(source, folder, **options):
    with pytest.raises(ConversionError) as error:
        convert(source, folder / "new" / "out", **options)
    assert not (folder / "new").exists()
    follow_advice(source, str(error.value), options)
    return str(error.value)


def ports(report):
    return [str(port) for port in [*report.inputs, *report.outputs]]


def weight_specs(folder):
    return {spec["name"]: spec for group in model_json(folder)["weightsManifest"] for spec in group["weights"]}


def encodings(folder):
    return {name: spec.get("quantization", spec)["dtype"] for name, spec in weight_specs(folder).items()}
