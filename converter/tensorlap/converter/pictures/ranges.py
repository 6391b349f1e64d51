"""What a pixel's levels become, as `--image-range` spells it."""

import numpy as np

from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import Array

# ImageNet's means and deviations by channel, as Keras's two modes of preprocess_input apply them.
TORCH_MEAN, TORCH_DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
CAFFE_MEAN = np.array([123.68, 116.779, 103.939])
RANGES = "0,1 or -1,1 or 0,255, or torch or caffe for those modes of Keras's preprocess_input"


def scaling(named: str) -> tuple[Array, Array]:
    """For red, green and blue from 0 to 255: what each is multiplied by, and what is then added."""
    if named == "torch":
        return 1 / (255 * TORCH_DEVIATION), -TORCH_MEAN / TORCH_DEVIATION
    if named == "caffe":
        return np.ones(3), -CAFFE_MEAN
    try:
        numbers = np.array([float(number) for number in named.split(",")])
        low, high = np.resize(numbers, (3, 2)).T if len(numbers) in (2, 6) else np.zeros((2, 3))
    except (ValueError, AttributeError):
        low = high = np.zeros(3)
    if not np.isfinite([low, high]).all() or (low == high).any():
        raise ConversionError(f"--image-range is {named!r}. Give {RANGES}.")
    return (high - low) / 255, low


def range_name(black: Array, white: Array) -> str:
    """Of what 0 and 255 become, for red, green and blue."""
    scale, offset = scaling("torch")
    if np.allclose([black, white], [offset, 255 * scale + offset], atol=1e-5):
        return "torch"
    pairs = [
        f"{round(low, 6):zg},{round(high, 6):zg}" for low, high in zip(black.tolist(), white.tolist(), strict=True)
    ]
    return pairs[0] if len(set(pairs)) == 1 else ",".join(pairs)
