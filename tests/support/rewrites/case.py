"""What a case is, and the inputs that many cases share."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from scripts.walk.arrays import floats, fractions, integers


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
