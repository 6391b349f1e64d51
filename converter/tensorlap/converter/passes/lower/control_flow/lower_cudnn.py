"""cuDNN's LSTM or GRU → a loop over the steps

Its weights are one vector: the kernels of all gates, their recurrent kernels, and then two biases for each. The gates
of an LSTM are input, forget, cell and output. Those of a GRU are reset, update and candidate.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, fixed, sizes, unread
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite

CUDNN_RNNS = {"CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"}
GATES = {"lstm": 4, "gru": 3}


@rewrite(Op(CUDNN_RNNS, "x", "h", ...))
def lower_cudnn(found: Match) -> list[Value]:
    node, attrs = found.node, found.node.attrs
    kind, is_time_major = attrs["rnn_mode"], attrs.get("time_major", True)
    layers = (found["h"].type.shape or (None,) * 3)[0 if is_time_major else 1]
    if kind not in GATES or attrs["direction"] != "unidirectional" or layers != 1:
        raise Decline("it is not a single LSTM or GRU layer that runs in one direction")
    if attrs["input_mode"] != "linear_input" or attrs.get("num_proj"):
        raise Decline("it skips or projects its inputs")

    def formula(x: tf.Tensor, h: tf.Tensor, c: tf.Tensor, weights: tf.Tensor, *lengths: tf.Tensor) -> list[tf.Tensor]:
        x, layer_axis = (x, 0) if is_time_major else (tf.transpose(x, [1, 0, 2]), 1)
        features, units = fixed(sizes(x)[2]), fixed(sizes(h)[2])
        width = GATES[kind] * units
        kernel, recurrent, bias, recurrent_bias = tf.split(weights, [width * features, width * units, width, width])
        kernel, recurrent = (tf.transpose(tf.reshape(each, [width, -1])) for each in (kernel, recurrent))

        def step(before: list[tf.Tensor], at: list[tf.Tensor]) -> list[tf.Tensor]:
            own = tf.nn.bias_add(before[0] @ recurrent, recurrent_bias)
            after = _lstm(at[0] + own, before[1]) if kind == "lstm" else _gru(at[0], own, before[0])
            return [tf.where(at[1], new, old) for new, old in zip(after, before, strict=True)] if lengths else after

        is_inside = [tf.range(sizes(x)[0])[:, None, None] < each[:, None] for each in lengths]
        starts = [tf.squeeze(each, layer_axis) for each in ([h, c] if kind == "lstm" else [h])]
        states = tf.scan(step, [tf.nn.bias_add(x @ kernel, bias), *is_inside], starts)
        y = tf.where(is_inside[0], states[0], tf.zeros([], x.dtype)) if lengths else states[0]
        lasts = [tf.expand_dims(each[-1], layer_axis) for each in states]
        return [y if is_time_major else tf.transpose(y, [1, 0, 2]), *lasts]

    outputs = emit_for(node, formula)
    return [*outputs, *map(unread, node.types[len(outputs) :])]


def _lstm(gates: tf.Tensor, cell: tf.Tensor) -> list[tf.Tensor]:
    taken, kept, candidate, shown = tf.split(gates, 4, 1)
    cell = tf.sigmoid(kept) * cell + tf.sigmoid(taken) * tf.tanh(candidate)
    return [tf.sigmoid(shown) * tf.tanh(cell), cell]


def _gru(given: tf.Tensor, own: tf.Tensor, before: tf.Tensor) -> list[tf.Tensor]:
    (reset, update, candidate), (own_reset, own_update, own_candidate) = tf.split(given, 3, 1), tf.split(own, 3, 1)
    kept = tf.sigmoid(update + own_update)
    return [kept * before + (1 - kept) * tf.tanh(candidate + tf.sigmoid(reset + own_reset) * own_candidate)]
