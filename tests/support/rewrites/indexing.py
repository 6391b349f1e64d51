"""Cases for indexing."""

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from scripts.walk.arrays import floats
from tensorlap.converter.passes.lower.indexing.lower_ctc import lower_ctc
from tensorlap.converter.passes.lower.indexing.lower_diagonals import lower_diagonals
from tensorlap.converter.passes.lower.indexing.lower_indexing import lower_indexing
from tensorlap.converter.passes.lower.indexing.lower_partitions import lower_partitions
from tensorlap.converter.passes.lower.indexing.lower_scatter import lower_scatter
from tensorlap.converter.passes.lower.indexing.lower_segments import lower_bincount, lower_segments
from tensorlap.converter.passes.lower.indexing.lower_sparse import drop_unique, lower_sparse
from tensorlap.converter.targets.tfjs.workarounds.kernels.lower_batched_gather import lower_batched_gather
from tensorlap.converter.targets.tfjs.workarounds.kernels.lower_strided_slice import lower_strided_slice
from tensorlap.converter.targets.tfjs.workarounds.kernels.lower_top_k import lower_top_k
from tests.support.rewrites.case import IDS, IMAGE, Case, N, X, Y


def sparse_of(ids):
    return tf.sparse.from_dense(tf.cast(tf.maximum(ids, 0) * [[1], [0], [1], [0]], tf.int64))


CASES = [
    Case(
        lower_diagonals,
        (IMAGE,),
        lambda x: [
            *(tf.linalg.diag_part(x, k=k) for k in (0, 1, -3)),
            *(
                tf.linalg.diag(x[0], k=-1),
                tf.linalg.diag(x[0], k=1, num_rows=4, num_cols=6, padding_value=7),
                tf.linalg.diag(x[0], k=-1, num_cols=4),
            ),
            *(
                tf.linalg.set_diag(x, x[..., 0, :3], k=1),
                tf.linalg.band_part(x, 1, -1),
                tf.linalg.tensor_diag_part(tf.linalg.tensor_diag(x[0, 0, :2])) * 2,
            ),
        ],
        lambda x: tf.linalg.diag_part(x, k=(-1, 1)),
    ),
    Case(
        lower_sparse,
        (N,),
        lambda ids: [
            tf.sparse.to_dense(tf.sparse.reshape(sparse_of(ids), [-1, 2, 4])),
            tf.nn.safe_embedding_lookup_sparse(floats(10, 3), sparse_of(ids)),
        ],
        lambda ids: sparse_of(ids).values,
        free=(),
    ),
    Case(
        lower_scatter,
        (X, Y, IDS),
        lambda x, y, i: [
            *(
                getattr(tf, f"tensor_scatter_nd_{kind}")(x, i[:, None] % 4, y)
                for kind in ("update", "add", "sub", "max", "min")
            ),
            tf.tensor_scatter_nd_update(x > 0, [[1, 2]], [y[0, 0] > 0]),
            tf.scatter_nd(tf.stack([i % 4, i % 2], 1), y, [4, 2, 6]),
        ],
        lambda x, y, i: tf.scatter_nd(i[:, None] % 4, y, [4, 6]),
        free=(),
    ),
    Case(
        lower_bincount,
        (N, X),
        lambda n, x: [
            tf.math.bincount(tf.abs(n), maxlength=7, minlength=7, axis=-1, binary_output=True),
            tf.math.bincount(tf.abs(n), x),
        ],
        lambda n, _: tf.reduce_sum(n),
    ),
    Case(
        lower_segments,
        (X, IDS),
        lambda x, i: [
            *(getattr(tf.math, f"segment_{kind}")(x, IDS) for kind in ("sum", "max", "min", "prod", "mean")),
            *(tf.math.unsorted_segment_sum(x, i % 4 - 1, 3), tf.math.unsorted_segment_max(x, i % 2, 2)),
            *(tf.sparse.segment_sqrt_n(x, i % 4, IDS), tf.sparse.segment_mean(x, i % 4, IDS, num_segments=6)),
        ],
        lambda x, _: tf.reduce_sum(x, 0),
        free=(),
    ),
    Case(
        drop_unique,
        (X, IDS),
        lambda x, i: tf.gather(tf.gather(x, (u := tf.unique(i % 4)).y), u.idx),
        lambda x, i: tf.gather(tf.gather(x, tf.unique(i % 4).y), tf.unique(i * 0).idx),
        free=(),
    ),
    Case(
        lower_indexing,
        (IMAGE, N),
        lambda x, n: [
            *(
                tf.roll(x, [2, -9], [0, -2]),
                tf.gather_nd(x[0], tf.reshape(n % 6, [-1, 3, 2])),
                tf.reverse_sequence(x[0], [0, 6, 2, 3], 1, 2),
            ),
            *(
                tf.one_hot(n, 5),
                tf.one_hot(n, 3, 7, -1, axis=1),
                raw.Bucketize(input=n, boundaries=[-1.5, 0, 3]),
                tf.math.invert_permutation(tf.argsort(n[0])),
            ),
        ],
        lambda x, n: tf.gather(x[0], n % 6),
    ),
    Case(
        lower_batched_gather,
        (floats(4, 3, 5, 2), N),
        lambda x, n: [tf.gather(x, n % 3, batch_dims=1), tf.gather(x, n % 5, axis=2, batch_dims=1)],
        lambda x, n: tf.gather(x, n % 3, axis=1),
    ),
    Case(
        lower_strided_slice,
        (N,),
        lambda n: [n[::-1, 1::2], (n > 0)[:, ::-2]],
        lambda n: [n[1:, 2:4], tf.cast(n, tf.float32)[::2]],
    ),
    Case(
        lower_ctc,
        (floats(4, 9, 3), np.int32([9, 0, 4, 7])),
        lambda x, lengths: [
            list(tf.raw_ops.CTCGreedyDecoder(inputs=tf.transpose(x, [1, 0, 2]), sequence_length=lengths, **options))
            for options in ({}, {"merge_repeated": True, "blank_index": 0})
        ],
        lambda x, _: tf.argmax(x, 2),
    ),
    Case(
        lower_partitions,
        (np.int32([[0, 3, 7], [3, 4, 0]]),),
        lambda ids: tf.nn.embedding_lookup([tf.constant(X[:3] + shard) for shard in range(3)], ids),
        lambda ids: tf.nn.embedding_lookup(X, ids % 4),
    ),
    Case(
        lower_top_k,
        (N // 3 + 2**30 * np.sign(N),),
        lambda n: list(tf.math.top_k(n, 4)),
        lambda n: list(tf.math.top_k(n % 9)),
    ),
]
