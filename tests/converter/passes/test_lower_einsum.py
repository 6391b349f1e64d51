import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorlap.converter.passes.lower.arithmetic.lower_einsum import lower_einsum
from tests.support.graphs import TracedFormula, floats

SIZES = {"a": 2, "b": 3, "c": 4, "d": 1, "e": 5}
labels = st.lists(st.sampled_from("abcde"), min_size=1, max_size=4).map("".join)


def einsum_subject(equation, *shapes, free=(0,)):
    examples = [floats(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    return TracedFormula(lambda *xs: tf.raw_ops.Einsum(inputs=list(xs), equation=equation), *examples, free=free)


@settings(max_examples=60)
@given(st.lists(labels, min_size=1, max_size=2), st.sets(st.integers(0, 3)), st.data())
def test_any_equation_becomes_a_matrix_product(operands, free, data):
    result = "".join(data.draw(st.lists(st.sampled_from(sorted(set("".join(operands)))), unique=True)))
    shapes = [[SIZES[label] for label in operand] for operand in operands]
    traced = einsum_subject(f"{','.join(operands)}->{result}", *shapes, free=free)
    assert lower_einsum(traced.graph).rewrites == 1
    assert "Einsum" not in traced.ops
    traced.assert_same_answers()


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("...ij,...kj->...ik", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("...ij,...jk->...ik", [(2, 3, 4, 5), (3, 5, 6)]),
        ("...ij,...jk->...ik", [(2, 1, 4, 5), (1, 3, 5, 6)]),
    ],
)
def test_an_ellipsis_is_spelled_out(equation, shapes):
    traced = einsum_subject(equation, *shapes)
    assert lower_einsum(traced.graph).rewrites == 1
    traced.assert_same_answers()


def test_an_operand_of_unknown_rank_is_declined():
    def loose(x):
        return tf.raw_ops.Einsum(inputs=[tf.squeeze(x)], equation="...i->...")

    assert lower_einsum(TracedFormula(loose, floats(2, 3)).graph).declined == {"an operand's rank is unknown": 1}
