"""Fourier transforms as matrix products, for `lower_complex`.

A long transform of length a · b is b short ones, a twist, and a more (Cooley and Tukey), so the matrices stay small.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import fixed, known, rank, reshaped, sizes
from tensorlap.converter.graph.rewrite import Decline

LONGEST_DIRECT, LONGEST_PRIME = 64, 2048


class Parts(NamedTuple):
    re: tf.Tensor
    im: tf.Tensor

    def map(self, change: Callable[[tf.Tensor], tf.Tensor]) -> "Parts":
        return Parts(change(self.re), change(self.im))


def times(a: Parts, b: Parts, multiply: Callable[..., tf.Tensor] = tf.multiply) -> Parts:
    return Parts(multiply(a.re, b.re) - multiply(a.im, b.im), multiply(a.re, b.im) + multiply(a.im, b.re))


def _roots(rows: int, columns: int, length: int, dtype: tf.DType) -> Parts:
    angles = -2 * np.pi * (np.outer(np.arange(rows), np.arange(columns)) % length) / length
    return Parts(tf.constant(np.cos(angles), dtype), tf.constant(np.sin(angles), dtype))


def _swapped(z: Parts) -> Parts:
    return z.map(lambda x: tf.transpose(x, [*range(rank(x) - 2), rank(x) - 1, rank(x) - 2]))


def _fft(z: Parts) -> Parts:
    shape, dtype = sizes(z.re), z.re.dtype
    length = fixed(shape[-1])
    a = next(factor for factor in range(math.isqrt(length), 0, -1) if length % factor == 0)
    if length > LONGEST_DIRECT and a > 1:
        b = length // a
        columns = _fft(_swapped(z.map(lambda x: tf.reshape(x, [-1, a, b]))))
        result = _swapped(_fft(_swapped(times(columns, _roots(b, a, length, dtype)))))
    elif length <= LONGEST_PRIME:
        result = times(z.map(lambda x: tf.reshape(x, [-1, length])), _roots(length, length, length, dtype), tf.matmul)
    else:
        raise Decline(f"its length has a prime factor over {LONGEST_PRIME}")
    return result.map(lambda x: reshaped(x, shape))


def _ifft(z: Parts) -> Parts:
    im, re = _fft(Parts(z.im, z.re))
    return Parts(re, im).map(lambda x: x / fixed(sizes(z.re)[-1]))


def _fitted(x: tf.Tensor, length: int) -> tf.Tensor:
    return x if x.shape[-1] == length else tf.ensure_shape(x[..., :length], [*x.shape[:-1], length])


def _rfft(x: tf.Tensor, lengths: tf.Tensor) -> Parts:
    *rows, length = known(lengths, "length")
    x = _fitted(x, length)
    z = _fft(Parts(x, tf.zeros_like(x))).map(lambda part: part[..., : length // 2 + 1])
    return _swapped(_fft(_swapped(z).map(lambda part: _fitted(part, rows[0])))) if rows else z


def _irfft(z: Parts, lengths: tf.Tensor) -> tf.Tensor:
    *rows, length = known(lengths, "length")
    z = z.map(lambda part: _fitted(part, length // 2 + 1))
    if rows:
        z = _swapped(_ifft(_swapped(z).map(lambda part: _fitted(part, rows[0]))))
    # The upper half of a real signal's spectrum is the lower one, mirrored and conjugated.
    steps = np.arange(length, dtype=np.int32)
    re, im = z.map(lambda part: tf.gather(part, np.minimum(steps, length - steps), axis=rank(part) - 1))
    return _ifft(Parts(re, im * tf.constant(np.sign(length - 2 * steps), im.dtype))).re


TRANSFORMS: dict[str, Callable[..., Any]] = {
    "FFT": _fft,
    "FFT2D": lambda z: _swapped(_fft(_swapped(_fft(z)))),
    "IFFT": _ifft,
    "IFFT2D": lambda z: _swapped(_ifft(_swapped(_ifft(z)))),
    "IRFFT": _irfft,
    "IRFFT2D": _irfft,
    "RFFT": _rfft,
    "RFFT2D": _rfft,
}
