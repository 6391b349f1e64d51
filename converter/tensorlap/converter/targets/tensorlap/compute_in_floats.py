"""op(integers) → Cast(op(Cast(floats))), for the few ops whose kernels in our runtime take only floats"""

from tensorlap.converter.graph.kernels import FLOAT, NUMBER, OpTypes
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.targets.widening import widened, wider_type

PRODUCTS = ("BatchMatMulV2", "Conv2D", "Conv2DBackpropInput", "Conv3D", "DepthwiseConv2dNative", "MatMul")
KERNELS: OpTypes = {**dict.fromkeys((*PRODUCTS, "AvgPool", "MaxPool", "Pow"), FLOAT), "ScatterNd": NUMBER}


@rewrite(Op(KERNELS, ..., where=lambda node: wider_type(node, KERNELS) is not None))
def compute_in_floats(found: Match) -> list[Value]:
    return widened(found.node, KERNELS)
