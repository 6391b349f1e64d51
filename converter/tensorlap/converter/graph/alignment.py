"""Arrays that TensorFlow can read where they lie. Copying a large model's weights takes longer than running it."""

import numpy as np
import tensorflow as tf

from tensorlap.converter.arrays import Array

ALIGNMENT = 64  # bytes, as TensorFlow's kernels assume
LEAST_BYTES = 2**16  # a smaller array is quicker copied


def aligned(array: Array) -> Array:
    """The same values, in an array that `as_tensor` need not copy if it is large."""
    if not _is_large(array) or _is_aligned(array):
        return array
    # TensorFlow never gives freed memory back, so the copy takes that before any of NumPy's.
    with tf.device("/CPU:0"):
        copy: Array = tf.zeros(array.shape).__array__()
    copy[...] = array
    return copy


def as_tensor(array: Array, dtype: tf.DType) -> tf.Tensor:
    if dtype == tf.float32 and _is_large(array) and _is_aligned(array):
        return tf.experimental.dlpack.from_dlpack(array.__dlpack__())
    return tf.convert_to_tensor(array, dtype)


def _is_large(array: Array) -> bool:
    return bool(array.dtype == np.float32 and array.nbytes >= LEAST_BYTES)


def _is_aligned(array: Array) -> bool:
    return array.flags.c_contiguous and array.flags.writeable and array.ctypes.data % ALIGNMENT == 0
