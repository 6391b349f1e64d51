"""Matrix products, and the Fourier transforms that become them."""

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import fixed, rank, sizes
from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.sources.onnx.ops.operands import Ops, Setting, axes_of, moved, number


def matmul(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    if rank(b) == 1:
        return tf.squeeze(matmul(a, b[:, None]), -1)
    return tf.squeeze(a[None] @ b, -2) if rank(a) == 1 else a @ b


def gemm(
    a: tf.Tensor,
    b: tf.Tensor,
    c: tf.Tensor | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> tf.Tensor:
    def scaled(x: tf.Tensor, factor: float) -> tf.Tensor:
        if factor % 1 and x.dtype.is_integer:
            raise Decline("it scales integers by a fraction")
        return x if factor == 1 else x * tf.cast(factor, x.dtype)

    result = scaled(matmul(moved(a, -1, -2) if transA else a, moved(b, -1, -2) if transB else b), alpha)
    return result if c is None or not beta else result + scaled(c, beta)


def _fourier(x: tf.Tensor, length: Setting = None, axis: Setting = None, *, inverse: int, onesided: int) -> tf.Tensor:
    """The last axis holds the real part, and any imaginary one."""
    [axis] = axes_of(-2 if axis is None else axis, rank(x))
    parts = [moved(part, axis, -1) for part in tf.unstack(x, fixed(sizes(x)[-1]), -1)]
    given, is_real = fixed(sizes(parts[0])[-1]), inverse and onesided
    count = number(length, "length") if length is not None else 2 * (given - 1) if is_real else given
    transform = getattr(np.fft, "i" * inverse + "r" * onesided + "fft")
    matrices = [transform(np.eye(given) * unit, count) for unit in (1, 1j)[: len(parts)]]
    results = [
        tf.add_n(
            [matmul(part, tf.constant(take(matrix), x.dtype)) for part, matrix in zip(parts, matrices, strict=True)]
        )
        for take in ([np.real] if is_real else [np.real, np.imag])
    ]
    return tf.stack([moved(result, -1, axis) for result in results], -1)


def _short_fourier(
    x: tf.Tensor, step: Setting, window: Setting = None, length: Setting = None, *, onesided: int
) -> tf.Tensor:
    count = fixed(sizes(window)[0]) if length is None else number(length, "frame length")
    frames = tf.signal.frame(x if rank(x) == 3 else x[..., None], count, number(step, "step"), axis=1)
    frames.set_shape([None, None, count, sizes(x)[2] if rank(x) == 3 else 1])
    return _fourier(frames if window is None else frames * window[:, None], inverse=0, onesided=onesided)


OPS: Ops = {
    "DFT": _fourier,
    "Einsum": lambda *operands, equation: tf.einsum(equation, *operands),
    "Gemm": gemm,
    "MatMul": matmul,
    "STFT": _short_fourier,
}
