"""Every op and type in the converter's table of kernels, on all four backends of published TF.js and on our runtime."""

import itertools

import pytest
import tensorflow as tf

from scripts.walk.arrays import floats
from scripts.walk.comparison import BACKENDS, Outcome, compare, of_function
from scripts.walk.stock import OWN_WASM
from tensorlap.converter.graph.kernels import KERNELS
from tests.support.kernels import CASES, OPERANDS, cases_for

# The rest make up every graph, or are the subject of test_models.py.
ELSEWHERE = {
    "Const",
    "Download",
    "Identity",
    "Lookup",
    "Placeholder",
    "Rank",
    "Shape",
    "Size",
    "StatelessIf",
    "StatelessWhile",
    "StringToHashBucketFast",
    "Unique",
}


def test_the_table_has_no_op_without_a_case():
    assert KERNELS.keys() - ELSEWHERE <= CASES.keys()


@pytest.mark.parametrize("dtype", OPERANDS)
def test_every_kernel_gives_tensorflows_answer(stock, dtype):
    def formula(x, y):
        return {op: case(x, y) for op, case in cases_for(dtype).items()}

    assert compare(stock, of_function(formula, *OPERANDS[dtype]), [*BACKENDS, "cpu"]) == Outcome("matches")


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_every_small_window_stride_and_size_on_the_cpu_backends(stock, padding):
    def formula(image):
        outputs = {}
        for size, rows, columns, stride in itertools.product((3, 4, 5, 6), (1, 2, 3), (1, 2), (1, 2, 3, 4)):
            x, kernel, where = image[:, :size, :5], floats(rows, columns, 3, 3), f"{size} {rows}x{columns} {stride}"
            outputs[f"conv {where}"] = y = tf.nn.conv2d(x, kernel, (stride, 1), padding)
            outputs[f"back {where}"] = tf.nn.conv2d_transpose(y, kernel, x.shape, (stride, 1), padding)
            outputs[f"depthwise {where}"] = tf.nn.depthwise_conv2d(x, kernel, (1, stride, stride, 1), padding)
            outputs[f"max {where}"] = tf.nn.max_pool2d(x, (rows, columns), (stride, 1), padding)
            outputs[f"mean {where}"] = tf.nn.avg_pool2d(x, (rows, columns), (stride, 1), padding)
        return outputs

    outcome = compare(stock, of_function(formula, floats(2, 6, 5, 3)), ["wasm", "cpu", OWN_WASM[0]])
    assert outcome.verdict == "matches", outcome.detail
