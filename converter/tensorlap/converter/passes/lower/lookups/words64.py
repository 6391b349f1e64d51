"""Unsigned 64-bit arithmetic that a GPU does exactly, for hashing.

A word is a row of 64 floats, each 0 or 1, the lowest bit first. Sums and products are taken in four limbs of 16 bits,
which stay under 2²⁴, and carried back into bits.
"""

import numpy as np
import tensorflow as tf

BITS, LIMB = 64, 16
MAX_MODULUS = 2**23


def _limbs_of(number: int) -> list[int]:
    return [number >> shift & (2**LIMB - 1) for shift in range(0, BITS, LIMB)]


def limbs(word: tf.Tensor, factor: int = 1) -> tf.Tensor:
    """word · factor, not yet carried. Up to three of these may be added."""
    return tf.matmul(word, np.array([_limbs_of(factor << bit) for bit in range(BITS)], np.float32))


def constant(number: int) -> tf.Tensor:
    return tf.constant([[number >> bit & 1 for bit in range(BITS)]], tf.float32)


def low_bits(numbers: tf.Tensor, count: int) -> tf.Tensor:
    """[…] → […, count], in two's complement."""
    halvings = tf.floor(numbers[..., None] * np.float32(0.5) ** np.arange(count + 1, dtype=np.float32))
    return halvings[..., :-1] - 2 * halvings[..., 1:]


def of_integers(numbers: tf.Tensor) -> tf.Tensor:
    """A float holds either half of an int32 exactly."""
    low = numbers % 2**LIMB
    high = tf.cast(numbers - low, tf.float32) * 2.0**-LIMB
    return tf.concat([low_bits(tf.cast(low, tf.float32), LIMB), low_bits(high, BITS - LIMB)], 1)


def carried(sums: tf.Tensor) -> tf.Tensor:
    columns = tf.unstack(sums, axis=1)
    for index in range(1, len(columns)):
        columns[index] += tf.floor(columns[index - 1] * 2.0**-LIMB)
    return tf.reshape(low_bits(tf.stack(columns, 1), LIMB), [-1, BITS])


def times(word: tf.Tensor, factor: int) -> tf.Tensor:
    return carried(limbs(word, factor))


def xor(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    return tf.abs(a - b)


def rotated(word: tf.Tensor, count: int) -> tf.Tensor:
    return tf.concat([word[:, count:], word[:, :count]], 1)


def mixed(word: tf.Tensor) -> tf.Tensor:
    """word xor (word >> 47)"""
    return xor(word, tf.pad(word[:, 47:], [[0, 0], [0, 47]]))


def remainder(word: tf.Tensor, modulus: int) -> tf.Tensor:
    """Bits are taken in groups whose sum stays under 2²⁴."""
    weights = np.array([pow(2, bit, modulus) for bit in range(BITS)], np.float32)
    group, total = min(BITS, 2**24 // modulus - 1), tf.zeros([])
    for start in range(0, BITS, group):
        total += tf.reduce_sum(word[:, start : start + group] * weights[start : start + group], 1)
        total = _reduced(total, modulus)
    return total


def _reduced(numbers: tf.Tensor, modulus: int) -> tf.Tensor:
    """A GPU's division can be one off, so the remainder is corrected."""
    rest = numbers - tf.floor(numbers / modulus) * modulus
    return rest - (tf.cast(rest >= modulus, tf.float32) - tf.cast(rest < 0, tf.float32)) * modulus
