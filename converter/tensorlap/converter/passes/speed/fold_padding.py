"""Conv(Pad(x), VALID) → Conv(x, SAME), or with the padding spelled out where that is not the same"""

from dataclasses import replace

from tensorlap.converter.graph.formulas import same_padding
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.speed.linear import CONV, DEPTHWISE, is_linear


@rewrite(Op({CONV, DEPTHWISE}, Op("Pad", "x", Const("amounts"), sole=True), "kernel", where=is_linear))
def fold_padding(found: Match) -> Value | None:
    node, x, (batch, *pads, channels) = found.node, found["x"], found["amounts"].array.tolist()
    windows, strides = found["kernel"].array.shape[:2], node.attrs["strides"][1:3]
    if node.attrs["padding"] != "VALID" or any(batch + channels) or max(node.attrs["dilations"]) > 1:
        return None
    # Backends assume that every window touches the image, and go wrong where a stride is past the window.
    if any(max(pair) >= window or stride > window for pair, window, stride in zip(pads, windows, strides, strict=True)):
        return None
    sizes = (x.type.shape or (None,) * 4)[1:3]
    is_same = all(
        (size is not None or stride == 1) and same_padding(size, window, stride) == pair
        for size, window, stride, pair in zip(sizes, windows, strides, pads, strict=True)
    )
    explicit = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, *pads[0], *pads[1], 0, 0]}
    attrs = node.attrs | ({"padding": "SAME"} if is_same else explicit)
    return Value(replace(node, inputs=[x, found["kernel"]], attrs=attrs))
