"""The refusal of inputs that have no shape, with the options that suit the ops which read them."""

import shlex
from collections.abc import Sequence

from tensorlap.common.errors import ConversionError
from tensorlap.converter.graph.kernels import ELEMENTWISE
from tensorlap.converter.graph.nodes import Graph, Node, Shape, Value
from tensorlap.converter.sources.pins import likely_pins, pin_flags

ON_IMAGES = ("AvgPool", "Conv2D", "CropAndResize", "DepthwiseConv2d", "FusedBatchNorm", "MaxPool", "Resize")
KEEPS_SHAPE = {*ELEMENTWISE, "Identity", "StopGradient"}


def no_shape(graph: Graph, names: Sequence[str]) -> ConversionError:
    pins = likely_pins({name: graph.inputs[name].type for name in names})
    shapes = {name: _likely_shape(graph, graph.inputs[name]) for name in names if name not in pins}
    flags = [f"--shape {shlex.quote(f'{name}={_written(shape)}')}" for name, shape in shapes.items()]
    subject = f"The inputs {', '.join(names)} have" if names[1:] else f"The input {names[0]} has"
    legend = " Each ? is a size that stays free, and NAME= alone is a scalar." if flags else ""
    return ConversionError(f"{subject} no shape.{legend} Try: {' '.join([*flags, *pin_flags(pins)])}")


def _likely_shape(graph: Graph, start: Value) -> Shape:
    alike = {start}
    for node in graph.nodes():
        if node.inputs and node.inputs[0] in alike and (shape := _shape_taken_by(node)):
            return shape
        if node.op.startswith(("Gather", "ResourceGather")) and node.inputs[1] in alike:
            break
        if node.op in KEEPS_SHAPE and alike.intersection(node.inputs):
            alike.update(node.outputs)
    return (None, None)


def _shape_taken_by(node: Node) -> Shape | None:
    weights = (node.inputs[1].type.shape if node.inputs[1:] else None) or ()
    if "MatMul" in node.op and len(weights) == 2:
        return (None, weights[1 if node.attrs.get("transpose_b") or node.attrs.get("adj_y") else 0])
    if node.op.startswith(("Conv2D", "Conv3D", "Depthwise")) and len(weights) > 2:
        sides = (None,) * (len(weights) - 2)
        is_channels_first = node.attrs["data_format"].startswith("NC")
        return (None, weights[-2], *sides) if is_channels_first else (None, *sides, weights[-2])
    if node.op.startswith(ON_IMAGES):
        return (None, None, None, 3)
    if node.op == "Reshape" and len(target := node.types[0].shape or ()) > 1:
        return target
    if node.op == "ExpandDims":  # a single image, most likely
        return (None, None, 3)
    return None


def _written(shape: Shape) -> str:
    return ",".join("?" if size is None else str(size) for size in shape)
