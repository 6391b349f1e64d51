"""A hashed SparseCross of integer columns → TensorFlow's FingerprintCat64 over them, in arithmetic

hash = key; for each column: hash = mix(mix((hash xor m xor mix(column · m) · m) · m) · m)
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, rank, sizes
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite
from tensorlap.converter.passes.lower.lookups import words64 as words

M = 0xC6A4A7935BD1E995


@rewrite(Op("SparseCross", ..., where=lambda node: node.attrs["hashed_output"] and not node.attrs["N"]))
def lower_crossing(found: Match) -> list[Value]:
    attrs = found.node.attrs
    if not 0 < attrs["num_buckets"] <= words.MAX_MODULUS:
        raise Decline(f"it has over {words.MAX_MODULUS:,} buckets")

    def formula(*columns: tf.Tensor) -> list[tf.Tensor]:
        if not all(x.dtype.is_integer and rank(x) == 2 and x.shape[1] == 1 for x in columns):
            raise Decline("it crosses something other than single integers")
        hashed = words.constant(attrs["hash_key"])
        for x in columns:
            own = words.times(words.mixed(words.times(words.of_integers(x[:, 0]), M)), M)
            joined = words.times(words.xor(words.xor(hashed, words.constant(M)), own), M)
            hashed = words.mixed(words.times(words.mixed(joined), M))
        rows = sizes(columns[0])[0]
        parts = [
            tf.pad(tf.range(rows)[:, None], [[0, 0], [0, 1]]),
            words.remainder(hashed, attrs["num_buckets"]),
            [rows, 1],
        ]
        return [tf.cast(part, tf.int64) for part in parts]

    return emit_for(found.node, formula)
