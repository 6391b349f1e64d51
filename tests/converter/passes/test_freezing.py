"""Each rewrite three ways: it fires, the answers agree, and a near miss is untouched."""

import numpy as np
import tensorflow as tf

from tensorlap.converter.passes.freeze.freeze_variables import freeze_variables
from tensorlap.converter.passes.order import TIDY
from tensorlap.converter.passes.tidy.drop_identity import drop_identity
from tensorlap.converter.passes.tidy.fold_constants import fold_constants
from tensorlap.converter.passes.tidy.fold_static_shape import fold_static_shape
from tensorlap.converter.passes.tidy.infer_shapes import infer_shapes
from tensorlap.converter.passes.tidy.merge_duplicates import merge_duplicates
from tensorlap.converter.sources.cut import fix_shapes
from tensorlap.converter.targets.tfjs.workarounds.keep_on_cpu import keep_on_cpu
from tests.support.graphs import TracedFormula, floats


def test_drop_identity():
    traced = TracedFormula(lambda x: tf.identity_n([tf.stop_gradient(x), -x]), floats(2, 3), after=())
    assert drop_identity(traced.graph).rewrites >= 2
    assert traced.ops == {"Placeholder": 1, "Neg": 1}
    traced.assert_same_answers()


def test_freeze_variables():
    weights, table = tf.Variable(floats(3, 3)), tf.Variable(floats(5, 3))
    traced = TracedFormula(lambda ids: tf.gather(table, ids) @ weights, np.array([4, 0], "int32"))
    assert freeze_variables(traced.graph).rewrites == 2
    assert set(traced.ops) == {"Placeholder", "Const", "GatherV2", "MatMul"}
    traced.assert_same_answers()


def test_freeze_variables_leaves_a_lookup_table():
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1, 2], [3.0, 4.0]), 0.0)
    assert freeze_variables(TracedFormula(table.lookup, np.array([1], "int32")).graph).rewrites == 0


def test_fold_constants():
    traced = TracedFormula(lambda x: x * tf.math.rsqrt(tf.constant([4.0, 9.0]) + 1.0), floats(3, 2))
    assert fold_constants(traced.graph).rewrites == 2
    assert traced.ops == {"Placeholder": 1, "Const": 1, "Mul": 1}
    traced.assert_same_answers()


def test_fold_constants_leaves_what_is_random_or_would_grow():
    traced = TracedFormula(
        lambda x: x + tf.tile([1.0], [10**6]) + tf.raw_ops.RandomUniform(shape=[1], dtype="float32"), floats(1, 1)
    )
    log = fold_constants(traced.graph)
    assert (log.rewrites, log.declined) == (0, {"the result would enlarge the download": 1})


def test_fold_static_shape_only_where_no_dimension_is_free():
    for free, folded in [((), 1), ((0,), 0)]:
        traced = TracedFormula(lambda x: tf.raw_ops.Shape(input=x), floats(2, 3), free=free)
        assert fold_static_shape(traced.graph).rewrites == folded
        traced.assert_same_answers()


def test_infer_shapes_carries_a_newly_fixed_size_through_a_branch():
    traced = TracedFormula(lambda x: -tf.cond(x[0, 0] > 0, lambda: tf.tanh(x), lambda: x * 2), floats(2, 3))
    infer_shapes(traced.graph)
    assert traced.graph.outputs["output"].type.shape == (None, 3)
    fix_shapes(traced.graph, {"x0": [2, 3]})
    infer_shapes(traced.graph)
    assert traced.graph.outputs["output"].type.shape == (2, 3)


def test_merge_duplicates_only_if_type_shape_and_values_agree():
    ones = np.ones((2, 2), "float32")
    traced = TracedFormula(lambda x: [x @ ones, x + ones, x * (ones + 1), x[:, :1] - ones.reshape(1, 4)], floats(2, 2))
    merge_duplicates(traced.graph)
    weights = [node.array for node in traced.graph.nodes() if node.op == "Const" and node.array.dtype == "float32"]
    assert sorted((array.shape, array.max()) for array in weights) == [((1, 4), 1), ((2, 2), 1), ((2, 2), 2)]
    traced.assert_same_answers()


def test_keep_on_cpu_downloads_only_what_depends_on_the_data():
    for length, downloads in [(lambda x: tf.shape(x)[0] * 2 - 1, 0), (lambda x: tf.argmax(x[0], 0, tf.int32), 1)]:
        traced = TracedFormula(
            lambda x, length=length: tf.range(length(x)) + length(x), floats(2, 3), after=[*TIDY, merge_duplicates]
        )
        keep_on_cpu(traced.graph)
        counting, total = traced.graph.results[0].node.inputs
        assert (traced.ops["Download"], counting.node.inputs[1] == total) == (downloads, False)
        traced.assert_same_answers()
