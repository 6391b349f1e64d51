"""Our runtime's graph: each layer is found in its pieces, the answers agree, and a near miss is untouched."""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tensorlap.bundle.guards import Guard, Size, Step
from tensorlap.bundle.own_graph import GRAPH_FILE
from tensorlap.bundle.reading import read_bundle
from tensorlap.common.errors import UserError
from tensorlap.converter import convert
from tensorlap.converter.graph.rewrite import run_passes
from tensorlap.converter.passes.order import FREEZE, LOWER, OPTIMISE, TIDY
from tensorlap.converter.targets.tensorlap import order
from tensorlap.converter.targets.tensorlap.constants import Constants
from tensorlap.converter.targets.tensorlap.sizes import NamedSize, name_sizes
from tests.support.graphs import TracedFormula, floats, function_of, model_json, own_graph, own_ops
from tests.support.whole import FORMS, WHOLE_OPS, by_sizes_of


def lowered(formula, x, free=(0,), shared=OPTIMISE):
    traced = TracedFormula(formula, x, free=free, after=[*FREEZE, *TIDY, *LOWER, *shared])
    run_passes([*order.LOWER, *order.OPTIMISE], traced.graph, {})
    traced.assert_same_answers()
    return traced


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.name)
def test_a_layer_is_whole_and_a_near_miss_is_not(form):
    traced = lowered(form.formula, form.x)
    whole = [node for node in traced.graph.all_nodes() if node.op in WHOLE_OPS]
    assert [node.op for node in whole] == ([form.op] if form.op else [])
    for node in whole:
        assert {key: node.attrs[key] for key in form.attrs} == form.attrs
        assert not traced.ops.keys() & {"Erf", "Mean", "Neg", "Softmax"} or "another axis" in form.name


@pytest.mark.parametrize(("order", "group"), [((0, 1), 2), ((1, 0), 1)])
def test_heads_are_grouped_only_if_that_holds_at_every_size(order, group):
    traced = lowered(lambda x: by_sizes_of(x, order), floats(5, 4, 5, 6), free=(0, 2))
    assert [node.attrs["group"] for node in traced.graph.nodes() if node.op == "Attention"] == [group]


def test_a_gelu_that_is_halved_last_needs_no_scale():
    traced = lowered(lambda x: x * (tf.math.erf(x * 0.5**0.5) + 1) * 0.5, floats(2, 3), shared=())
    assert traced.ops.keys() == {"Placeholder", "Gelu"}


def test_a_product_of_integers_is_computed_in_floats():
    traced = lowered(lambda x: x @ np.arange(6, dtype="int32").reshape(3, 2), np.int32([[1, -2, 3]]))
    assert [node.types[0].dtype for node in traced.graph.nodes() if "MatMul" in node.op] == [tf.float32]


def test_keras_layers_stay_whole_with_their_masks(tmp_path):
    ids = keras.Input((None,), dtype="int32")
    x = layers.Embedding(9, 8, mask_zero=True)(ids)
    x = layers.LayerNormalization()(layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True))
    x = layers.RMSNormalization()(layers.Dense(8, "gelu")(layers.GroupQueryAttention(4, 4, 2)(x, x)))
    report = convert(keras.Model(ids, layers.GRU(3)(x)), tmp_path)
    assert report.warnings == []
    assert {op: own_ops(tmp_path)[op] for op in [*WHOLE_OPS, "Softmax"]} == {
        "Attention": 2, "Gelu": 1, "LayerNorm": 1, "Repeat": 1, "RmsNorm": 1, "Rotary": 0, "Softmax": 0
    }  # fmt: skip
    assert [node["attrs"]["group"] for node in own_graph(tmp_path)["nodes"] if node["op"] == "Attention"] == [1, 2]


def test_both_graphs_read_one_copy_of_the_weights_and_ours_has_no_workaround(tmp_path):
    convert(function_of(lambda x: tf.math.asinh(x @ floats(40, 50)), floats(1, 40)), tmp_path)
    assert [path.name for path in tmp_path.glob("group*")] == ["group1-shard1of1.bin"]
    assert own_ops(tmp_path).keys() == {"MatMul", "Asinh"}
    assert "SelectV2" in [node["op"] for node in model_json(tmp_path)["modelTopology"]["node"]]


def test_a_constant_is_listed_shared_or_stored_anew():
    weight, other = floats(9, 9), floats(9, 9, seed=1)
    constants = Constants({"w": weight})
    given = {"reshaped": weight.ravel().copy(), "other": other, "ones": np.ones(99, "float32"), "few": np.int32([3, 4])}
    for name, array in given.items():
        constants.add(name, array)
    places = {name: entry.get("weight") or entry["values"] for name, entry in constants.entries.items()}
    assert places == {"reshaped": "w", "other": "own:other", "ones": [1], "few": [3, 4]}
    assert (constants.shared, list(constants.own)) == ({"w"}, ["own:other"])


def test_sizes_that_must_be_equal_have_one_name_and_all_the_limits():
    inputs = TracedFormula(tf.add, floats(2, 3), floats(2, 3), free=(0, 1)).graph.inputs
    first, second = (Size(input=name, axis=1) for name in inputs)
    steps = [Step(op="<=", left=second, right=512), Step(op="==", left=first, right=second), Step(op="<=", left=2, right=first)]  # fmt: skip
    sizes = name_sizes(inputs, [Guard(holds=step, text="", inputs=[]) for step in steps])
    assert sizes["x0", 1] == sizes["x1", 1] == NamedSize("x0.shape[1]", 2, 512)
    assert (sizes["x0", 0], sizes["x1", 0]) == (NamedSize("x0.shape[0]"), NamedSize("x1.shape[0]"))


def test_a_graph_that_has_been_changed_is_named(tmp_path):
    convert(function_of(tf.tanh, floats(1, 2)), tmp_path)
    (tmp_path / GRAPH_FILE).write_text(json.dumps(own_graph(tmp_path)).replace("Tanh", "Sinh"))
    with pytest.raises(UserError, match=f"{GRAPH_FILE} has changed since it was written"):
        read_bundle(tmp_path)
