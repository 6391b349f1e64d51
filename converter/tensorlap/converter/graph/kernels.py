"""The ops that a bundle may hold, with the types for which every backend gives TensorFlow's answer.

TF.js accepts more, and gets some of them silently wrong.
tests/browser/converter/test_kernels.py runs each entry in a browser.
"""

from collections.abc import Mapping

import tensorflow as tf

from tensorlap.bundle.manifest import BrowserType, Port
from tensorlap.converter.graph.nodes import CONSTANT, DOWNLOAD, IF, INPUT, LOOKUP, WHILE, Node, Value
from tensorlap.converter.graph.tf_private import op_definition

OpTypes = Mapping[str, frozenset[BrowserType]]

MAX_RANK = 4  # GPU shaders for deeper tensors fail to compile, or index wrongly
GPUS = ("webgpu", "webgl")
LARGEST_GPU_INTEGER = 2**23  # shaders compute on integers as float32, and WebGL rounds them by adding ½

FLOAT: frozenset[BrowserType] = frozenset({"float32"})
BOOL: frozenset[BrowserType] = frozenset({"bool"})
TEXT: frozenset[BrowserType] = frozenset({"string"})
INTEGER: frozenset[BrowserType] = frozenset({"int32"})
NUMBER = FLOAT | INTEGER
PLAIN = NUMBER | BOOL
ANY = PLAIN | TEXT


def _each(types: frozenset[BrowserType], ops: str) -> dict[str, frozenset[BrowserType]]:
    return dict.fromkeys(ops.split(), types)


ELEMENTWISE = {
    **_each(FLOAT, "Abs Acos Acosh Asin Asinh Atan Atan2 Atanh Ceil Cos Cosh Elu Erf Exp Expm1 Floor IsFinite IsInf"),
    **_each(
        FLOAT, "IsNan LeakyRelu Log Log1p Pow RealDiv Reciprocal Relu Relu6 Round Rsqrt Selu Sigmoid Sign Sin Sinh"
    ),
    **_each(FLOAT, "Neg Softplus Sqrt Square Tan Tanh"),
    **_each(NUMBER, "Add AddV2 BiasAdd Equal Greater GreaterEqual Less LessEqual Maximum Minimum Mul NotEqual"),
    **_each(NUMBER, "FloorMod SelectV2 SquaredDifference Sub"),
    **_each(INTEGER, "FloorDiv"),
    **_each(BOOL, "LogicalAnd LogicalNot LogicalOr"),
    **_each(PLAIN, "Cast OnesLike ZerosLike"),
}
REDUCTIONS = {**_each(NUMBER, "Max Min Prod Sum"), **_each(FLOAT, "Mean"), **_each(BOOL, "All Any")}
# These run no shader, or have one made for volumes.
ANY_RANK = {
    **_each(ANY, f"{CONSTANT} {INPUT} {IF} {WHILE} {LOOKUP} ExpandDims Identity Rank Reshape Shape Size Squeeze"),
    **_each(PLAIN, DOWNLOAD),
    **_each(FLOAT, "Conv3D"),
    **_each(BOOL, "Where"),
}
KERNELS = {
    **ELEMENTWISE,
    **REDUCTIONS,
    **ANY_RANK,
    **_each(ANY, "ConcatV2 Pack Slice StridedSlice Unpack"),
    **_each(PLAIN, "BroadcastTo Fill GatherV2 Split SplitV Tile"),
    **_each(NUMBER, "BroadcastArgs Cumprod Cumsum LowerBound MirrorPad Pad PadV2 Range ReverseV2"),
    **_each(NUMBER, "ScatterNd Unique UpperBound"),
    **_each(FLOAT, "AvgPool BatchMatMulV2 Conv2D Conv2DBackpropInput DepthwiseConv2dNative LRN"),
    **_each(FLOAT, "LogSoftmax MatMul MaxPool NonMaxSuppressionV3"),
    **_each(FLOAT, "NonMaxSuppressionV5 ResizeBilinear ResizeNearestNeighbor Softmax"),
    **_each(FLOAT, "ArgMax ArgMin TopKV2 Transpose"),
    **_each(TEXT, "StringToHashBucketFast"),
}
# These move values about without computing new ones; the values are their first input.
MOVES = {
    "BroadcastTo", "ExpandDims", "GatherV2", "Reshape", "ReverseV2", "Slice", "SplitV", "Squeeze", "StridedSlice",
    "Tile", "Transpose", "Unpack",
}  # fmt: skip


def browser_type(dtype: tf.DType) -> BrowserType | None:
    """The type that TF.js holds it in."""
    if dtype.is_floating or dtype.is_integer:
        return "float32" if dtype.is_floating else "int32"
    return "bool" if dtype == tf.bool else "string" if dtype == tf.string else None


def ports(values: Mapping[str, Value]) -> list[Port]:
    return [
        Port(name=name, dtype=browser_type(value.type.dtype) or "float32", shape=value.type.shape)
        for name, value in values.items()
    ]


def data_positions(node: Node) -> list[int]:
    """Which inputs are the op's operands, as opposed to its axes, shapes or indices."""
    definition = None if node.bodies else op_definition(node.op)
    kinds = [
        argument.type_attr
        for argument in (definition.input_arg if definition else ())
        for _ in range(node.attrs[argument.number_attr] if argument.number_attr else 1)
    ]
    main = "T" if "T" in kinds else next(iter(kinds), None)
    return [position for position, kind in enumerate(kinds) if kind == main and (kind or not position)]


def is_too_deep(node: Node) -> bool:
    return node.op not in ANY_RANK and any((value.type.rank or 0) > MAX_RANK for value in [*node.inputs, *node.outputs])
