"""StringToHashBucketFast(AsString(integers)) → FarmHash's Fingerprint64 of their decimal digits, in arithmetic

TF.js cannot turn a number into text, and WebGPU cannot hash text. The text has at most 11 characters, so only the
hash's three cases for up to 16 bytes arise. All are computed, and the length picks one.
"""

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import emit, reshaped, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite
from tensorlap.converter.passes.lower.lookups import words64 as words

K0, K2 = 0xC3A5C85C97CB3127, 0x9AE16A3B2F90404F
DIGITS = 10


def _is_plain_decimal(node: Node) -> bool:
    return bool(node.inputs[0].type.dtype.is_integer and node.attrs["width"] < 0)


@rewrite(Op("StringToHashBucketFast", Op("AsString", "x", where=_is_plain_decimal)))
def lower_hashing(found: Match) -> list[Value]:
    buckets = found.node.attrs["num_buckets"]
    if buckets > words.MAX_MODULUS:
        raise Decline(f"it has over {words.MAX_MODULUS:,} buckets")

    def formula(x: tf.Tensor) -> tf.Tensor:
        hashed = _fingerprint(*_text(tf.reshape(tf.cast(x, tf.int32), [-1, 1])))
        return reshaped(tf.cast(words.remainder(hashed, buckets), tf.int64), sizes(x))

    return emit(found.node.name, formula, found["x"])


def _text(numbers: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each number's characters from its last one backwards, and how many there are."""
    is_negative = tf.cast(numbers < 0, tf.int32)
    is_lowest = tf.cast(tf.equal(numbers, tf.int32.min), tf.int32)  # no int32 holds its magnitude, …648
    leading = tf.abs(numbers + is_lowest) // 10 ** np.arange(DIGITS, dtype=np.int32)
    count = tf.maximum(tf.reduce_sum(tf.cast(leading > 0, tf.int32), 1, keepdims=True), 1)
    digits = tf.pad(leading % 10 + tf.pad(is_lowest, [[0, 0], [0, DIGITS - 1]]) + ord("0"), [[0, 0], [0, 1]])
    return tf.where(tf.range(DIGITS + 1) < count, digits, ord("-")), count + is_negative


def _fingerprint(backwards: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    size = tf.cast(length, tf.float32)

    def characters(positions: tf.Tensor) -> tf.Tensor:
        places = tf.clip_by_value(length - 1 - positions, 0, DIGITS)
        return tf.cast(tf.gather(backwards, places, batch_dims=1), tf.float32)

    def word(octets: tf.Tensor) -> tf.Tensor:
        width = 8 * octets.shape[1]
        return tf.pad(tf.reshape(words.low_bits(octets, 8), [-1, width]), [[0, 0], [0, words.BITS - width]])

    def fetch(start: tf.Tensor, count: int) -> tf.Tensor:
        return word(characters(start + tf.range(count)))

    def scaled(x: tf.Tensor) -> tf.Tensor:  # by K2 + 2 · length
        return words.limbs(x, K2) + 2 * size * words.limbs(x)

    first, middle, last = tf.split(characters(tf.concat([0 * length, length // 2, length - 1], 1)), 3, 1)
    y = word(tf.concat([first, middle], 1))
    z = words.carried(tf.pad(size + 4 * last, [[0, 0], [0, 3]]))
    short = words.times(words.mixed(words.xor(words.times(y, K2), words.times(z, K0))), K2)

    a, b = words.carried(words.limbs(fetch(0 * length, 8)) + words.limbs(words.constant(K2))), fetch(length - 8, 8)
    long_u = scaled(words.rotated(b, 37)) + words.limbs(a)
    long_v = words.carried(scaled(words.carried(words.limbs(words.rotated(a, 25)) + words.limbs(b))))
    medium_u = words.limbs(fetch(0 * length, 4), 8) + tf.pad(size, [[0, 0], [0, 3]])
    u = words.carried(tf.where(length >= 8, long_u, medium_u))
    v = tf.where(length >= 8, long_v, fetch(length - 4, 4))
    u = words.mixed(words.carried(scaled(words.xor(u, v))))
    longer = words.carried(scaled(words.mixed(words.carried(scaled(words.xor(v, u))))))
    return tf.where(length >= 4, longer, short)
