"""Cases for arithmetic."""

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from scripts.walk.arrays import floats, integers
from tensorlap.converter.passes.lower.arithmetic.lower_arithmetic import lower_arithmetic
from tensorlap.converter.passes.lower.arithmetic.lower_bitwise import lower_bitwise
from tensorlap.converter.passes.lower.arithmetic.lower_complex import lower_complex
from tensorlap.converter.passes.lower.arithmetic.lower_einsum import lower_einsum
from tensorlap.converter.passes.lower.arithmetic.lower_fake_quant import lower_fake_quant
from tensorlap.converter.passes.lower.arithmetic.lower_matmul import lower_matmul
from tensorlap.converter.passes.lower.arithmetic.lower_reductions import lower_reductions
from tensorlap.converter.passes.lower.arithmetic.lower_sign_bit import lower_sign_bit
from tensorlap.converter.passes.lower.arithmetic.wrap_small_integers import wrap_small_integers
from tensorlap.converter.targets.tfjs.workarounds.kernels.flatten_batches import flatten_batches
from tensorlap.converter.targets.tfjs.workarounds.kernels.flatten_einsum import flatten_einsum
from tensorlap.converter.targets.tfjs.workarounds.kernels.lower_arg_max import lower_arg_max
from tests.support.rewrites.case import IMAGE, V4, Case, N, X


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


CASES = [
    Case(lower_complex, (floats(2, 200),), spectra, tf.abs),
    Case(
        lower_einsum,
        (IMAGE,),
        lambda x: [tf.einsum("bhwc,bkwc->bhk", x, x), raw.Einsum(inputs=[x[:, :4, :4]], equation="biic->bc")],
        lambda x: x @ V4[:, None],
    ),
    Case(
        lower_fake_quant,
        (IMAGE,),
        lambda x: [
            tf.quantization.fake_quant_with_min_max_args(x, -1.03, 2.0, 4, True),
            tf.quantization.fake_quant_with_min_max_vars_per_channel(x, -(V4**2), V4**2 + 0.5, 5),
        ],
        tf.round,
    ),
    Case(
        lower_sign_bit,
        (np.float32([[0.0, -0.0, 2, -3] * 3]),),
        lambda x: tf.bitwise.bitwise_and(tf.bitcast(x, tf.int32), -(2**31)) < 0,
        lambda x: tf.bitwise.bitwise_and(tf.bitcast(x, tf.int32), 4) < 0,
    ),
    Case(
        lower_bitwise,
        (N * 1234, N[::-1] * 77),
        lambda a, b: [getattr(tf.bitwise, f"bitwise_{kind}")(a, b) for kind in ("and", "or", "xor")],
        lambda a, b: (a > 0) & (b > 0),
    ),
    Case(
        lower_reductions,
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
        lower_arg_max,
        (integers(3, 70, 2, high=3),),
        lambda n: [tf.argmax(n, 1), tf.argmin(tf.cast(n, tf.float32), -2)],
        lambda n: tf.argmax(tf.cast(n, tf.float32), 2),
    ),
    Case(
        lower_arithmetic,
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
        flatten_batches,
        (floats(2, 1, 3, 4), floats(1, 5, 4, 2)),
        lambda a, b: [a @ b, tf.matmul(a, a, adjoint_a=True), a @ b[0, 0]],
        lambda a, b: a[:, 0] @ b[0, :1],
    ),
    Case(lower_matmul, (IMAGE,), lambda x: raw.BatchMatMul(x=x, y=x, adj_y=True), lambda x: x @ V4[:, None]),
    Case(
        flatten_einsum,
        (IMAGE,),
        lambda x: tf.einsum("bhwc,bkwc->bwhk", x, x),
        lambda x: tf.einsum("bhwc,bkwc->bhk", x, x),
    ),
    Case(
        wrap_small_integers,
        (integers(4, 6, high=256).astype("uint8"),),
        lambda n: [n * n - 77, tf.cast(n, tf.int8), tf.reduce_sum(n, 1)],
        lambda n: [n[::2], tf.cast(n, tf.int32) * 2],
    ),
]
