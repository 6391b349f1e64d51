"""Whether TensorFlow can use this computer's NVIDIA GPU."""

import os
import shutil
import sys

import tensorflow as tf


def has_cuda() -> bool:
    return bool(tf.test.is_built_with_cuda() and tf.config.get_visible_devices("GPU"))


def unused_gpu_warnings() -> list[str]:
    """None for a GPU that the user has hidden."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if is_hidden or tf.config.list_physical_devices("GPU") or not shutil.which("nvidia-smi"):
        return []
    remedy = (
        "TensorFlow has CUDA only on Linux, so run tensorlap in WSL 2"
        if sys.platform == "win32"
        else "In a clone of tensorlap, run pip install '.[cuda]'"
    )
    return [
        f"This computer has NVIDIA's driver, but TensorFlow found no GPU, and was timed on the CPU. {remedy}. "
        "Or give --device cpu."
    ]
