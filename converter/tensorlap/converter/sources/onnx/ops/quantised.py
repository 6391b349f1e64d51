"""Quantised tensors and their products, in floats. quantise/grids.py later finds the weights' integers again."""

from typing import Any

import numpy as np
import tensorflow as tf

from tensorlap.converter.arrays import Array
from tensorlap.converter.graph.formulas import rank, sizes
from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.sources.onnx.ops.convolutions import conv
from tensorlap.converter.sources.onnx.ops.operands import Ops, along_axis, dtype_of, is_constant, made_by, plus, scalar
from tensorlap.converter.sources.onnx.ops.products import matmul

LEVELS = "levels"  # names the floats that a quantised tensor was cast from


def _spread(setting: tf.Tensor, x: tf.Tensor, axis: int, block_size: int = 0) -> tf.Tensor:
    """A scale or zero point, as floats that broadcast against x."""
    setting = tf.cast(setting, tf.float32)
    if block_size:
        return tf.gather(setting, tf.range(sizes(x)[axis]) // block_size, axis=axis % rank(x))
    if setting.shape.num_elements() == 1:
        return scalar(setting)
    return along_axis(setting, axis, rank(x)) if rank(setting) == 1 else setting


def _centred(x: tf.Tensor, zero: tf.Tensor | None, axis: int, block_size: int = 0) -> tf.Tensor:
    is_ours = made_by(x, "Cast") and x.op.inputs[0].op.name.rpartition("/")[2].startswith(LEVELS)
    levels = x.op.inputs[0] if is_ours else tf.cast(x, tf.float32)
    return levels if zero is None else levels - _spread(zero, x, axis, block_size)


def _quantise(
    x: tf.Tensor,
    scale: tf.Tensor,
    zero: tf.Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> tf.Tensor:
    dtype = zero.dtype if zero is not None else dtype_of(output_dtype) if output_dtype else tf.uint8
    levels = tf.round(tf.cast(x, tf.float32) / _spread(scale, x, axis, block_size))
    levels = levels if zero is None else levels + _spread(zero, x, axis, block_size)
    return tf.cast(tf.minimum(tf.maximum(levels, dtype.min), dtype.max, LEVELS), dtype)


def _dequantise(
    x: tf.Tensor,
    scale: tf.Tensor,
    zero: tf.Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> tf.Tensor:
    values = _centred(x, zero, axis, block_size) * _spread(scale, x, axis, block_size)
    return tf.cast(values, dtype_of(output_dtype) if output_dtype else scale.dtype)


def _quantise_dynamically(x: tf.Tensor) -> list[tf.Tensor]:
    low, high = tf.minimum(tf.reduce_min(x), 0), tf.maximum(tf.reduce_max(x), 0)
    scale = tf.where(high > low, (high - low) / 255, 1)
    zero = _quantise(-low, scale)
    return [_quantise(x, scale, zero), scale, zero]


def _product(a: tf.Tensor, b: tf.Tensor, a_zero: tf.Tensor | None = None, b_zero: tf.Tensor | None = None) -> tf.Tensor:
    return matmul(_centred(a, a_zero, -2), _centred(b, b_zero, -1))


def _convolution(
    x: tf.Tensor,
    weights: tf.Tensor,
    zero: tf.Tensor | None = None,
    weights_zero: tf.Tensor | None = None,
    **settings: Any,
) -> tf.Tensor:
    return conv(_centred(x, zero, 1), _centred(weights, weights_zero, 0), **settings)


def _scaled_product(
    a: tf.Tensor,
    b: tf.Tensor,
    a_scale: tf.Tensor,
    b_scale: tf.Tensor,
    a_zero: tf.Tensor | None = None,
    b_zero: tf.Tensor | None = None,
    bias: tf.Tensor | None = None,
) -> tf.Tensor:
    return plus(_product(a, b, a_zero, b_zero) * (_spread(a_scale, a, -2) * _spread(b_scale, b, -1)), bias)


def _dynamic_product(x: tf.Tensor, b: tf.Tensor, b_scale: tf.Tensor, *rest: tf.Tensor | None) -> tf.Tensor:
    a, a_scale, a_zero = _quantise_dynamically(x)
    return _scaled_product(a, b, a_scale, b_scale, a_zero, *rest)


def _linear_product(*inputs: tf.Tensor) -> tf.Tensor:
    a, a_scale, a_zero, b, b_scale, b_zero, scale, zero = inputs
    return _quantise(_scaled_product(a, b, a_scale, b_scale, a_zero, b_zero), scale, zero, axis=-2)


def _linear_convolution(*inputs: tf.Tensor, **settings: Any) -> tf.Tensor:
    x, x_scale, x_zero, weights, weights_scale, weights_zero, scale, zero, *biases = inputs
    y = _convolution(x, weights, x_zero, weights_zero, **settings)
    y = plus(y, *(_spread(bias, y, 1) for bias in biases if bias is not None))
    return _quantise(y * (_spread(x_scale, y, 1) * _spread(weights_scale, y, 1)), scale, zero)


def _unpacked(packed: Array, bits: int) -> Array:
    """Along its last axis, the lowest bits first."""
    codes = packed[..., None] >> np.arange(0, 8, bits, dtype=np.uint8) & (2**bits - 1)
    return np.reshape(codes, (*packed.shape[:-1], -1))


def _product_in_blocks(
    x: tf.Tensor,
    packed: tf.Tensor,
    scales: tf.Tensor,
    zeros: tf.Tensor | None = None,
    groups: tf.Tensor | None = None,
    bias: tf.Tensor | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
) -> tf.Tensor:
    if groups is not None or bits not in (2, 4, 8):
        raise Decline("it has a g_idx" if groups is not None else f"its weights have {bits} bits")
    if not all(each is None or is_constant(each) for each in (packed, scales, zeros)):
        raise Decline("its weights are not constant")
    blocks = -(-K // block_size)
    codes = _unpacked(packed.numpy().reshape(N, blocks, -1), bits).astype(np.float32)
    if zeros is None:
        codes -= 2 ** (bits - 1)
    else:
        points = zeros.numpy().reshape(N, -1)
        codes -= (_unpacked(points, bits) if points.dtype == np.uint8 else points)[:, :blocks, None]
    weights = (codes * scales.numpy().reshape(N, blocks, 1)).reshape(N, -1)[:, :K].T
    with tf.init_scope():
        constant = tf.constant(weights, x.dtype)
    return plus(matmul(x, constant), bias)


OPS: Ops = {
    "ConvInteger": lambda *inputs, **settings: tf.cast(_convolution(*inputs, **settings), tf.int32),
    "DequantizeLinear": _dequantise,
    "DynamicQuantizeLinear": _quantise_dynamically,
    "MatMulInteger": lambda *inputs: tf.cast(_product(*inputs), tf.int32),
    "QLinearConv": _linear_convolution,
    "QLinearMatMul": _linear_product,
    "QuantizeLinear": _quantise,
    "com.microsoft.DequantizeLinear": _dequantise,
    "com.microsoft.DynamicQuantizeMatMul": _dynamic_product,
    "com.microsoft.MatMulIntegerToFloat": _scaled_product,
    "com.microsoft.MatMulNBits": _product_in_blocks,
    "com.microsoft.QuantizeLinear": _quantise,
}
