"""Cases for image ops."""

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from scripts.walk.arrays import floats, fractions
from tensorlap.converter.passes.lower.images.lower_colours import lower_colours
from tensorlap.converter.passes.lower.images.lower_resize import lower_resize
from tensorlap.converter.passes.lower.images.lower_sampling import lower_sampling
from tensorlap.converter.passes.lower.images.lower_suppression import lower_suppression
from tests.support.rewrites.case import BOXES, IMAGE, Case


def transformed(x, mode, how="BILINEAR"):
    matrix = np.float32([[0.9, 0.13, 1.02, -0.11, 1.1, 0.03, 0.01, 0]])
    return raw.ImageProjectiveTransformV3(
        images=x, transforms=matrix, output_shape=[5, 8], fill_value=0.5, interpolation=how, fill_mode=mode
    )


CASES = [
    Case(
        lower_resize,
        (IMAGE,),
        lambda x: [
            tf.image.resize(x, (4, 11), how, antialias=smooth)
            for how, smooth in (("bicubic", False), ("area", False), ("bilinear", True), ("lanczos5", False))
        ],
        lambda x: tf.image.resize(x, (4, 11)),
    ),
    Case(
        lower_sampling,
        (IMAGE,),
        lambda x: (
            [tf.image.crop_and_resize(x, BOXES, [0, 1, 1], (1, 4), how, 0.5) for how in ("bilinear", "nearest")]
            + [transformed(x, "CONSTANT"), transformed(x, "NEAREST", "NEAREST")]
        ),
        lambda x: transformed(x, "WRAP"),
    ),
    Case(
        lower_colours,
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
    *(
        Case(
            lower_suppression,
            (fractions(2, 9, boxes, 2), floats(2, 9, classes)),
            lambda corners, scores, options=options: list(
                tf.image.combined_non_max_suppression(tf.concat([corners, corners + 0.5], -1), scores, *options)
            ),
            lambda corners, scores: tf.image.non_max_suppression(tf.tile(corners[0, :, 0], [1, 2]), scores[0, :, 0], 2),
            free=(0, 1),
        )
        for boxes, classes, options in [
            (1, 3, (2, 5, 0.3, 0.5)),
            (3, 3, (2, 20, 0.1, -9.0, True, False)),
            (1, 1, (12, 15, 0.4, 0.0)),
            (1, 2, (3, 4, 0.5, 9.0)),
        ]
    ),
]
