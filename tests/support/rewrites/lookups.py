"""Cases for tables, strings and hashing."""

import numpy as np
import tensorflow as tf

from scripts.walk.arrays import words
from tensorlap.converter.passes.freeze.freeze_tables import freeze_table_sizes
from tensorlap.converter.passes.lower.lookups.lower_crossing import lower_crossing
from tensorlap.converter.passes.lower.lookups.lower_hashing import lower_hashing
from tensorlap.converter.passes.lower.lookups.lower_lookup import lower_lookup
from tensorlap.converter.passes.lower.lookups.lower_strings import lower_string_comparison, lower_string_moves
from tests.support.rewrites.case import LARGE_KEYS, SMALL_KEYS, V4, Case, N

CASES = [
    Case(lower_string_comparison, (words(3, 4),), lambda x: [x == "café", x != ""], lambda x: x == x[0]),
    Case(
        lower_string_moves,
        (N,),
        lambda n: [tf.gather(words(5), n % 5), tf.tile(words(1, 2), [tf.shape(n)[0], 1])],
        lambda n: tf.gather(V4, n % 4),
    ),
    Case(
        lower_lookup,
        (N,),
        lambda n: [SMALL_KEYS.lookup(n), LARGE_KEYS.lookup(n)],
        lambda n: LARGE_KEYS.lookup(n[0]),
    ),
    Case(
        lower_hashing,
        (np.int32([[0, 7, -1, 42, 999, -999, 1000, 54321, -123456, 7999999, -1234567, -8_000_000]]),),
        lambda n: [tf.strings.to_hash_bucket_fast(tf.as_string(n), buckets) for buckets in (7, 1_000_003)],
        lambda n: tf.strings.to_hash_bucket_fast(tf.as_string(n, width=12), 7),
    ),
    Case(
        lower_crossing,
        (N.astype("int64") * 999,),
        lambda n: tf.sparse.to_dense(tf.sparse.cross_hashed([n[:, :1], n[:, 1:2], n[:, 5:]], 1009)),
        lambda n: tf.sparse.cross_hashed([n, n], 1009).values,
    ),
    Case(freeze_table_sizes, (N,), lambda n: n + tf.cast(SMALL_KEYS.size(), tf.int32), SMALL_KEYS.lookup, first=None),
]
