"""Every function in `keras.ops`. One that is not in CALLS gets a matrix for each argument that it requires."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from keras import ops

from scripts.walk.arrays import booleans, floats, fractions, integers
from scripts.walk.comparison import Example, of_function
from tensorlap.converter.arrays import Array

NOT_FOR_A_GRAPH = {
    **dict.fromkeys(("convert_to_numpy", "dtype", "is_tensor", "ndim"), "It gives a Python value."),
    **dict.fromkeys(("grad", "jvp"), "It is for training."),
    **dict.fromkeys(("bartlett", "isin", "vectorize"), "Keras cannot trace it on TensorFlow."),
}

X, Y, V, W = floats(4, 6), floats(4, 6, seed=1), floats(12), floats(12, seed=1)
P, Q, CUBE, IMAGE = fractions(4, 6), fractions(4, 6, seed=1), floats(2, 4, 6), fractions(2, 8, 8, 3)
N, M, IDS, MASK = integers(4, 6, low=-9), integers(4, 6, low=1, high=5), integers(12, high=4), booleans(4, 6)
SQUARE = floats(4, 4) @ floats(4, 4).T + 3 * np.eye(4, dtype=np.float32)
GAPS = np.where(floats(4, 6, seed=3) > 1, np.nan, X).astype(np.float32)
KERNEL, HEADS, BOX = floats(3, 3, 3, 4), floats(2, 5, 2, 4), np.array([[0, 0], [7, 0], [0, 7], [7, 7]], np.float32)

OpCall = tuple[Any, ...]  # a formula of the op and tensors, then an array for each tensor


def _each(names: str, *call: Any) -> dict[str, OpCall]:
    return dict.fromkeys(names.split(), call)


def _call(op: Any, *tensors: Any) -> Any:
    return op(*tensors)


def _with(*arguments: Any, **keywords: Any) -> Callable[..., Any]:
    return lambda op, *tensors: op(*tensors, *arguments, **keywords)


def _added(*arguments: Any) -> Callable[..., Any]:
    """For an op that makes a tensor from nothing."""
    return lambda op, x: ops.cast(op(*arguments), "float32") + x[0]


CALLS: dict[str, OpCall] = {
    **_each("arccos arcsin arctanh erfinv log log10 log1p log2 rsqrt sqrt lgamma", _call, P),
    **_each("binary_crossentropy categorical_crossentropy float_power gammainc power", _call, P, Q),
    **_each("bitwise_and bitwise_or bitwise_xor gcd lcm", _call, N, M),
    **_each("bitwise_left_shift bitwise_right_shift left_shift right_shift", _call, N, M),
    **_each("bitwise_invert bitwise_not count_nonzero nonzero unique", _call, N),
    **_each("all any", _with(1), booleans(12, 2)),
    **_each("logical_and logical_or logical_xor", _call, MASK, booleans(4, 6, seed=1)),
    **_each("equal not_equal", _call, N, M),
    **_each("amax amin argmax argmin argsort average cumprod cumsum logsumexp max mean median min", _with(axis=1), X),
    **_each("prod ptp sort std sum var", _with(axis=1), X),
    **_each("nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmedian nanmin nanprod", _with(axis=1), GAPS),
    **_each("nanstd nansum nanvar", _with(axis=1), GAPS),
    **_each("isfinite isinf isnan isneginf isposinf nan_to_num", _call, np.where(Y > 1, X * np.inf, GAPS)),
    **_each(
        "cholesky cholesky_inverse det eig eigh inv logdet lu_factor matrix_rank pinv qr slogdet svd", _call, SQUARE
    ),
    **_each("lstsq solve solve_triangular", _call, SQUARE, X),
    **_each("dot matmul", _call, X, Y.T.copy()),
    **_each("column_stack concatenate dstack hstack stack vstack", lambda op, x, y: op([x, y]), X, Y),
    **_each("array_split hsplit split vsplit", _with(2), X),
    **_each("blackman eye hamming hanning identity tri arange", _added(6), V),
    **_each("ones zeros", _added((3, 4)), V),
    **_each("geomspace linspace logspace", lambda op, x: op(x[0, 0], x[0, 1] + 1, 12), P),
    **_each("fft fft2 ifft2", lambda op, x, y: op((x, y)), X, Y),
    **_each("segment_max segment_min segment_prod segment_sum", _with(4), floats(12, 3), IDS),
    **_each("adaptive_average_pool adaptive_max_pool", _with(3), IMAGE),
    **_each("average_pool max_pool", _with(3, 2, "same"), IMAGE),
    **_each("conv depthwise_conv", _call, IMAGE, KERNEL),
    **_each("multi_hot one_hot", _with(4), IDS),
    **_each("percentile nanpercentile", _with(30, 1), X),
    **_each("quantile nanquantile", _with(0.3, 1), X),
    **_each("swapaxes moveaxis", _with(0, 2), CUBE),
    **_each("cast saturate_cast", _with("int32"), X * 9),
    **_each("outer vdot correlate", _call, V, W),
    **_each("map vectorized_map", lambda op, x: op(lambda row: ops.cumsum(row) * 2, x), X),
    **_each(
        "image.hsv_to_rgb image.rgb_to_grayscale image.rgb_to_hsv image.gaussian_blur image.sobel_edges", _call, IMAGE
    ),
    "arccosh": (_call, P + 1),
    "argpartition": (_with(2), X),
    "associative_scan": (lambda op, x: op(ops.add, x), X),
    "batch_normalization": (lambda op, x, mean, variance: op(x, mean[0], variance[0], -1), X, Y, P),
    "bincount": (_with(minlength=6), IDS),
    "broadcast_to": (_with((3, 4, 6)), X),
    "clip": (_with(-0.5, 0.7), X),
    "cond": (lambda op, x: op(x[0, 0] > 0, lambda: x * 2, lambda: -x), X),
    "conv_transpose": (_with(2), IMAGE, floats(3, 3, 4, 3)),
    "cross": (_call, floats(4, 3), floats(4, 3, seed=1)),
    "ctc_decode": (_with(np.array([4, 3], np.int32)), CUBE),
    "ctc_loss": (lambda op, x: op(M[:2, :2], x, np.array([2, 1]), np.array([4, 3])), CUBE),
    "custom_gradient": (lambda op, x: op(lambda x: (ops.tanh(x), lambda upstream: upstream))(x), X),
    "depth_to_space": (_with(2), floats(2, 3, 3, 8)),
    "digitize": (_with([-0.5, 0.0, 0.5]), X),
    "dot_product_attention": (_with(is_causal=True), HEADS, HEADS * 2, -HEADS),
    "dsplit": (_with(2), CUBE),
    "einsum": (lambda op, x, y: op("ij,kj->ik", x, y), X, Y),
    "empty": (lambda op, x: x[0] + ops.zeros_like(op((3, 4))), V),
    "expand_dims": (_with(1), X),
    "extract_sequences": (_with(4, 2), V),
    "fold": (_with((5, 5), 3), floats(2, 18, 9)),
    "fori_loop": (lambda op, x: op(0, 3, lambda i, total: total * x + ops.cast(i, "float32"), x), X),
    "full": (lambda op, x: op((3, 4), x[0]), V),
    "full_like": (lambda op, x: op(x, 2.5) * x, X),
    "get_item": (_with((slice(None, None, -2), slice(1, 4))), X),
    "image.affine_transform": (_with(np.tile(np.array([0.9, 0.1, 1, -0.1, 1.1, 0, 0, 0], np.float32), (2, 1))), IMAGE),
    "image.crop_images": (_with(1, 2, 2, 1), IMAGE),
    "image.elastic_transform": (_with(seed=1), IMAGE),
    "image.extract_patches": (_with(3, 2, padding="same"), IMAGE),
    "image.extract_patches_3d": (_with(2), floats(2, 4, 4, 4, 2)),
    "image.map_coordinates": (lambda op, x, at: op(x, ops.stack([at * 3, at * 5]), 1), X, P),
    "image.pad_images": (_with(1, 2, 2, 1), IMAGE),
    "image.perspective_transform": (_with(np.stack([BOX] * 2), np.stack([BOX * 0.9 + 0.3] * 2)), IMAGE),
    "image.reconstruct_patches": (lambda op, x: op(ops.image.extract_patches(x, 2), 2, (8, 8)), IMAGE),
    "image.resize": (_with((5, 11), "lanczos3", True), IMAGE),
    "image.scale_and_translate": (
        _with((6, 9), np.array([1.5, 1.5], np.float32), np.array([0.2, 0], np.float32), (0, 1), "linear"),
        X,
    ),
    "image.ssim": (_with(filter_size=3), IMAGE, fractions(2, 8, 8, 3, seed=1)),
    "histogram": (_call, V),
    "in_top_k": (lambda op, x: op(IDS, x, 2), floats(12, 4)),
    "irfft": (lambda op, x, y: op((x, y)), X, Y),
    "istft": (lambda op, x, y: op((x, y), 8, 4, 10), X, Y),
    "kaiser": (_added(6, 4.0), V),
    "ldexp": (_call, X, M),
    "logical_not": (_call, MASK),
    "matrix_power": (_with(3), SQUARE),
    "meshgrid": (_call, V, W),
    "moments": (_with([1]), X),
    "pad": (_with(((1, 2), (2, 0)), "reflect"), X),
    "psnr": (_with(1.0), P, Q),
    "rearrange": (_with("a (b c) d -> d (a b) c", b=2), CUBE),
    "repeat": (_with(2, 1), X),
    "reshape": (_with((3, -1)), X),
    "roll": (_with(2, 1), X),
    "scan": (lambda op, x: op(lambda total, row: (total + row, total * row), x[0], x), X),
    "scatter": (lambda op, x: op(IDS[:, None], x, (5,)), V),
    "scatter_update": (lambda op, x, y: op(x, np.array([[2], [0]]), y[:2]), X, Y),
    "searchsorted": (lambda op, x: op(np.sort(V), x), W),
    "select": (lambda op, x, y: op([x > 1, x < 0], [x, y], 7), X, Y),
    "separable_conv": (_call, IMAGE, floats(3, 3, 3, 2), floats(1, 1, 6, 4)),
    "shape": (lambda op, x: x * op(x)[1], X),
    "slice": (_with((1, 2), (2, 3)), X),
    "slice_update": (lambda op, x, y: op(x, (1, 2), y[:2, :3]), X, Y),
    "space_to_depth": (_with(2), IMAGE),
    "sparse_categorical_crossentropy": (lambda op, x: op(IDS, x, from_logits=True), floats(12, 4)),
    "squeeze": (_call, floats(4, 1, 6)),
    "stft": (_with(8, 4, 8), floats(2, 32)),
    "switch": (lambda op, ids, x: op(ids[0], [ops.sin, ops.cos, ops.tanh, ops.negative], x), IDS, X),
    "take": (_with(1), X, IDS),
    "take_along_axis": (_with(1), X, M),
    "threshold": (_with(0.2, -1.0), X),
    "tile": (_with((2, 3)), X),
    "top_k": (_with(3), X),
    "unfold": (_with(3), floats(2, 2, 5, 5)),
    "unravel_index": (_with((2, 2)), IDS),
    "vander": (_with(4), V),
    "view": (_with("int32"), X),
    "view_as_complex": (lambda op, x: ops.abs(op(x)), floats(12, 2)),
    "view_as_real": (lambda op, x: op(ops.view_as_complex(x)), floats(12, 2)),
    "polar": (lambda op, x, y: ops.real(op(x, y)), P, Y),
    "where": (_call, MASK, X, Y),
    "while_loop": (lambda op, x: op(lambda x: ops.sum(ops.abs(x)) < 200, lambda x: x * 2 + 1, x), X),
}


def _example(name: str, op: Any) -> Example:
    required = [each for each in inspect.signature(op).parameters.values() if each.default is each.empty]
    matrices: list[Array] = [X, Y][: sum(each.kind == each.POSITIONAL_OR_KEYWORD for each in required)]
    formula, *arrays = CALLS.get(name, (_call, *matrices))
    return of_function(lambda *tensors: formula(op, *tensors), *arrays)


def examples() -> dict[str, Callable[[], Example] | str]:
    found = {**vars(ops.linalg), **vars(ops), **{f"image.{name}": op for name, op in vars(ops.image).items()}}
    return {
        name: NOT_FOR_A_GRAPH.get(name) or partial(_example, name, op)
        for name, op in sorted(found.items())
        if inspect.isfunction(op)
    }
