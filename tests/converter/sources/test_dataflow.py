"""Frozen graphs whose loops and branches are in TensorFlow 1's style. Each conversion checks itself in a session."""

import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tensorlap.converter import convert
from tensorlap.converter.graph.execution import run_graph
from tensorlap.converter.graph.kernels import KERNELS
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.detect import detect
from tensorlap.converter.sources.loading import loaded
from tensorlap.converter.targets.lowering import lower
from tensorlap.converter.targets.tfjs.obstacles import find_obstacles
from tensorlap.converter.targets.tfjs.order import PASSES
from tests.support.graphs import floats, frozen_v1, function_of, model_json, ports, refusal

v1 = tf.compat.v1
WEIGHTS = floats(3, 3)


def either(x):
    low, high = tf.cond(tf.reduce_sum(x) > 0, lambda: (x @ WEIGHTS, tf.ones([3])), lambda: (-x, x[0]))
    return low + high


def growing(x):
    shapes = [tf.TensorShape([]), tf.TensorShape([None, 3])]
    _, rows = tf.while_loop(lambda i, _: i < 3, lambda i, rows: (i + 1, tf.concat([rows, x], 0)), [0, x[:1]], shapes)
    return rows * tf.cast(tf.shape(rows)[0], tf.float32)


def written(x):
    def step(i, rows):
        return i + 1, rows.write(i, x[i:][:1] * 2)

    empty = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    return tf.while_loop(lambda i, _: i < tf.shape(x)[0], step, (0, empty))[1].stack()


def recurrent(x):
    cell = tf_keras.layers.SimpleRNNCell(3, kernel_initializer=tf.constant_initializer(WEIGHTS[:1]))
    lengths = tf.cast(x[:, 0] > 0, tf.int32) + 2
    return v1.nn.dynamic_rnn(cell, x[:, :, None], lengths, dtype=tf.float32)[0]


FORMS = {
    "a branch with two results": either,
    "branches in a row": lambda x: either(either(x) - 1),
    "a branch in a branch": lambda x: tf.cond(x[0, 0] > 0, lambda: either(x), lambda: either(-x) * 2),
    "a case": lambda x: tf.switch_case(tf.argmax(x[0], 0, tf.int32), [lambda: x, lambda: -x, lambda: x * x]),
    "a loop on the data": lambda x: tf.while_loop(lambda y: tf.reduce_max(abs(y)) < 50, lambda y: [y * 2], [x]),
    "a growing variable": growing,
    "a map": lambda x: tf.map_fn(lambda row: tf.tanh(row) + x[0], x),
    "a scan": lambda x: tf.scan(lambda total, row: total * 0.5 + row, x),
    "a map in a map": lambda x: tf.map_fn(lambda row: tf.map_fn(lambda value: value * row, row), x),
    "a branch in a loop": lambda x: tf.map_fn(lambda row: either(row[None]), x),
    "a loop in a branch": lambda x: tf.cond(x[0, 0] > 0, lambda: tf.scan(tf.add, x), lambda: x),
    "a growing array": written,
    "a recurrent layer": recurrent,
}


@pytest.mark.parametrize("form", FORMS)
def test_loops_and_branches_are_rebuilt(form, tmp_path):
    path = frozen_v1(tmp_path, lambda: FORMS[form](v1.placeholder(tf.float32, [None, 3], "x")))
    with loaded(detect(path), LoadOptions()) as model:
        lower(graph := model.read(), PASSES, print)
        assert find_obstacles(graph, KERNELS) == {}
        for seed in range(6):
            feed = {"x": floats(1 + seed % 3, 3, seed=seed)}
            np.testing.assert_allclose(run_graph(graph, feed)["y"], model.answer(feed)["y"], atol=1e-5)


def test_the_results_of_one_branch_are_computed_together(tmp_path):
    path = frozen_v1(tmp_path, lambda: either(v1.placeholder(tf.float32, [None, 3], "x")))
    nodes = model_json(convert(path, tmp_path / "out").path)["modelTopology"]["node"]
    assert [node["op"] for node in nodes].count("StatelessIf") == 1


def test_what_freezing_makes_of_tensorflow_2(tmp_path):
    model = tf_keras.Sequential([tf_keras.layers.LSTM(3, input_shape=(4, 2), return_sequences=True)])
    frozen = convert_variables_to_constants_v2(function_of(lambda x: either(model(x)[:, 1]), floats(1, 4, 2)))
    assert {"Enter", "Switch"} < {op.type for op in frozen.graph.get_operations()}
    tf.io.write_graph(frozen.graph, str(tmp_path), "m.pb", as_text=False)
    assert ports(convert(tmp_path / "m.pb", tmp_path / "out")) == ["x0 float32[?, 4, 2]", "Identity float32[?, 3]"]


def test_a_merge_of_no_branch_is_refused(tmp_path):
    def build():
        x = v1.placeholder(tf.float32, [None, 3], "x")
        return tf.raw_ops.Merge(inputs=[x, -x], name="race")[0]

    assert "race ends a loop or branch of a form" in refusal(frozen_v1(tmp_path, build), tmp_path)


def test_a_function_that_nothing_calls_may_read_files(tmp_path):
    def build():
        tf.data.Dataset.from_tensor_slices(["never read"]).flat_map(tf.data.TFRecordDataset)
        return tf.tanh(v1.placeholder(tf.float32, [None, 3], "x"))

    path = frozen_v1(tmp_path, build)
    assert b"TFRecordDataset" in path.read_bytes()
    assert ports(convert(path, tmp_path / "out")) == ["x float32[?, 3]", "y float32[?, 3]"]
