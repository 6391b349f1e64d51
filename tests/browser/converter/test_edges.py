"""Every op at the edges of its types and shapes, which generated samples do not reach, on both runtimes."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from tensorflow import raw_ops as raw

from scripts.walk.arrays import floats, integers
from scripts.walk.comparison import BACKENDS, Example, Outcome, compare, of_function
from scripts.walk.stock import OWN_RUNTIME, OWN_WASM, OWN_WEBGPU
from tensorlap.converter.graph.kernels import ELEMENTWISE, LARGEST_GPU_INTEGER, REDUCTIONS
from tensorlap.converter.targets.tfjs.caveats import COARSE_NEAR_ZERO, LARGEST_ANGLE
from tests.support.kernels import KERNEL, OPERANDS, SHAPE, cases_for, plain

EVERY = [*BACKENDS, "cpu"]
MATCHES = Outcome("matches")
EXTREMES = [-(2**31), -(2**24) - 3, 7, 20_000_003, 1_700_002_799, 2**31 - 1]
SIZED_BY_VALUES = {"BroadcastArgs", "Range"}
PRODUCTS = {"BatchMatMulV2", "Cumprod", "MatMul", "Mul", "Prod", "Square", "SquaredDifference"}
SUMS = {"Add", "AddV2", "BiasAdd", "Cumsum", "ScatterNd", "Sub", "Sum"}


def on(formula, samples, *feeds, free=(0,)):
    """Converted on `samples`, and run on `feeds`."""
    return Example(of_function(formula, *samples, free=free).source, formula, [list(feed) for feed in feeds])


def near(ends, shape, seed):
    """Close enough to each other that a float could not tell them apart."""
    rng = np.random.default_rng(seed)
    chosen = rng.choice(ends, shape)
    return (chosen - np.sign(chosen) * rng.integers(0, 3, shape)).astype("int32")


@pytest.mark.parametrize(
    ("backends", "ends", "left_out"),
    [
        (["wasm", OWN_WASM[0], OWN_WEBGPU[0]], EXTREMES, {"BatchMatMulV2", "MatMul"}),
        (["cpu"], EXTREMES, PRODUCTS),
        (["webgl", "webgpu"], [-LARGEST_GPU_INTEGER, 7, 5_000_001, LARGEST_GPU_INTEGER], PRODUCTS | SUMS),
    ],
    ids=["wasm", "cpu", "gpus"],
)
def test_integers_are_exact_up_to_the_limit_of_each_backend(stock, backends, ends, left_out):
    def formula(x, y):
        cases = {op: case for op, case in cases_for("int32").items() if op not in left_out | SIZED_BY_VALUES}
        more = {"hours": x // 3600 % 24, "resized": tf.image.resize(x, (3, 7), "nearest"), "ranks": tf.argsort(y)}
        return {op: case(x, y) for op, case in cases.items()} | more

    feed = near(ends, SHAPE, 0), near(ends, SHAPE[2:], 1)
    assert compare(stock, on(formula, OPERANDS["int32"], feed, free=()), backends) == MATCHES


def test_ids_of_every_length_are_hashed_and_crossed_on_the_cpu_backends(stock):
    def formula(x):
        return keras.layers.Hashing(1000)(x), keras.layers.HashedCrossing(977)((x[:, 0], x[:, 1]))

    rng = np.random.default_rng(0)
    ids = np.int32([*(rng.uniform(-1, 1, 197) * 10 ** rng.uniform(0, 9.3, 197)), 20_000_001, -(2**31), 2**31 - 1])
    assert compare(stock, on(formula, [integers(2, 2)], [ids.reshape(-1, 2)]), ["wasm", "cpu"]) == MATCHES


@pytest.mark.thorough
@pytest.mark.parametrize("scale", [1e-8, 1e-3, 300.0, 1e15])
def test_functions_of_very_small_and_very_large_floats(stock, scale):
    left_out = {"Cast", "SelectV2", "BiasAdd"} | ({"Cos", "Sin", "Tan"} if scale > LARGEST_ANGLE else set())
    left_out |= COARSE_NEAR_ZERO if scale < 1e-4 else set()
    names = [op for op in cases_for("float32") if op in ELEMENTWISE and op not in left_out | {"FloorDiv", "FloorMod"}]

    def formula(x, y):
        results = {op: plain(op)(x, y) for op in names} | {"root": tf.pow(tf.nn.relu(x), tf.abs(y) / scale * 1e-3)}
        return (
            results
            | {op: getattr(raw, op)(input=x, axis=-1) for op in ("Max", "Mean", "Min", "Sum")}
            | {"Softmax": tf.nn.softmax(x)}
        )

    feed = floats(4, 9) * np.float32(scale), floats(4, 9, seed=1) * np.float32(scale)
    assert compare(stock, on(formula, feed, feed), EVERY) == MATCHES


def on_selection(x):
    """Each op, on the rows that a selection leaves."""
    rows = tf.boolean_mask(x, x[:, 0] > -2)
    # For a batch of 0 TensorFlow keeps the number of channels, whatever the kernel, so these kernels keep it too.
    image, counts, kept = tf.reshape(rows, [-1, 3, 2, 3]), tf.cast(rows * 9, tf.int32), tf.where(x[:, 0] > -2)[:, 0]
    reductions = {
        f"{op} {operand.dtype.name} {axis}": getattr(raw, op)(input=operand, axis=axis)
        for op, dtypes in REDUCTIONS.items()
        for operand in (rows, counts % 3, rows > 0)
        for axis in (0, 1, [0, 1])
        if operand.dtype.name in dtypes and (op not in ("Max", "Min") or operand is rows or axis == 1)
    }
    return reductions | {
        "arithmetic": [
            tf.tanh(rows) + x[0],
            tf.where(rows > 0, rows, 1.0),
            counts // 2,
            tf.maximum(tf.reduce_max(counts), -1),
        ],
        "products": [
            rows @ floats(18, 2),
            tf.matmul(rows, rows, True),
            tf.matmul(rows, rows, False, True),
            image[:, 0] @ floats(3, 2),
        ],
        "along an axis": [
            tf.argmax(rows, 1),
            tf.cumsum(rows),
            tf.math.cumprod(counts % 2, 1),
            tf.nn.softmax(rows, 0),
            tf.nn.log_softmax(rows),
        ],
        "sorted": [
            *tf.math.top_k(rows, 2),
            tf.sort(rows[:, 0]),
            tf.searchsorted(tf.sort(rows), rows),
            tf.searchsorted(tf.sort(rows[:, 0]), x[0]),
        ],
        "moved": [
            tf.transpose(rows),
            tf.transpose(counts),
            rows[:, ::-2],
            tf.tile(rows, [2, 1]),
            tf.reverse(rows, [0]),
            *tf.split(rows, 2, 1),
        ],
        "joined": [
            tf.concat([rows, x], 0),
            tf.concat([rows, rows], 1),
            tf.stack([rows, rows], 1),
            *tf.unstack(image, axis=2),
        ],
        "padded": [
            tf.pad(rows, [[1, 0], [0, 1]]),
            tf.pad(rows, [[0, 0], [2, 1]], "SYMMETRIC"),
            tf.broadcast_to(x[:1], tf.shape(rows)),
        ],
        "indexed": [
            tf.gather(x, kept),
            tf.gather(rows, [1, 0], axis=1),
            tf.gather(rows, tf.range(tf.size(kept))),
            tf.one_hot(kept, 4),
        ],
        "scattered": [
            tf.scatter_nd(kept[:, None] % 4, rows, [4, 18]),
            tf.math.segment_sum(rows, kept),
            tf.math.bincount(tf.cast(kept, tf.int32)),
        ],
        "images": [
            tf.nn.conv2d(image, KERNEL[..., :3], 1, "SAME"),
            tf.nn.conv2d(image, KERNEL[:1, :1, :, :3], 1, "SAME"),
            tf.nn.max_pool2d(image, 2, 1, "VALID"),
        ],
        "more images": [
            tf.nn.depthwise_conv2d(image, KERNEL[..., :1], [1] * 4, "SAME"),
            tf.nn.avg_pool2d(image, 2, 1, "SAME"),
            tf.nn.lrn(image, 1),
        ],
        "suppressed": tf.image.non_max_suppression(rows[:, :4], rows[:, 4], 2),
    }


@pytest.mark.thorough
def test_nothing_selected(stock):
    some, none = floats(4, 18), np.full((4, 18), -5, "float32")
    assert compare(stock, on(on_selection, [some], [none], [some]), EVERY) == MATCHES


def test_slices_that_leave_nothing(stock):
    def formula(x):
        middle, start = x[:, 3:-3], tf.cast(x[0, 0, 0] > 0, tf.int32) * 3
        return middle, tf.reduce_sum(middle, 1), x[None, ..., -2:2, :], x[:, start:2] @ floats(2, 3), x[..., 2:1]

    feeds = [[sign * np.abs(floats(2, length, 2))] for sign, length in ((1, 4), (-1, 9), (1, 6))]
    assert compare(stock, on(formula, feeds[1], *feeds, free=(0, 1)), EVERY) == MATCHES


def test_our_own_runtime_takes_a_batch_of_nothing(stock):
    def formula(x):
        y = tf.nn.relu(tf.nn.conv2d(x, KERNEL[..., :3], 1, "SAME"))
        return tf.nn.softmax(tf.reduce_mean(y, [1, 2]) @ floats(3, 2)), tf.transpose(y), tf.reduce_sum(y, 0)

    assert (
        compare(stock, on(formula, [floats(*SHAPE)], [floats(0, *SHAPE[1:])], [floats(*SHAPE)]), OWN_RUNTIME) == MATCHES
    )


def test_an_overlap_exactly_on_the_threshold_suppresses_nothing(stock):
    def formula(boxes, scores):
        kept = [tf.image.non_max_suppression(boxes, scores, 9, overlap) for overlap in (0.0, 0.5, 1.0, scores[0])]
        soft = tf.image.non_max_suppression_with_scores(boxes[1:], scores[1:], 9, 0.1, 0.01, 0.5)
        return *kept, *soft, raw.NonMaxSuppression(boxes=boxes, scores=scores, max_output_size=9, iou_threshold=0.5)

    feed = np.float32([[0, 0, 1, 2], [0, 0, 1, 2], [0, 0, 1, 1], [5, 5, 6, 6]]), np.float32([0.5, 0.4, 0.3, 0.2])
    example = on(formula, feed, feed, free=())
    assert compare(stock, example, EVERY, samples={"x0": feed[0], "x1": feed[1]}) == MATCHES


@pytest.mark.parametrize("library", [keras, tf_keras], ids=["Keras 3", "Keras 2"])
def test_a_crop_of_an_image_that_is_smaller_than_the_crop(stock, library):
    model = library.Sequential([library.Input((None, None, 3)), library.layers.CenterCrop(6, 4)])
    feeds = [[floats(1, *sides, 3)] for sides in ((9, 8), (4, 5), (8, 3), (6, 4))]
    assert compare(stock, Example(model, model, feeds), EVERY) == MATCHES


def random_model(seed):
    """Of floats `x` and integers `n`, both [batch, length, 4] with the first two sizes free."""

    def formula(x, n):
        rng = np.random.default_rng(seed)

        def pick(choices):
            return choices[rng.integers(len(choices))]

        def selected(x, _):
            rows = tf.reshape(x, [-1, 4])
            return pick([tf.reduce_sum, tf.reduce_prod])(tf.tanh(tf.boolean_mask(rows, rows[:, 0] > 1)), 0) + x

        on_floats = [
            lambda x, _: pick([tf.tanh, tf.sign, tf.asinh, tf.nn.softplus, tf.nn.softmax, tf.nn.relu6])(x),
            lambda x, _: tf.math.log1p(tf.abs(x)) @ floats(4, 4, seed=seed),
            lambda x, _: x + tf.reduce_sum(x[:, pick([1, 3]) : pick([-1, -3])], 1, keepdims=True),
            lambda x, _: x - tf.reduce_max(x, pick([0, 1]), keepdims=True) / 2,
            lambda x, n: x * tf.cast(n > pick([0, 5]), tf.float32),
            lambda x, n: x + tf.gather(floats(7), tf.clip_by_value(n, 0, 6)),
            selected,
        ]
        on_integers = [
            lambda _, n: n // pick([3, -7, 3600]),
            lambda _, n: n % pick([24, -5, 100_003]),
            lambda _, n: pick([tf.negative, tf.abs, tf.sort, tf.sign])(n),
            lambda _, n: tf.clip_by_value(n, -999, 999) * pick([3, -1000]),
            lambda _, n: tf.transpose(tf.reverse(tf.transpose(n, [2, 0, 1]), [0]), [1, 2, 0]),
            lambda _, n: tf.bitwise.bitwise_xor(n, pick([255, -77])),
            lambda _, n: tf.reduce_max(n, 1, keepdims=True) - n,
            lambda _, n: tf.argmax(n, -1, tf.int32)[..., None] + tf.zeros_like(n),
        ]
        for _ in range(3):
            x, n = pick(on_floats)(x, n), pick(on_integers)(x, n)
        return x, pick([n, n > 3])

    return formula


@pytest.mark.parametrize("seed", [*range(2), *(pytest.param(n, marks=pytest.mark.thorough) for n in range(2, 30))])
def test_a_random_model_is_right_wherever_it_is_ok_on_inputs_unlike_its_samples(stock, seed):
    rng = np.random.default_rng(seed)
    feeds = [
        (np.float32(rng.normal(centre, spread, (*sizes, 4))), np.int32(rng.integers(low, high, (*sizes, 4))))
        for sizes, centre, spread, low, high in [
            ((3, 9), 0, 1000, 10**9, 2**31),  # large
            ((1, 4), -50, 1, -(2**31), 0),  # negative, so that selections and slices are empty
            ((5, 1), 0, 1, 2**24, 2**24 + 9),
        ]
    ]
    assert compare(stock, on(random_model(seed), feeds[0], *feeds, free=(0, 1)), EVERY, excuse_tfjs=True) == MATCHES
