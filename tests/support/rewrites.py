"""For each rewrite: formulas on which it must fire, and a near miss that it must leave alone."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from scripts.walk.arrays import booleans, floats, fractions, integers, words
from tensorlap.converter import passes


@dataclass
class Case:
    """`fires` and `near_miss` take the same inputs. `first` are passes to run between the usual tidying and
    this one; None is for a rewrite that is itself part of the tidying."""

    rewrite: object
    inputs: tuple
    fires: object
    near_miss: object
    free: tuple = (0,)
    first: tuple = ()

    @property
    def name(self):
        return getattr(self.rewrite, "replace", self.rewrite).__name__


X, Y, IMAGE, VOLUME = floats(4, 6), floats(4, 6, seed=1), floats(2, 7, 6, 4), floats(2, 4, 5, 3, 2)
DEEP, N, IDS = floats(2, 3, 2, 3, 2, 2), integers(4, 6, low=-9), np.array([0, 0, 2, 3], "int32")
KERNEL, KERNEL_3D = floats(3, 2, 4, 6), floats(2, 3, 2, 2, 4)
V4 = floats(4)
BOXES = np.sort(fractions(3, 2, 2), 1).reshape(3, 4) * 1.4 - 0.2


def table(keys, values, default):
    return tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(tf.constant(keys), tf.constant(values)), default
    )


SMALL_KEYS, LARGE_KEYS = table([3, -2, 7], [1.5, 2.5, 3.5], -1.0), table([3, -2, 7_000_000], [1, 2, 3], 9)


def compiled(formula):
    """TensorFlow's CPU runs some forms of convolution only through XLA."""
    return tf.function(formula, jit_compile=True, autograph=False)


def loop(x):
    def step(i, total, scale, unread):
        return i + 1, total * scale + tf.cast(i, tf.float32), scale, unread + 1

    return tf.while_loop(lambda i, *_: i < tf.shape(x)[0], step, (0, x, tf.constant(0.5), x))[1]


def bare_loop(x):
    [result] = raw.StatelessWhile(
        input=[x],
        cond=tf.function(lambda x: tf.reduce_sum(x * x) < 999).get_concrete_function(x),
        body=tf.function(lambda x: x * 2).get_concrete_function(x),
        output_shapes=[x.shape],
    )
    return result


def growing_list(x):
    def step(i, rows):
        return i + 1, rows.write(i, x[i] * 2)

    return tf.while_loop(lambda i, _: i < tf.shape(x)[0], step, (0, tf.TensorArray(tf.float32, 0, dynamic_size=True)))[
        1
    ].stack()


def lists(x):
    nested = tf.map_fn(
        lambda row: tf.map_fn(lambda value: tf.cond(value > 0, lambda: value * 2, lambda: row[0]), row), x
    )
    return [nested, tf.scan(lambda total, column: total + column, tf.transpose(x)), growing_list(x)]


def ragged_list(x):
    return tf.TensorArray(tf.float32, 2, infer_shape=False).write(0, x[:1]).write(1, x).concat()


def sparse_of(ids):
    return tf.sparse.from_dense(tf.cast(tf.maximum(ids, 0) * [[1], [0], [1], [0]], tf.int64))


def norm(x, training):
    return tf.compat.v1.nn.fused_batch_norm(x, V4, -V4, *([] if training else [V4 / 2, V4**2]), is_training=training)


def spectra(x):
    z = tf.signal.rfft(x, [198])
    turned = tf.math.conj(z[:, ::2]) * tf.exp(tf.complex(0.0, x[:, :50])) / (z[:, :50] * 0 + (2 + 1j))
    square = tf.reshape(x[:, :48], [-1, 6, 8])
    return [
        tf.abs(z),
        tf.math.imag(tf.signal.ifft(turned)),
        tf.signal.irfft(z, [198]),
        tf.signal.irfft(z, [7]),
        tf.signal.irfft2d(tf.signal.rfft2d(square) * 2, [6, 8]),
    ]


def transformed(x, mode, how="BILINEAR"):
    matrix = np.float32([[0.9, 0.13, 1.02, -0.11, 1.1, 0.03, 0.01, 0]])
    return raw.ImageProjectiveTransformV3(
        images=x, transforms=matrix, output_shape=[5, 8], fill_value=0.5, interpolation=how, fill_mode=mode
    )


def deep_moves(x):
    pads = [[0, 0], [1, 0], [0, 0], [0, 1], [1, 1], [0, 0]]
    return [
        *(tf.reduce_sum(x, [1, 3, 4]), tf.reduce_max(x, [0, -1], keepdims=True), tf.argmax(x, 3), tf.cumsum(x, 1)),
        *(
            tf.nn.softmax(x[:, 0]),  # TensorFlow 2.19's own kernel stops at five dimensions
            *tf.math.top_k(x, 1),
            tf.pad(x, pads, constant_values=2),
            tf.pad(x[0], pads[1:], "SYMMETRIC"),
        ),
        *(tf.concat([x, x[:, 1:]], 1), tf.stack([x, -x], -2), *tf.unstack(x, axis=3), *tf.split(x, [1, 2], 1)),
        *(tf.reverse(x, [1, -1]), tf.tile(x, [1, 1, 2, 1, 1, 2]), tf.gather(x, [[2, 0]], axis=3)),
        *(x[:, ::-2, None, ..., 1, :1], tf.slice(x, [0, 1, 0, 1, 0, 0], [-1, 2, 2, 1, 2, 2])),
        *(tf.broadcast_to(x[:, :1], tf.shape(x)), tf.fill(tf.shape(x), x[0, 0, 0, 0, 0, 0])),
    ]


CASES = [
    Case(passes.freeze_tables, (N,), SMALL_KEYS.lookup, lambda x: tf.gather(V4, x % 4), first=None),
    Case(
        passes.lower_case,
        (IDS, X),
        lambda i, x: [
            tf.switch_case(tf.reduce_max(i) - k, [lambda: x + 1, lambda: -x, lambda: x * x]) for k in (1, 2, 3, 4)
        ],
        lambda i, x: tf.cond(i[0] > 0, lambda: x, lambda: -x),
        first=None,
    ),
    Case(passes.prune_loop, (X,), loop, bare_loop, first=None),
    Case(
        passes.prune_branches,
        (X, Y),
        lambda x, y: [
            tf.cond(x[0, 0] > 0, lambda: (x, y), lambda: (-x, -y))[0],
            tf.cond(tf.constant(False), lambda: x, lambda: y),
        ],
        lambda x, y: tf.cond(x[0, 0] > 0, lambda: x, lambda: y),
        first=None,
    ),
    Case(
        passes.fold_static_sizes,
        (X,),
        lambda x: x * tf.cast(tf.shape(x)[1], tf.float32),
        lambda x: x * tf.cast(tf.shape(x)[0], tf.float32),
        first=None,
    ),
    Case(
        passes.merge_reshapes,
        (X,),
        lambda x: [tf.reshape(tf.expand_dims(x, 1), [-1, 3]), tf.reshape(-x, [-1, 6])],
        lambda x: tf.reshape(-tf.reshape(x, [-1]), [-1, 3]),
        first=None,
    ),
    Case(passes.lower_lists, (X,), lists, ragged_list, first=(passes.type_lists,)),
    Case(passes.lower_complex, (floats(2, 200),), spectra, tf.abs),
    Case(
        passes.lower_einsum,
        (IMAGE,),
        lambda x: [tf.einsum("bhwc,bkwc->bwhk", x, x), raw.Einsum(inputs=[x[:, :4, :4]], equation="biic->bc")],
        lambda x: x @ V4[:, None],
    ),
    Case(
        passes.lower_batch_norm, (IMAGE,), lambda x: [norm(x, False)[0], norm(x, True)[0]], lambda x: norm(x, True)[1]
    ),
    Case(
        passes.lower_fake_quant,
        (IMAGE,),
        lambda x: [
            tf.quantization.fake_quant_with_min_max_args(x, -1.03, 2.0, 4, True),
            tf.quantization.fake_quant_with_min_max_vars_per_channel(x, -(V4**2), V4**2 + 0.5, 5),
        ],
        tf.round,
    ),
    Case(
        passes.lower_channels_first,
        (floats(2, 4, 7, 6),),
        compiled(
            lambda x: [
                tf.nn.bias_add(tf.nn.conv2d(x, KERNEL, [2, 1], "SAME", "NCHW"), floats(6), "NCHW"),
                tf.nn.max_pool2d(x, [3, 2], [1, 2], "SAME", "NCHW"),
                tf.nn.conv2d_transpose(x, floats(3, 3, 2, 4), [tf.shape(x)[0], 2, 14, 11], 2, "SAME", "NCHW"),
            ]
        ),
        lambda x: tf.nn.max_pool2d(x, 2, 2, "SAME"),
    ),
    Case(
        passes.lower_explicit_padding,
        (IMAGE,),
        lambda x: [
            tf.nn.conv2d(x, KERNEL, 2, pads := [[0, 0], [2, 0], [1, 1], [0, 0]]),
            tf.nn.max_pool2d(x - 5, 3, 1, pads),
        ],
        lambda x: tf.nn.conv2d(x, KERNEL, 2, "SAME"),
    ),
    Case(
        passes.lower_grouped_conv,
        (IMAGE,),
        compiled(lambda x: [tf.nn.conv2d(x, floats(3, 2, n, 8), s, "SAME") for n, s in ((2, 1), (1, 2), (1, [1, 2]))]),
        lambda x: tf.nn.conv2d(x, KERNEL, 1, "SAME"),
    ),
    Case(
        passes.lower_dilation,
        (IMAGE, VOLUME),
        compiled(
            lambda x, v: [
                tf.nn.conv2d(x, KERNEL, 2, "SAME", dilations=[2, 3]),
                tf.nn.conv3d(v, KERNEL_3D, [1] * 5, "SAME", dilations=[1, 2, 1, 2, 1]),
            ]
        ),
        lambda x, _: tf.nn.conv2d(x, KERNEL, 1, "SAME", dilations=2),
    ),
    Case(
        passes.lower_transposed_conv,
        (IMAGE, VOLUME),
        lambda x, v: [
            tf.nn.conv3d_transpose(v, floats(2, 4, 3, 3, 2), [tf.shape(v)[0], 7, 15, 3, 3], [2, 3, 1], "SAME"),
            tf.nn.conv3d_transpose(v, floats(1, 3, 3, 3, 2), [tf.shape(v)[0], 8, 12, 5, 3], [2, 2, 1], "VALID"),
            tf.nn.conv2d_transpose(
                x, floats(3, 3, 2, 4), [tf.shape(x)[0], 13, 12, 2], 2, [[0, 0], [2, 0], [0, 1], [0, 0]]
            ),
        ],
        lambda x, _: tf.nn.conv2d_transpose(x, floats(3, 3, 2, 4), [tf.shape(x)[0], 14, 12, 2], 2),
    ),
    Case(
        passes.pad_sparse_conv,
        (VOLUME,),
        lambda v: tf.nn.conv3d(v, KERNEL_3D[:1], [1, 2, 2, 3, 1], "SAME"),
        lambda v: tf.nn.conv3d(v, KERNEL_3D, [1, 2, 2, 2, 1], "SAME"),
        free=(0, 1),
    ),
    Case(
        passes.lower_pools,
        (IMAGE, VOLUME),
        lambda x, v: [
            tf.nn.avg_pool2d(x, 1, 2, "VALID"),
            tf.nn.max_pool3d(v - 9, [2, 3, 1], 2, "SAME"),
            tf.nn.avg_pool3d(v, 3, 2, "SAME"),
        ],
        lambda x, _: tf.nn.max_pool2d(x, [1, 2], 1, "SAME"),
        free=(0, 1, 2),
    ),
    Case(
        passes.lower_blocks,
        (IMAGE,),
        lambda x: [
            tf.nn.space_to_depth(x[:, 1:], 2),
            tf.nn.depth_to_space(x, 2),
            y := tf.space_to_batch(x, [3, 2], [[1, 1], [0, 2]]),
            tf.batch_to_space(y * 2, [3, 2], [[2, 0], [1, 0]]),
        ],
        lambda x: tf.transpose(x, [0, 2, 1, 3]),
        free=(0, 1),
    ),
    Case(
        passes.lower_patches,
        (IMAGE, VOLUME),
        lambda x, v: [
            tf.image.extract_patches(x, [1, 3, 2, 1], [1, 2, 3, 1], [1, 1, 2, 1], "SAME"),
            tf.extract_volume_patches(v, [1, 2, 3, 1, 1], [1, 2, 1, 2, 1], "VALID"),
        ],
        lambda x, _: x[:, 1:3],
    ),
    Case(
        passes.lower_resize,
        (IMAGE,),
        lambda x: [
            tf.image.resize(x, (4, 11), how, antialias=smooth)
            for how, smooth in (("bicubic", False), ("area", False), ("bilinear", True), ("lanczos5", False))
        ],
        lambda x: tf.image.resize(x, (4, 11)),
    ),
    Case(
        passes.lower_sampling,
        (IMAGE,),
        lambda x: (
            [tf.image.crop_and_resize(x, BOXES, [0, 1, 1], (1, 4), how, 0.5) for how in ("bilinear", "nearest")]
            + [transformed(x, "CONSTANT"), transformed(x, "NEAREST", "NEAREST")]
        ),
        lambda x: transformed(x, "WRAP"),
    ),
    Case(
        passes.lower_diagonals,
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
        passes.lower_sparse,
        (N,),
        lambda ids: [
            tf.sparse.to_dense(tf.sparse.reshape(sparse_of(ids), [-1, 2, 4])),
            tf.nn.safe_embedding_lookup_sparse(floats(10, 3), sparse_of(ids)),
        ],
        lambda ids: sparse_of(ids).values,
        free=(),
    ),
    Case(
        passes.lower_scatter,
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
        passes.lower_bincount,
        (N, X),
        lambda n, x: [
            tf.math.bincount(tf.abs(n), maxlength=7, minlength=7, axis=-1, binary_output=True),
            tf.math.bincount(tf.abs(n), x),
        ],
        lambda n, _: tf.reduce_sum(n),
    ),
    Case(
        passes.lower_segments,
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
        passes.drop_unique,
        (X, IDS),
        lambda x, i: tf.gather(tf.gather(x, (u := tf.unique(i % 4)).y), u.idx),
        lambda x, i: tf.gather(tf.gather(x, tf.unique(i % 4).y), tf.unique(i * 0).idx),
        free=(),
    ),
    Case(
        passes.lower_indexing,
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
        passes.lower_batched_gather,
        (floats(4, 3, 5, 2), N),
        lambda x, n: [tf.gather(x, n % 3, batch_dims=1), tf.gather(x, n % 5, axis=2, batch_dims=1)],
        lambda x, n: tf.gather(x, n % 3, axis=1),
    ),
    Case(passes.lower_string_comparison, (words(3, 4),), lambda x: [x == "café", x != ""], lambda x: x == x[0]),
    Case(
        passes.lower_string_moves,
        (N,),
        lambda n: [tf.gather(words(5), n % 5), tf.tile(words(1, 2), [tf.shape(n)[0], 1])],
        lambda n: tf.gather(V4, n % 4),
    ),
    Case(
        passes.lower_lookup,
        (N,),
        lambda n: [SMALL_KEYS.lookup(n), LARGE_KEYS.lookup(n)],
        lambda n: LARGE_KEYS.lookup(n[0]),
    ),
    Case(
        passes.lower_hashing,
        (np.int32([[0, 7, -1, 42, 999, -999, 1000, 54321, -123456, 7999999, -1234567, -8_000_000]]),),
        lambda n: [tf.strings.to_hash_bucket_fast(tf.as_string(n), buckets) for buckets in (7, 1_000_003)],
        lambda n: tf.strings.to_hash_bucket_fast(tf.as_string(n, width=12), 7),
    ),
    Case(
        passes.lower_crossing,
        (N.astype("int64") * 999,),
        lambda n: tf.sparse.to_dense(tf.sparse.cross_hashed([n[:, :1], n[:, 1:2], n[:, 5:]], 1009)),
        lambda n: tf.sparse.cross_hashed([n, n], 1009).values,
    ),
    Case(
        passes.lower_sign_bit,
        (np.float32([[0.0, -0.0, 2, -3] * 3]),),
        lambda x: tf.bitwise.bitwise_and(tf.bitcast(x, tf.int32), -(2**31)) < 0,
        lambda x: tf.bitwise.bitwise_and(tf.bitcast(x, tf.int32), 4) < 0,
    ),
    Case(
        passes.lower_bitwise,
        (N * 1234, N[::-1] * 77),
        lambda a, b: [getattr(tf.bitwise, f"bitwise_{kind}")(a, b) for kind in ("and", "or", "xor")],
        lambda a, b: (a > 0) & (b > 0),
    ),
    Case(
        passes.lower_colours,
        ((fractions(2, 5, 5, 3) * 3).round() / 3,),
        lambda x: [
            tf.image.rgb_to_hsv(x),
            tf.image.hsv_to_rgb(x),
            tf.image.adjust_contrast(x, 1.5),
            tf.image.adjust_hue(x, -0.3),
            tf.image.adjust_saturation(x, 1.7),
        ],
        tf.image.rgb_to_yuv,
    ),
    Case(
        passes.lower_reductions,
        (X, N),
        lambda x, n: [
            tf.reduce_mean(n, 1),
            tf.math.reduce_euclidean_norm(x, 0),
            tf.cumsum(x, -1),
            tf.math.in_top_k(n[:, 0] % 6, x, 2),
            tf.nn.sparse_softmax_cross_entropy_with_logits(n[:, 0] % 6, x),
            *tf.shape_n([x, x[1:]]),
        ],
        lambda x, _: [tf.reduce_mean(x, 1), tf.cumsum(x, 1)],
    ),
    Case(
        passes.lower_arg_max,
        (integers(3, 70, 2, high=3),),
        lambda n: [tf.argmax(n, 1), tf.argmin(tf.cast(n, tf.float32), -2)],
        lambda n: tf.argmax(n, 2),
    ),
    Case(
        passes.lower_arithmetic,
        (X.round(1), N),
        lambda x, n: [
            *(
                tf.math.erfc(x),
                tf.nn.softsign(x),
                x // 0.37,
                x % -0.73,
                tf.truncatediv(n, -4),
                tf.truncatemod(n, 4),
                tf.add_n([x, x, -x]),
            ),
            *(
                tf.math.divide_no_nan(x, tf.round(x)),
                tf.math.xlogy(tf.round(x), tf.abs(tf.round(x))),
                tf.abs(n),
                tf.sign(n),
                tf.nn.relu(n),
            ),
            *(
                raw.Select(condition=x[:, 0] > 0, x=x, y=-x),
                tf.linalg.cross(x[:, :3], x[:, 3:]),
                tf.bitwise.right_shift(n, 2),
                tf.bitwise.invert(n),
            ),
        ],
        lambda x, n: [tf.math.erf(x), tf.abs(x), n // 3],
    ),
    Case(
        passes.lower_strided_slice,
        (N,),
        lambda n: [n[::-1, 1::2], (n > 0)[:, ::-2]],
        lambda n: [n[1:, 2:4], tf.cast(n, tf.float32)[::2]],
    ),
    Case(
        passes.lower_matmul,
        (floats(2, 1, 3, 4), floats(1, 5, 4, 2)),
        lambda a, b: [a @ b, tf.matmul(a, a, adjoint_a=True), a @ b[0, 0]],
        lambda a, b: a[:, 0] @ b[0, :1],
    ),
    Case(
        passes.flatten_elementwise,
        (DEEP, floats(1, 3, 1, 3, 1, 1)),
        lambda x, y: [
            tf.tanh(x),
            x * y,
            tf.nn.bias_add(x, V4[:2]),
            tf.where(x[..., :1, :1] > 0, x, 1.5),
            x - x[:, :, :1],
        ],
        lambda x, _: tf.tanh(tf.reshape(x, [-1, 6, 3, 4])),
    ),
    Case(
        passes.flatten_transpose,
        (DEEP,),
        lambda x: [tf.transpose(x), tf.transpose(x, [0, 3, 4, 1, 2, 5])],
        lambda x: tf.transpose(tf.reshape(x, [-1, 6, 3, 4])),
    ),
    Case(
        passes.flatten_axis_ops,
        (DEEP,),
        deep_moves,
        lambda x: tf.reduce_sum(tf.reshape(x, [-1, 6, 3, 4]), 1),
        free=(0, 2),
    ),
    Case(
        passes.reduce_last_axes,
        (integers(3, 4, 5),),
        lambda n: [tf.reduce_sum(n, [0, 2], keepdims=True), tf.reduce_any(n > 7, 1), tf.cumsum(n, 0)],
        lambda n: [tf.reduce_sum(n, [1, 2]), tf.reduce_sum(n / 2, 0)],
    ),
    Case(
        passes.widen_types,
        (N, booleans(4, 6)),
        lambda n, b: [tf.transpose(n), tf.where(n > 0, b, ~b), n**3, *tf.math.top_k(n, 3), tf.reverse(b, [1])],
        lambda n, b: [n + n, tf.tile(b, [2, 1])],
    ),
    Case(
        passes.lower_cast_to_bool,
        (np.float32([[0, 0.5, 256, -1] * 3]),),
        lambda x: [tf.cast(x, tf.bool), tf.where(x)],
        lambda x: tf.cast(x, tf.int32),
    ),
    Case(
        passes.wrap_small_integers,
        (integers(4, 6, high=256).astype("uint8"),),
        lambda n: [n * n - 77, tf.cast(n, tf.int8), tf.reduce_sum(n, 1)],
        lambda n: [n[::2], tf.cast(n, tf.int32) * 2],
    ),
    Case(
        passes.guard_edge_cases,
        (X.round(), Y),
        lambda y, x: [tf.atan2(tf.abs(y), x), *tf.math.top_k(tf.reshape(x, [-1, 1]), 1)],
        lambda _, x: tf.math.top_k(x, 2).values,
    ),
    Case(passes.store_floats, (N,), lambda n: tf.cast(n, tf.float32) @ Y.T, lambda n: tf.cast(n, tf.float32) * 0.5),
]
