"""The three encodings that TF.js reads too. matrices.py has the other two."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np

from tensorlap.bundle.names import Encoding
from tensorlap.bundle.tfjs_model import Json
from tensorlap.converter.arrays import Array
from tensorlap.converter.quantise.matrices import IntegerMatrix

BYTES: dict[Encoding, int] = {"uint8": 1, "uint16": 2, "float16": 2}
LARGEST_HALF = 65_504
SMALLEST_HALF = 2.0**-18  # below this, float16 is off by more than 1%
CHUNK = 2**20  # bounds the float64 copies


@dataclass(frozen=True, eq=False)
class Packed:
    """A weight in one of them."""

    data: Array
    quantization: Json

    @property
    def kind(self) -> Encoding:
        return cast(Encoding, self.quantization["dtype"])

    @property
    def stored_bytes(self) -> int:
        """With its entry in model.json, which outweighs the saving on a short vector."""
        return self.data.nbytes + len(json.dumps({"quantization": self.quantization}))


Encoded = Packed | IntegerMatrix
Choice = Mapping[str, Encoded]  # by the weights' names; any other stays float32


def encode(array: Array, encoding: Encoding) -> Packed | None:
    """None if that would do more harm than rounding."""
    values = array.astype(np.float32, copy=False)
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        return None
    if encoding == "float16":
        packed = Packed(values.astype("<f2"), {"dtype": encoding}) if _half_holds(values, max(-low, high)) else None
    else:
        packed = _affine(values, low, high, encoding)
    return None if packed is None or (is_whole(values) and not np.array_equal(decode(packed), values)) else packed


def is_whole(values: Array) -> bool:
    """Whole numbers are ids, sizes or counts, and must stay what they are."""
    return all((part == np.trunc(part)).all() for part in _chunks(values))


def decode(packed: Packed) -> Array:
    if "scale" not in packed.quantization:
        return packed.data.astype(np.float32)
    steps = np.arange(np.iinfo(packed.data.dtype).max + 1, dtype=np.float64)
    table = (steps * packed.quantization["scale"] + packed.quantization["min"]).astype(np.float32)
    values = np.empty(packed.data.shape, np.float32)
    for target, part in zip(_chunks(values), _chunks(packed.data), strict=True):
        target[:] = table[part]
    return values


def best_of_16_bits(array: Array) -> Packed | None:
    offers = [packed for packed in (encode(array, "float16"), encode(array, "uint16")) if packed]
    worthwhile = [packed for packed in offers if packed.stored_bytes < 4 * array.size]
    return min(worthwhile, key=lambda packed: _distance(packed, array), default=None)


def _distance(packed: Packed, array: Array) -> float:
    pairs = zip(_chunks(decode(packed)), _chunks(array), strict=True)
    return sum(float(np.square(found - wanted.astype(np.float64)).sum()) for found, wanted in pairs)


def _half_holds(values: Array, peak: float) -> bool:
    """A matrix's few tiny entries vanish in a sum anyway. A vector's may each be a divisor or a factor."""
    tiny = sum(np.count_nonzero((np.abs(part) < SMALLEST_HALF) & (part != 0)) for part in _chunks(values))
    is_matrix = values.size > max(values.shape, default=1)
    return peak <= LARGEST_HALF and bool(tiny <= (np.count_nonzero(values) // 2 if is_matrix else 0))


def _affine(values: Array, low: float, high: float, encoding: Encoding) -> Packed:
    top = 256 ** BYTES[encoding] - 1
    scale = (high - low) / top or 1.0
    if low < 0 < high:  # zero stays exact, for padding and pruned weights
        zero = min(max(round(-low / scale), 1), top - 1)
        scale = max(-low / zero, high / (top - zero))
        low = -zero * scale
    data = np.empty(values.shape, f"<u{BYTES[encoding]}")
    for target, part in zip(_chunks(data), _chunks(values), strict=True):
        target[:] = np.rint((part.astype(np.float64) - low) / scale).clip(0, top)
    return Packed(data, {"dtype": encoding, "min": low, "scale": scale})


def _chunks(array: Array) -> list[Array]:
    flat = array.reshape(-1)
    return [flat[start : start + CHUNK] for start in range(0, flat.size, CHUNK)]
