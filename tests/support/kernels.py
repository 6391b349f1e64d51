"""For each op of the converter's table of kernels, a formula on two operands."""

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from scripts.walk.arrays import booleans, floats, fractions, integers, words
from tensorlap.converter.graph.kernels import ELEMENTWISE, KERNELS, REDUCTIONS
from tensorlap.converter.graph.tf_private import op_definition

SHAPE = (2, 5, 6, 3)
# Halves, zeros, repeats and both signs: that is where kernels differ.
OPERANDS = {
    "float32": ((floats(*SHAPE) * 4).round() / 2, (floats(*SHAPE[2:], seed=1) * 4).round() / 2 + 0.25),
    "int32": (integers(*SHAPE, low=-9), integers(*SHAPE[2:], low=-3, high=3) * 2 + 1),
    "bool": (booleans(*SHAPE), booleans(*SHAPE[2:], seed=1)),
    "string": (words(*SHAPE), words(*SHAPE[2:])),
}
KERNEL, BOXES = floats(3, 2, 3, 4), np.sort(fractions(12, 2, 2), 1).reshape(12, 4)


def scores(x):
    return tf.reshape(x, [-1])[:12] + tf.range(12.0) / 100


def volume(x):
    return tf.reshape(tf.tile(x, [1, 1, 1, 2]), [2, 5, 6, 3, 2])


def plain(op):
    """On as many operands as it takes."""
    names = [argument.name for argument in op_definition(op).input_arg]
    return lambda *operands: getattr(raw, op)(**dict(zip(names, operands, strict=False)))


CASES = {
    **{op: plain(op) for op in ELEMENTWISE},
    **{
        op: lambda x, _, op=op: [
            getattr(raw, op)(input=x[:, :3, :2], axis=a) for a in (-1, [0, 2], tf.zeros([0], tf.int32))
        ]
        for op in REDUCTIONS
    },
    **{op: lambda x, _, op=op: plain(op)(tf.abs(x) + 1.25) for op in ("Acosh", "Log", "Log1p", "Rsqrt", "Sqrt")},
    **{op: lambda x, _, op=op: plain(op)(x / 20) for op in ("Acos", "Asin", "Atanh", "Tan")},
    **{
        op: lambda x, y, op=op: plain(op)(tf.where(x > 2, np.nan, x / (y * 0 + tf.where(x < -2, 0.0, 1.0))))
        for op in ("IsFinite", "IsInf", "IsNan")
    },
    **{
        op: lambda x, _, op=op: [plain(op)(x, 1), plain(op)(tf.reshape(x // 3, [2, -1]), -1)]
        for op in ("ArgMax", "ArgMin")
    },
    **{
        op: lambda x, _, op=op: plain(op)(tf.sort(tf.reshape(x, [10, 18])), tf.reshape(x, [10, 18]))
        for op in ("LowerBound", "UpperBound")
    },
    **{
        op: lambda x, _, op=op: [getattr(raw, op)(x=x, axis=a, exclusive=a > 0, reverse=a > 1) for a in (-1, 1, 2)]
        for op in ("Cumprod", "Cumsum")
    },
    **{
        op: lambda x, _, op=op: [
            getattr(tf.raw_ops, op)(images=x, size=size, align_corners=corners, half_pixel_centers=centres)
            for size in ((3, 13), (10, 4), (1, 9))
            for corners, centres in ((False, False), (True, False), (False, True))
        ]
        for op in ("ResizeBilinear", "ResizeNearestNeighbor")
    },
    "AvgPool": lambda x, _: [tf.nn.avg_pool2d(x, (3, 2), (2, 1), pad) for pad in ("SAME", "VALID")],
    "AvgPool3D": lambda x, _: [tf.nn.avg_pool3d(volume(x), (3, 2, 2), (2, 1, 2), pad) for pad in ("SAME", "VALID")],
    "BatchMatMulV2": lambda x, y: [
        tf.matmul(x[0], y, transpose_b=True),
        tf.matmul(x[0], x[1], transpose_a=True),
        x[0, :1] @ tf.transpose(x[1], [0, 2, 1]),
    ],
    "BiasAdd": lambda x, y: tf.nn.bias_add(x, y[0]),
    "BroadcastArgs": lambda x, _: tf.broadcast_dynamic_shape(tf.cast(tf.abs(x[0, 0, 0]), tf.int32) + 2, [1, 1]),
    "BroadcastTo": lambda _, y: tf.broadcast_to(y, SHAPE),
    "Cast": lambda x, _: [tf.cast(x, dtype) for dtype in ("float32", "int32", "bool")],
    "ConcatV2": lambda x, _: [tf.concat([x, x[:, 1:]], 1), tf.concat([x, x, x[..., :0]], -1)],
    "Conv2D": lambda x, _: [tf.nn.conv2d(x, KERNEL, 2, "SAME"), tf.nn.conv2d(x, KERNEL, 1, "VALID", dilations=2)],
    "Conv2DBackpropInput": lambda x, _: tf.nn.conv2d_transpose(x, floats(3, 2, 4, 3), (2, 9, 12, 4), 2),
    "Conv3D": lambda x, _: [
        tf.nn.conv3d(volume(x), floats(3, 2, 2, 2, 3), (1, 2, 1, 2, 1), pad) for pad in ("SAME", "VALID")
    ],
    "CropAndResize": lambda x, _: [
        tf.image.crop_and_resize(x, BOXES * 1.3 - 0.1, [0, 1] * 6, (3, 4), how, 0.5) for how in ("bilinear", "nearest")
    ],
    "DepthwiseConv2dNative": lambda x, _: [
        tf.nn.depthwise_conv2d(x, KERNEL, (1, 2, 2, 1), "SAME"),
        tf.nn.depthwise_conv2d(x, KERNEL, [1] * 4, "SAME", dilations=[2, 3]),
    ],
    "ExpandDims": lambda x, _: tf.expand_dims(x, -2),
    "Fill": lambda x, _: tf.fill(tf.shape(x), x[0, 0, 0, 0]),
    "GatherV2": lambda x, _: [
        tf.gather(x, [[2, 0], [1, 1]], axis=-1, batch_dims=1),
        tf.gather(x, 1, axis=2),
        tf.gather(x, [4, 0, 4], axis=1),
    ],
    "LRN": lambda x, _: tf.nn.local_response_normalization(x, 1, 2.0, 0.3, 0.6),
    "LogSoftmax": plain("LogSoftmax"),
    "MatMul": lambda x, y: [tf.matmul(x[0, 0], y, transpose_b=True), tf.matmul(x[0, 0], y, transpose_a=True)],
    "MaxPool": lambda x, _: [tf.nn.max_pool2d(x, (3, 2), (2, 1), pad) for pad in ("SAME", "VALID")],
    "MaxPool3D": lambda x, _: [tf.nn.max_pool3d(volume(x), (3, 2, 2), (2, 1, 2), pad) for pad in ("SAME", "VALID")],
    "MirrorPad": lambda x, _: [tf.pad(x, [[0, 0], [2, 1], [0, 3], [1, 0]], mode) for mode in ("REFLECT", "SYMMETRIC")],
    "NonMaxSuppressionV2": lambda x, _: raw.NonMaxSuppressionV2(
        boxes=BOXES, scores=scores(x), max_output_size=9, iou_threshold=0.2
    ),
    "NonMaxSuppressionV3": lambda x, _: tf.image.non_max_suppression(BOXES, scores(x), 9, 0.2, -1.0),
    "NonMaxSuppressionV4": lambda x, _: list(
        raw.NonMaxSuppressionV4(
            boxes=BOXES,
            scores=scores(x),
            max_output_size=14,
            iou_threshold=0.2,
            score_threshold=-1.0,
            pad_to_max_output_size=True,
        )
    ),
    "NonMaxSuppressionV5": lambda x, _: list(
        tf.image.non_max_suppression_with_scores(BOXES, tf.abs(scores(x)), 9, 0.2, 0.1)
    ),
    "Pack": lambda x, _: tf.stack([x[0], x[1]], -2),
    "Pad": lambda x, _: tf.pad(x, [[0, 0], [2, 1], [0, 3], [1, 0]]),
    "PadV2": lambda x, y: tf.pad(x, [[0, 0], [2, 1], [0, 3], [1, 0]], constant_values=y[0, 0]),
    "Pow": lambda x, y: [tf.pow(x, tf.abs(tf.round(y))), tf.pow(tf.abs(x) + 1, y)],
    "Range": lambda _, y: [tf.range(y[0, 0], 30, 2), tf.range(30, y[0, 0], -3)],
    "Reciprocal": lambda _, y: 1 * tf.math.reciprocal(y),
    "Reshape": lambda x, _: tf.reshape(x, [-1, 9]),
    "ReverseV2": lambda x, _: tf.reverse(x, [1, -1]),
    "ScatterNd": lambda _, y: tf.scatter_nd([[4], [0], [4], [1], [1], [4]], y, [6, 3]),
    "SelectV2": lambda x, y: [tf.where(booleans(5, 1, 3), x, y), tf.where(booleans(3), y, y[0, 0])],
    "Slice": lambda x, _: tf.slice(x, [0, 1, 2, 1], [-1, 3, 2, -1]),
    "Softmax": plain("Softmax"),
    "Split": lambda x, _: tf.split(x, 2, -2),
    "SplitV": lambda x, _: tf.split(x, [1, -1, 2], 1),
    "Squeeze": lambda x, _: tf.squeeze(x[:, :1], -3),
    "StridedSlice": lambda x, _: [
        x[:, -1, None, 1:-2],
        x[..., 4:0:-2, ::2] if x.dtype != tf.string else x[..., 1],
        x[:, 9:],
        x[1, -99:99],
    ],
    "Tile": lambda x, _: tf.tile(x, [1, 2, 1, 3]),
    "TopKV2": lambda x, _: [*tf.math.top_k(tf.reshape(x, [2, -1]), 40), *tf.math.top_k(x, 1)],
    "Transpose": lambda x, _: [tf.transpose(x, [2, 0, 3, 1]), tf.transpose(x, [-1, 0, 1, 2])],
    "Unpack": lambda x, _: tf.unstack(x, axis=-1),
    "Where": lambda x, _: tf.where(x),
}
# Ops and types that TF.js accepts and gets wrong, and that reach the browser in another form.
LOWERED = {
    "int32": ["Abs", "ArgMax", "BatchMatMulV2", "MatMul", "Neg", "Sign", "Square", "TopKV2", "Transpose", "Where"],
    "bool": ["Equal", "MirrorPad", "Pad", "ReverseV2", "SelectV2", "Transpose"],
    "float32": [
        "AvgPool3D",
        "CropAndResize",
        "FloorDiv",
        "MaxPool3D",
        "NonMaxSuppressionV2",
        "NonMaxSuppressionV4",
        "Where",
    ],
}


def cases_for(dtype):
    return {op: case for op, case in CASES.items() if dtype in KERNELS.get(op, ()) or op in LOWERED.get(dtype, ())}
