"""Cases for convolutions and pools."""

import tensorflow as tf

from scripts.walk.arrays import floats
from tensorlap.converter.passes.lower.convolutions.lower_batch_norm import lower_batch_norm
from tensorlap.converter.passes.lower.convolutions.lower_blocks import lower_blocks
from tensorlap.converter.passes.lower.convolutions.lower_channels_first import lower_channels_first
from tensorlap.converter.passes.lower.convolutions.lower_dilation import lower_dilation
from tensorlap.converter.passes.lower.convolutions.lower_explicit_padding import lower_explicit_padding
from tensorlap.converter.passes.lower.convolutions.lower_grouped_conv import lower_grouped_conv
from tensorlap.converter.passes.lower.convolutions.lower_patches import lower_patches
from tensorlap.converter.passes.lower.convolutions.lower_pools import lower_pools
from tensorlap.converter.passes.lower.convolutions.lower_transposed_conv import lower_transposed_conv
from tensorlap.converter.targets.tfjs.workarounds.kernels.pad_sparse_conv import pad_sparse_conv
from tests.support.rewrites.case import IMAGE, KERNEL, KERNEL_3D, V4, VOLUME, Case


def compiled(formula):
    """TensorFlow's CPU runs some forms of convolution only through XLA."""
    return tf.function(formula, jit_compile=True, autograph=False)


def norm(x, training):
    return tf.compat.v1.nn.fused_batch_norm(x, V4, -V4, *([] if training else [V4 / 2, V4**2]), is_training=training)


CASES = [
    Case(lower_batch_norm, (IMAGE,), lambda x: [norm(x, False)[0], norm(x, True)[0]], lambda x: norm(x, True)[1]),
    Case(
        lower_channels_first,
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
        lower_explicit_padding,
        (IMAGE,),
        lambda x: [
            tf.nn.conv2d(x, KERNEL, 2, pads := [[0, 0], [2, 0], [1, 1], [0, 0]]),
            tf.nn.max_pool2d(x - 5, 3, 1, pads),
        ],
        lambda x: tf.nn.conv2d(x, KERNEL, 2, "SAME"),
    ),
    Case(
        lower_grouped_conv,
        (IMAGE,),
        compiled(lambda x: [tf.nn.conv2d(x, floats(3, 2, n, 8), s, "SAME") for n, s in ((2, 1), (1, 2), (1, [1, 2]))]),
        lambda x: tf.nn.conv2d(x, KERNEL, 1, "SAME"),
    ),
    Case(
        lower_dilation,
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
        lower_transposed_conv,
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
        pad_sparse_conv,
        (VOLUME,),
        lambda v: tf.nn.conv3d(v, KERNEL_3D[:1], [1, 2, 2, 3, 1], "SAME"),
        lambda v: tf.nn.conv3d(v, KERNEL_3D, [1, 2, 2, 2, 1], "SAME"),
        free=(0, 1),
    ),
    Case(
        lower_pools,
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
        lower_blocks,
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
        lower_patches,
        (IMAGE, VOLUME),
        lambda x, v: [
            tf.image.extract_patches(x, [1, 3, 2, 1], [1, 2, 3, 1], [1, 1, 2, 1], "SAME"),
            tf.extract_volume_patches(v, [1, 2, 3, 1, 1], [1, 2, 1, 2, 1], "VALID"),
        ],
        lambda x, _: x[:, 1:3],
    ),
]
