"""Each rewrite three ways: it fires, the answers agree, and a near miss is untouched."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorlap.converter.graph.kernels import is_too_deep
from tensorlap.converter.graph.rewrite import Repeat, Rewrite
from tensorlap.converter.passes.order import FREEZE, LOWER, TIDY
from tensorlap.converter.passes.tidy.drop_identity import drop_identity
from tensorlap.converter.targets.lowering import lower
from tensorlap.converter.targets.tfjs.order import PASSES
from tests.support.graphs import TracedFormula, floats
from tests.support.rewrites import CASES

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def traced_for(case, formula):
    after = [drop_identity] if case.first is None else [*FREEZE, *TIDY, *case.first]
    return TracedFormula(formula, *case.inputs, free=case.free, after=after)


@each_case
def test_it_fires_and_the_answers_agree(case):
    traced = traced_for(case, case.fires)
    log = case.rewrite(traced.graph)
    assert (log.rewrites > 0, log.declined) == (True, {})
    # TensorFlow's CPU cannot run all that one rewrite leaves, such as a grouped convolution.
    lower(traced.graph, PASSES, print, optimise=False)
    traced.assert_same_answers()


@each_case
def test_a_near_miss_is_untouched(case):
    traced = traced_for(case, case.near_miss)
    before = traced.graph.all_nodes()
    assert case.rewrite(traced.graph).rewrites == 0
    assert traced.graph.all_nodes() == before


def rewrites_in(steps):
    for step in steps:
        if isinstance(step, Repeat):
            yield from rewrites_in([*step.passes, *step.then])
        elif isinstance(step, Rewrite):
            yield step.replace.__name__


def test_no_rewrite_lacks_a_case():
    in_other_files = {
        "drop_identity",
        "fold_constants",
        "fold_static_shape",
        "freeze_plain_variables",
        "freeze_variables",
        "lower_cudnn",
        "walk_trees",
    }
    rewrites = set(rewrites_in([*FREEZE, *TIDY, *LOWER, *PASSES.lower, *PASSES.finish]))
    assert rewrites - {case.name for case in CASES} == in_other_files


@settings(max_examples=25)
@given(st.lists(st.integers(1, 3), min_size=5, max_size=7), st.data())
def test_deep_tensors_of_any_shape_are_flattened(shape, data):
    axes = st.sets(st.integers(0, len(shape) - 1))
    order, reduced, ones = data.draw(st.permutations(range(len(shape)))), sorted(data.draw(axes)), data.draw(axes)
    other = floats(*(1 if axis in ones else size for axis, size in enumerate(shape)), seed=1)
    traced = TracedFormula(
        lambda x, y: tf.reduce_mean(tf.transpose(x - y, order), reduced),
        floats(*shape),
        other,
        free=data.draw(axes),
    )
    lower(traced.graph, PASSES, print, optimise=False)
    assert not any(map(is_too_deep, traced.graph.nodes()))
    traced.assert_same_answers()


def test_hashing_agrees_for_every_length_of_number():
    rng = np.random.default_rng(0)
    numbers = (rng.uniform(-1, 1, (1, 400)) * 10 ** rng.uniform(0, 9.3, 400)).astype("int32")
    traced = TracedFormula(lambda n: tf.strings.to_hash_bucket_fast(tf.as_string(n), 2**23), numbers)
    lower(traced.graph, PASSES, print, optimise=False)
    assert "AsString" not in traced.ops
    traced.assert_same_answers()
