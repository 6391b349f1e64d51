"""Cast(integers, float) → Cast(integers, float) + 0

WebGPU's cast only relabels the buffer. Arithmetic converts as it reads, but other shaders then fail to compile, with
no error and zeros for an answer.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Graph, Value
from tensorlap.converter.report import PassLog

CONVERT_AS_THEY_READ = {"Add", "AddV2", "Maximum", "Minimum", "Mul", "RealDiv", "Shape", "Sub"}


def store_floats(graph: Graph) -> PassLog:
    count = 0
    for each in graph.with_bodies():
        nodes = each.nodes()
        exposed = [*each.results, *(x for node in nodes if node.op not in CONVERT_AS_THEY_READ for x in node.inputs)]
        casts = dict.fromkeys(filter(_is_relabelled, exposed))
        each.substitute({cast: emit(cast.node.name, lambda x: tf.add(x, 0), cast)[0] for cast in casts})
        count += len(casts)
    return PassLog("store_floats", count, {})


def _is_relabelled(value: Value) -> bool:
    return value.node.op == "Cast" and value.type.dtype.is_floating and not value.node.inputs[0].type.dtype.is_floating
