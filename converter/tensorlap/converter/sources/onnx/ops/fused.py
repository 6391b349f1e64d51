"""The ops that ONNX Runtime's optimiser makes, taken apart again."""

import math
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tensorlap.converter.graph.formulas import fixed, rank, reshaped, sizes
from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.sources.onnx.ops.convolutions import conv
from tensorlap.converter.sources.onnx.ops.elementwise import ACTIVATIONS, gelu
from tensorlap.converter.sources.onnx.ops.normalisation import layer_norm, rms_norm
from tensorlap.converter.sources.onnx.ops.operands import Ops, Setting, moved, plus
from tensorlap.converter.sources.onnx.ops.products import gemm, matmul


def _attend(
    projections: Sequence[tf.Tensor],
    mask: tf.Tensor | None,
    bias: tf.Tensor | None,
    *,
    num_heads: int,
    scale: float = 0,
    unidirectional: int = 0,
    mask_filter_value: float = -10_000,
) -> tf.Tensor:
    """Queries, keys and values are [batch, length, width]. The mask is each row's length, or ones where it may look."""
    if any(rank(x) != 3 for x in projections):
        raise Decline("its queries, keys or values are packed")
    heads = (reshaped(x, [*sizes(x)[:2], num_heads, fixed(sizes(x)[2]) // num_heads]) for x in projections)
    q, k, v = (tf.transpose(x, [0, 2, 1, 3]) for x in heads)
    scores = plus(tf.matmul(q * (scale or 1 / math.sqrt(q.shape[3])), k, transpose_b=True), bias)
    batch, _, rows, columns = sizes(scores)
    if mask is not None:
        if rank(mask) not in (1, 2, 3):
            raise Decline("its mask has four dimensions")
        is_open = tf.range(columns) < mask[:, None] if rank(mask) == 1 else mask > 0
        is_open = is_open[:, None] if rank(is_open) == 3 else is_open[:, None, None]
        scores += tf.cast(tf.where(is_open, 0.0, mask_filter_value), scores.dtype)
    if unidirectional:
        scores = tf.where(tf.range(columns) <= tf.range(rows)[:, None], scores, scores.dtype.min)
    return reshaped(tf.transpose(tf.nn.softmax(scores) @ v, [0, 2, 1, 3]), [batch, rows, num_heads * v.shape[3]])


def _refuse_cache(*inputs: tf.Tensor | None) -> None:
    if any(each is not None for each in inputs):
        raise Decline("it keeps the keys and values of earlier calls")


def _attention(
    x: tf.Tensor,
    weights: tf.Tensor,
    bias: Setting = None,
    mask: Setting = None,
    past: Setting = None,
    scores_bias: Setting = None,
    *rest: Setting,
    qkv_hidden_sizes: Sequence[int] = (),
    **settings: Any,
) -> tf.Tensor:
    _refuse_cache(past, *rest)
    widths = list(qkv_hidden_sizes) or 3
    parts = zip(tf.split(weights, widths, 1), [None] * 3 if bias is None else tf.split(bias, widths), strict=True)
    return _attend([plus(x @ kernel, own) for kernel, own in parts], mask, scores_bias, **settings)


def _multi_head_attention(
    q: tf.Tensor,
    k: tf.Tensor,
    v: tf.Tensor,
    bias: Setting = None,
    mask: Setting = None,
    scores_bias: Setting = None,
    *rest: Setting,
    **settings: Any,
) -> tf.Tensor:
    _refuse_cache(*rest)
    biases = [None] * 3 if bias is None else tf.split(bias, [sizes(x)[-1] for x in (q, k, v)])
    return _attend(list(map(plus, (q, k, v), biases)), mask, scores_bias, **settings)


def _skip_layer_norm(
    x: tf.Tensor,
    skip: tf.Tensor,
    scale: tf.Tensor,
    shift: Setting = None,
    bias: Setting = None,
    *,
    epsilon: float = 1e-12,
) -> list[tf.Tensor]:
    total = plus(x, bias, skip)
    return [*layer_norm(total, scale, shift, epsilon=epsilon), total]


def _skip_rms_norm(
    x: tf.Tensor, skip: tf.Tensor, scale: tf.Tensor, bias: Setting = None, *, epsilon: float = 1e-12
) -> list[tf.Tensor | None]:
    total = plus(x, bias, skip)
    return [rms_norm(total, scale, epsilon=epsilon), None, None, total]


def _embed_layer_norm(*inputs: tf.Tensor, epsilon: float = 1e-12, mask_index_type: int = 1) -> list[tf.Tensor]:
    ids, segment_ids, words, positions, segments, scale, shift, mask, position_ids = [*inputs, None, None][:9]
    batch, length = sizes(ids)
    total = tf.gather(words, ids) + tf.gather(positions, tf.range(length) if position_ids is None else position_ids)
    total = total if segment_ids is None else total + tf.gather(segments, segment_ids)
    lengths = tf.zeros([batch], tf.int32) if mask is None else tf.reduce_sum(mask, 1)
    return [layer_norm(total, scale, shift, epsilon=epsilon)[0], lengths, total]


def _activated(x: tf.Tensor, name: str, values: Sequence[float]) -> tf.Tensor:
    if name not in ACTIVATIONS:
        raise Decline(f"its activation is {name}")
    if name == "Clip":
        return tf.clip_by_value(x, *values)
    return ACTIVATIONS[name](x, **dict(zip(("alpha", "beta"), values, strict=False)))


def _fused_conv(
    *inputs: tf.Tensor, activation: str = "", activation_params: Sequence[float] = (), **settings: Any
) -> tf.Tensor:
    y = plus(conv(*inputs[:3], **settings), *inputs[3:])
    return _activated(y, activation, activation_params) if activation else y


def _fused_gemm(*inputs: tf.Tensor, activation: str, **settings: Any) -> tf.Tensor:
    values = [settings.pop(key) for key in ("activation_alpha", "activation_beta") if key in settings]
    return _activated(gemm(*inputs, **settings), activation, values)


def _fused_matmul(
    a: tf.Tensor,
    b: tf.Tensor,
    *,
    alpha: float = 1,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> tf.Tensor:
    def turned(x: tf.Tensor, batch: int, matrix: int) -> tf.Tensor:
        x = moved(x, 0, -2) if batch else x
        return moved(x, -1, -2) if matrix and rank(x) > 1 else x

    return matmul(turned(a, transBatchA, transA), turned(b, transBatchB, transB)) * alpha


OPS: Ops = {
    "SimplifiedLayerNormalization": rms_norm,
    "com.microsoft.Attention": _attention,
    "com.microsoft.BiasGelu": lambda x, bias: gelu(x + bias),
    "com.microsoft.EmbedLayerNormalization": _embed_layer_norm,
    "com.microsoft.FastGelu": lambda x, bias=None: gelu(plus(x, bias), approximate="tanh"),
    "com.microsoft.FusedConv": _fused_conv,
    "com.microsoft.FusedGemm": _fused_gemm,
    "com.microsoft.FusedMatMul": _fused_matmul,
    "com.microsoft.Gelu": gelu,
    "com.microsoft.MultiHeadAttention": _multi_head_attention,
    "com.microsoft.QuickGelu": lambda x, *, alpha=1.702: x * tf.sigmoid(x * alpha),
    "com.microsoft.SkipLayerNormalization": _skip_layer_norm,
    "com.microsoft.SkipSimplifiedLayerNormalization": _skip_rms_norm,
}
