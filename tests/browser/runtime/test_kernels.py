"""Our runtime's kernels against TensorFlow, at sizes that leave every tile and vector partly empty."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from scripts.walk.arrays import floats, fractions, integers, words
from scripts.walk.comparison import Example, Outcome, compare, of_function, of_layer
from scripts.walk.stock import OTHER_TILINGS, OWN_RUNTIME
from tensorlap.converter import convert

thorough = pytest.mark.thorough


def assert_matches(stock, formula, *arrays, **options):
    assert compare(stock, of_function(formula, *arrays), OWN_RUNTIME, **options) == Outcome("matches")


@pytest.fixture
def assert_tilings_match(stock, request):
    """A thorough case runs in every tiling."""
    backends = OWN_RUNTIME + (OTHER_TILINGS if request.node.get_closest_marker("thorough") else ())

    def check(formula, *arrays):
        assert compare(stock, of_function(formula, *arrays), backends) == Outcome("matches")

    return check


def products(sizes):
    """Each on weights, with a bias and an activation; on two inputs; and with either side transposed.

    Of a large product, every thirteenth element is compared.
    """

    def formula(x):
        outputs = {}
        for rows, depth, columns in sizes:
            left, right = (
                tf.reshape(tf.tile(x, [-(-n * depth // x.shape[0])])[: n * depth], [n, depth]) for n in (rows, columns)
            )
            outputs[f"{rows} {depth} {columns}"] = [
                tf.nn.relu(left @ floats(depth, columns) + floats(columns)),
                tf.matmul(left, right, transpose_b=True),
                tf.matmul(tf.reshape(left, [depth, rows]), tf.reshape(right, [depth, columns]), transpose_a=True),
            ]
        return tf.nest.map_structure(lambda y: y if y.shape[0] < 100 else tf.reshape(y, [-1])[::-13], outputs)

    return formula


@pytest.mark.parametrize(
    "sizes",
    [
        pytest.param([(1, 5, 3), (11, 12, 20), (3, 132, 13)], id="small"),
        pytest.param([(2, 1, 1), (9, 7, 9), (5, 131, 12), (17, 8, 7), (3, 260, 4)], id="others", marks=thorough),
        pytest.param([(67, 37, 70), (2, 4100, 5), (5, 9001, 3)], id="several squares, and long sums", marks=thorough),
        pytest.param([(363, 4, 364), (367, 3, 361)], id="a tile of four rows on a GPU", marks=thorough),
        pytest.param([(1021, 4, 1028), (1027, 3, 1023)], id="a tile of eight columns on a GPU", marks=thorough),
    ],
)
def test_matrix_products(assert_tilings_match, sizes):
    assert_tilings_match(products(sizes), floats(997))


@pytest.mark.parametrize(("length", "width"), [(11, 12), pytest.param(12, 5, marks=thorough)])
def test_attention_with_a_mask_and_large_logits(assert_tilings_match, length, width):
    def formula(x):
        logits = tf.matmul(x * 9, x + 1, transpose_b=True) + (1 - np.tri(length, dtype="float32")) * -1e9
        return tf.transpose(tf.nn.softmax(logits) @ x, [0, 2, 1, 3])

    assert_tilings_match(formula, floats(2, 3, length, width))


@pytest.mark.parametrize(
    ("channels", "every"), [(4, 23), pytest.param(3, 5, marks=thorough), pytest.param(12, 7, marks=thorough)]
)
def test_windows(assert_tilings_match, channels, every):
    def formula(x):
        outputs = {}
        choices = itertools.product(((1, 1), (3, 3), (2, 5), (3, 9)), (1, 2, 3), (1, 2), ("SAME", "VALID"))
        for window, stride, dilation, padding in itertools.islice(choices, 1, None, every):
            dilation = 1 if stride > 1 else dilation
            kernel, strides = floats(*window, channels, 5 if channels == 3 else 12), (1, stride, stride, 1)
            y = tf.nn.conv2d(x, kernel, strides, padding, dilations=dilation)
            outputs[f"{window} {stride} {dilation} {padding}"] = [
                tf.nn.relu6(y + floats(y.shape[-1])),
                tf.nn.conv2d_transpose(y, kernel, x.shape, strides, padding) if dilation == 1 else y,
                tf.nn.depthwise_conv2d(x, kernel[..., :1], strides, padding, dilations=[dilation] * 2) + 1,
                tf.nn.depthwise_conv2d(x, kernel[..., :2], strides, padding),
                tf.nn.max_pool2d(x, window, stride, padding),
                tf.nn.avg_pool2d(x, window, stride, padding),
            ]
        return outputs

    assert_tilings_match(formula, floats(2, 7, 19, channels))


@thorough
def test_images_large_enough_for_a_gpus_larger_tiles(stock):
    def formula(x):
        return [
            tf.nn.depthwise_conv2d(x, floats(3, 3, 8, 1), [1] * 4, "SAME"),
            tf.nn.conv2d(x, floats(3, 3, 8, 9), 1, "SAME"),
        ]

    assert_matches(stock, formula, floats(1, 131, 127, 8))


@pytest.mark.parametrize("width", [7, 68, *(pytest.param(width, marks=thorough) for width in (1, 65, 4099, 16_388))])
def test_rows(assert_tilings_match, width):
    def formula(x):
        mean, variance = tf.nn.moments(x + 100, -1, keepdims=True)
        return [
            (x + 100 - mean) * tf.math.rsqrt(variance + 1e-3) * floats(width),
            tf.nn.softmax(x * 30),
            tf.nn.log_softmax(x),
            tf.reduce_max(x, 0),
            tf.reduce_sum(tf.abs(x)),
            tf.argmax(x, -1),
            tf.cumsum(tf.abs(x), -1),
            *tf.math.top_k(x, min(width, 5)),
        ]

    assert_tilings_match(formula, floats(3, width))


@pytest.mark.parametrize("channels", [pytest.param(3, marks=thorough), 8])
def test_moving_elements(stock, channels):
    def formula(x, ids):
        return [
            tf.gather(x, ids, axis=1) * 2,
            tf.gather(floats(5, channels), ids),
            tf.scatter_nd(ids[0, :, None], x[0, :, 0], [6, channels]),
            tf.pad(x, [[0, 0], [1, 2], [3, 0], [0, 0]], constant_values=2),
            tf.pad(x, [[0, 0], [2, 1], [0, 3], [0, 0]], "REFLECT"),
            tf.concat([tf.nn.relu(x), x[..., 1:], -x], -1),
            tf.transpose(x, [3, 1, 0, 2])[::-1, 1:, :, ::2] + 1,
            *(tf.image.resize(x, (11, 4), method) for method in ("bilinear", "nearest")),
            tf.searchsorted(tf.sort(x[:, 0, :, 0]), x[:, 1, :, 0]),
        ]

    assert_matches(stock, formula, floats(2, 5, 7, channels), integers(2, 5, high=5))


def test_integers_are_exact_to_32_bits(stock, tmp_path):
    x = np.array([[2**31 - 1, -(2**31) + 1, 20_000_001, -16_777_217, 1_700_002_799, 0, -7]], "int32")

    def formula(x):
        return [
            x // 3600 % 24,
            -x,
            x * 3 + 1,
            tf.maximum(x, 16_777_217),
            tf.reduce_sum(x[:, 2:], 1),
            tf.cumsum(x[:, 2:], 1),
        ]

    example = of_function(formula, x)
    report = convert(example.source, tmp_path)
    for backend in OWN_RUNTIME:
        [found] = stock.run(report, backend, [{"x0": x}])
        assert [each.tolist() for each in found] == [each.numpy().tolist() for each in formula(tf.constant(x))]


@thorough
def test_more_workgroups_than_one_axis_allows(stock):
    def formula(x):
        table = x[:, None] * 3 - x[None, :]  # over 65,535 workgroups of 64 threads, as its size is odd
        return [table[-1], table[1031]]

    assert_matches(stock, formula, floats(2051))


def test_a_node_with_more_inputs_than_a_shader_has_bindings(stock):
    def formula(x):
        return tf.concat([x * floats(5, seed=n) for n in range(3)], 1), sum(
            tf.sin(x + floats(5, seed=n)) for n in range(20)
        )

    assert_matches(stock, formula, floats(3, 5))


def test_strings_of_every_length_hash_as_in_tensorflow(stock):
    texts = np.array(
        [("é" + "abcdefghij" * 30)[:length].encode() for length in [*range(70), 127, 128, 129, 300]], object
    )
    assert_matches(stock, lambda x: tf.strings.to_hash_bucket_fast(x, 997), texts)
    lookup = layers.StringLookup(vocabulary=["red", "café"], num_oov_indices=3)
    assert compare(stock, of_layer(lookup, words(2, 5)), OWN_RUNTIME) == Outcome("matches")


def test_loops_and_branches_that_depend_on_the_data(stock):
    def formula(x):
        _, grown = tf.while_loop(lambda n, y: tf.reduce_max(y) < 50, lambda n, y: (n + 1, y * 1.5 + 1), (0, tf.abs(x)))
        chosen = tf.cond(tf.reduce_sum(x) > 0, lambda: tf.sin(grown), lambda: grown[:, ::-1])
        return [chosen, tf.boolean_mask(x, x[:, 0] > 0) * 2]

    source = of_function(formula, floats(4, 3), free=[0]).source
    feeds = [[fractions(4, 3)], [-fractions(4, 3)], [floats(7, 3) * 40]]
    assert compare(stock, Example(source, formula, feeds), OWN_RUNTIME) == Outcome("matches")


@pytest.mark.parametrize("quantize", ["float16", "uint8", "uint16"])
def test_quantised_weights_give_what_they_give_on_tfjs(stock, quantize, tmp_path):
    x = floats(2, 37)
    report = convert(of_function(lambda x: x @ floats(37, 41), x).source, tmp_path, quantize=quantize)
    [[ours]], [[theirs]] = (stock.run(report, backend, [{"x0": x}]) for backend in (OWN_RUNTIME[0], "cpu"))
    np.testing.assert_allclose(ours, theirs, atol=2e-5)
    assert np.abs(ours - x @ floats(37, 41)).max() > 4e-5
