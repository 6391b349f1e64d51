"""Cases for image ops."""

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from scripts.walk.arrays import fractions
from tensorlap.converter.passes.lower.images.lower_colours import lower_colours
from tensorlap.converter.passes.lower.images.lower_resize import lower_resize
from tensorlap.converter.passes.lower.images.lower_sampling import lower_sampling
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
]
