"""Give each weight the smallest encoding that keeps the whole model within an error.

All start at 16 bits. If that is too coarse, they start at float32 and are taken down one by one. Then each is
tried at 8 bits, in the order of harm done for bytes saved, and kept so if the whole model stays within the error.
"""

import json
from collections.abc import Callable, Mapping

from tensorlap.converter.arrays import Array
from tensorlap.converter.quantise.encodings import distance, encode
from tensorlap.converter.quantise.trial import Trial
from tensorlap.converter.shards import Packed

RANKING_SAMPLES = 3
HEADROOM = 0.99  # leaves room for a backend's own rounding


def search(
    weights: Mapping[str, Array], trial: Trial, max_error: float, announce: Callable[[str], None]
) -> dict[str, Packed]:
    limit = max_error * HEADROOM
    wide = {name: packed for name, array in weights.items() if (packed := _best_of_16_bits(array))}
    narrow = {
        name: packed
        for name, array in weights.items()
        if (packed := encode(array, "uint8"))
        and _size(packed) < (_size(wide[name]) if name in wide else 4 * array.size)
    }
    if trial.error(wide | narrow, limit) <= limit:
        return wide | narrow

    def improved(chosen: dict[str, Packed], offers: dict[str, Packed], bits: int) -> dict[str, Packed]:
        def harm_per_byte(name: str) -> float:
            # Independent errors add up as their squares.
            return trial.error({name: offers[name]}, samples=RANKING_SAMPLES) ** 2 / weights[name].size

        announce(f"Trying {len(offers)} weights at {bits} bits")
        for name in sorted(offers, key=harm_per_byte):
            if trial.error(attempt := chosen | {name: offers[name]}, limit) <= limit:
                chosen = attempt
        return chosen

    return improved(wide if trial.error(wide, limit) <= limit else improved({}, wide, 16), narrow, 8)


def _best_of_16_bits(array: Array) -> Packed | None:
    offers = [packed for packed in (encode(array, "float16"), encode(array, "uint16")) if packed]
    worthwhile = [packed for packed in offers if _size(packed) < 4 * array.size]
    return min(worthwhile, key=lambda packed: distance(packed, array), default=None)


def _size(packed: Packed) -> int:
    """With its entry in model.json, which outweighs the saving on a short vector."""
    return packed.data.nbytes + len(json.dumps({"quantization": packed.quantization}))
