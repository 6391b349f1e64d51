import pytest
import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import constant
from tensorlap.converter.graph.pattern import Const, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite
from tests.support.graphs import TracedFormula, floats


@rewrite(Op("Mul", Op("Mul", "x", Const("a"), sole=True), Const("b")))
def merge_scales(found):
    if found["a"].array == 0:
        raise Decline("a scale is zero")
    return emit("merged", lambda x: x * (found["a"].array * found["b"].array), found["x"])


@rewrite(Op("Sub", "x", "x"))
def cancel(found):
    return emit("zero", tf.zeros_like, found["x"])


def test_commutative_ops_match_either_way_round_and_chains_collapse():
    traced = TracedFormula(lambda x: 5.0 * ((2.0 * x) * 3.0), floats(2, 3))
    assert merge_scales(traced.graph).rewrites == 2
    assert traced.ops["Mul"] == 1
    traced.assert_same_answers()


@pytest.mark.parametrize("other_reader", [lambda inner: inner + 1, lambda inner: inner], ids=["a node", "an output"])
def test_a_shared_value_does_not_match_as_sole(other_reader):
    traced = TracedFormula(lambda x: [(inner := x * 2.0) * 3.0, other_reader(inner)], floats(2, 3))
    assert merge_scales(traced.graph).rewrites == 0


def test_a_name_used_twice_must_be_one_value():
    traced = TracedFormula(lambda x, y: [x - x, x - y], floats(2), floats(2, seed=1))
    assert cancel(traced.graph).rewrites == 1
    traced.assert_same_answers()


def test_declined_matches_are_counted_once_with_their_reason():
    traced = TracedFormula(lambda x: [x * 0.0 * 2.0, x * 3.0 * 4.0], floats(2))
    log = merge_scales(traced.graph)
    assert (log.name, log.rewrites, log.declined) == ("merge_scales", 1, {"a scale is zero": 1})


def test_a_rewrite_that_changes_a_type_or_never_ends_is_stopped():
    with pytest.raises(RuntimeError, match="changed Tanh"):
        rewrite(Op("Tanh", "x"))(lambda _: constant([1], "wrong", tf.int32))(TracedFormula(tf.tanh, floats(1)).graph)
    with pytest.raises(RuntimeError, match="keeps matching"):
        rewrite(Op("Tanh", "x"))(lambda found: emit("again", tf.tanh, found["x"]))(
            TracedFormula(tf.tanh, floats(1)).graph
        )


def test_a_graph_deeper_than_the_recursion_limit():
    def deep(x):
        for _ in range(1500):
            x = tf.raw_ops.Tanh(x=x)
        return x

    assert TracedFormula(deep, floats(1)).ops["Tanh"] == 1500
