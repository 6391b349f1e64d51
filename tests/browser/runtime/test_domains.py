"""Every formula of our runtime at the edges of its domain, after a conversion from harmless samples."""

import numpy as np
import pytest
import tensorflow as tf

from scripts.walk.arrays import floats
from scripts.walk.comparison import Example, Outcome, compare, of_function
from scripts.walk.stock import OWN_WASM, OWN_WEBGL, OWN_WEBGPU, Failure
from tensorlap.converter import convert
from tensorlap.converter.graph.kernels import ELEMENTWISE
from tests.support.edges import COLUMN, HARMLESS, ROW, but_for, differences
from tests.support.graphs import function_of
from tests.support.kernels import plain

EACH_BACKEND = (OWN_WEBGPU[0], OWN_WEBGL[0], OWN_WASM[0])
OPS = [op for op, types in ELEMENTWISE.items() if "float32" in types and op not in ("BiasAdd", "Cast", "SelectV2")]
LOWERED = ["DivNoNan", "Erfc", "FloorDiv", "Mod", "MulNoNan", "Softsign", "TruncateDiv", "Xdivy", "Xlog1py", "Xlogy"]


def formulas(x, y):
    pairs = tf.stack([x + tf.zeros_like(y), y + tf.zeros_like(x)], -1)
    return {op: plain(op)(x, y) for op in [*OPS, *LOWERED]} | {
        "as bool": tf.cast(x, tf.bool),
        "attention": (tf.nn.softmax(pairs) @ np.float32([[1], [3]]))[..., 0],
        "gelu": tf.nn.gelu(x),
        "gelu by tanh": tf.nn.gelu(x, approximate=True),
        "log_sigmoid": tf.math.log_sigmoid(x),
        "log_softmax": tf.nn.log_softmax(pairs)[..., 0],
        "logsumexp": tf.reduce_logsumexp(pairs, -1),
        "max": tf.reduce_max(pairs, -1),
        "min": tf.reduce_min(pairs, -1),
        "silu": tf.nn.silu(x),
        "softmax": tf.nn.softmax(pairs)[..., 0],
    }


def test_each_formula_gives_tensorflows_answer_at_every_edge(stock, tmp_path):
    specs = tf.TensorSpec([None, 1], name="x"), tf.TensorSpec([1, None], name="y")
    report = convert(
        tf.function(formulas).get_concrete_function(*specs), tmp_path, samples=dict(zip("xy", HARMLESS, strict=True))
    )
    expected = formulas(tf.constant(COLUMN), tf.constant(ROW))
    # TensorFlow's own kernel gives NaN beside a NaN on some processors, and 0 on others.
    expected["softmax"] = tf.where(tf.math.is_nan(expected["attention"]), np.nan, expected["softmax"])
    with np.errstate(all="ignore"):
        is_subnormal = np.abs(np.float64(COLUMN) / ROW) < np.finfo("float32").tiny
    # These are differences from 1, in TensorFlow or in the browser, and so have its last digit for their error.
    allowed = dict.fromkeys(("Elu", "Erfc", "Selu", "gelu"), 2e-7) | {"FloorDiv": but_for(is_subnormal)}
    for backend in (*EACH_BACKEND, "tensorlap:plain"):
        [found] = stock.run(report, backend, [{"x": COLUMN, "y": ROW}])
        assert (
            differences(dict(zip([port.name for port in report.outputs], found, strict=True)), expected, allowed) == {}
        )


@pytest.mark.parametrize("lowest", [np.finfo("float32").min, -np.inf])
def test_a_row_of_attention_that_is_all_masked(stock, lowest):
    def formula(x):
        is_kept = x[..., :1] > 0
        scores = tf.where(is_kept & tf.transpose(is_kept, [0, 2, 1]), tf.matmul(x, x, transpose_b=True), lowest)
        mixed = tf.nn.softmax(scores) @ x
        return tf.where(tf.math.is_nan(mixed), 9.0, mixed)

    x = floats(1, 40, 16)
    example = Example(of_function(formula, x).source, formula, [[x]])
    assert compare(stock, example, (*EACH_BACKEND, OWN_WEBGPU[1]), samples=np.abs(x)) == Outcome("matches")


def test_a_quotient_is_rounded_rightly_on_a_gpu_whose_division_is_a_little_off(stock, tmp_path):
    convert(function_of(lambda x, y: [x // y, tf.cast(-x / y, tf.int32)], floats(1), floats(1)), tmp_path)
    floored, cast = stock.evaluate(
        tmp_path,
        OWN_WEBGPU[0],
        """async () => {
          const device = await (await navigator.gpu.requestAdapter()).requestDevice(), create = device.createShaderModule.bind(device);
          device.createShaderModule = ({code}) => create({code: code.replace("(a * scale) / (b * scale)", "a / b * 0.9999998")});
          const model = await tensorlap.load("/model/model.json", {device}), tensor = (data) => ({data: Float32Array.from(data), shape: [4]});
          const outputs = await model.run({x0: tensor([41, 6, 1, 7]), x1: tensor([41, 3, 0.1, 2])});
          return Object.values(outputs).map(({data}) => [...data]);
        }""",
    )
    assert (floored, cast) == ([1, 2, 10, 3], [-1, -2, -10, -3])


WIDE = {
    "product": (lambda x: x * x % 7, [46_340], [46_341]),
    "sum": (lambda x: tf.reduce_sum(x)[None] // 2, [2**30, 2**30 - 1], [2**30, 2**30]),
    "cast": (lambda x: tf.cast(tf.cast(x, tf.float32) * 1000, tf.int64) // 1000, [2_000_000], [3_000_000]),
    "division by zero": (lambda x: 12 // (x - 99), [103], [99]),
}


@pytest.mark.parametrize("name", WIDE)
def test_integer_arithmetic_is_exact_or_refused(stock, name, tmp_path):
    formula, fitting, beyond = WIDE[name]
    report = convert(function_of(formula, np.int64([1])), tmp_path, samples=np.int64([1, 2]))
    for backend in EACH_BACKEND:
        [[found]] = stock.run(report, backend, [{"x0": np.int64(fitting)}])
        assert found.tolist() == formula(tf.constant(fitting, tf.int64)).numpy().tolist()
        with pytest.raises(Failure, match="by zero" if "zero" in name else "more than the 32 bits"):
            stock.run(report, backend, [{"x0": np.int64(beyond)}])


def test_identical_boxes_in_soft_suppression_and_a_picture_smaller_than_its_window(stock):
    def formula(x):
        boxes, scores = tf.reshape(x, [-1])[:1] * 0 + [[0.0, 0, 1, 1]] * 2, tf.constant([0.9, 0.8])
        soft = tf.image.non_max_suppression_with_scores(boxes, scores, 9, 0.5, 0.01, 0.5)
        return *soft, tf.nn.conv2d(x, floats(3, 3, 2, 2), 1, "SAME"), tf.nn.max_pool2d(x, 3, 1, "SAME")

    example = Example(of_function(formula, floats(1, 5, 5, 2), free=(1, 2)).source, formula, [[floats(1, 2, 4, 2)]])
    assert compare(stock, example, EACH_BACKEND) == Outcome("matches")
