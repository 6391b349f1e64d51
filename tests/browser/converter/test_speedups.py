"""What the passes for speed make, in published TF.js."""

import itertools

import pytest
import tensorflow as tf

from scripts.walk.comparison import compare, of_function
from tests.support.graphs import floats
from tests.support.speedups import SPEEDUPS


def assert_matches(stock, formula, x, backends):
    outcome = compare(stock, of_function(formula, x, free=[0]), backends)
    assert outcome.verdict == "matches", outcome.detail


@pytest.mark.parametrize("case", SPEEDUPS, ids=lambda case: case.name)
def test_on_the_cpu_backends(stock, case):
    assert_matches(stock, case.fires, case.x, ["wasm", "cpu"])


@pytest.mark.thorough
@pytest.mark.parametrize("case", SPEEDUPS, ids=lambda case: case.name)
def test_on_the_gpu_backends(stock, case):
    assert_matches(stock, case.fires, case.x, ["webgl", "webgpu"])


@pytest.mark.parametrize(
    ("backends", "every"), [(["wasm", "cpu"], 1), pytest.param(["webgl", "webgpu"], 5, marks=pytest.mark.thorough)]
)
def test_padding_that_is_spelled_out(stock, backends, every):
    def formula(image):
        outputs = {}
        choices = itertools.product((5, 6), (2, 3), (1, 2), ((0, 1), (1, 0), (1, 1)), (3, 4))
        for number, (size, window, stride, pads, width) in itertools.islice(enumerate(choices), 0, None, every):
            for name, layer in {"conv": tf.nn.conv2d, "depthwise": tf.nn.depthwise_conv2d}.items():
                x = tf.pad(
                    tf.abs(image + number + len(name))[:, :size, :size, :width], [(0, 0), pads[::-1], pads, (0, 0)]
                )
                kernel = floats(window, window, width, 1 if name == "depthwise" else 4, seed=number)
                outputs[f"{name} {number}"] = layer(x, kernel, (1, stride, stride, 1), "VALID") + number % 2
        return outputs

    assert_matches(stock, formula, floats(2, 6, 6, 4), backends)
