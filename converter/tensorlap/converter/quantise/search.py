"""Give each weight the smallest encoding that keeps the whole model within an error.

Each weight's harm is measured alone. Independent errors add up as their squares, so weights are taken in the order of
harm done for bytes saved until that sum fills the budget, and then the whole is checked. Keeping whatever passes a
check of the whole would give smaller files, but only by picking errors that cancel on these very samples.
"""

import json
from collections.abc import Mapping

from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Array
from tensorlap.converter.quantise.encodings import Packed, distance, encode
from tensorlap.converter.quantise.error_meter import ErrorMeter

RANKING_SAMPLES = 8
RETREAT, MAX_RETREATS = 0.7, 20
HEADROOM = 0.99  # leaves room for a backend's own rounding


def search(weights: Mapping[str, Array], meter: ErrorMeter, max_error: float, announce: Announce) -> dict[str, Packed]:
    limit = max_error * HEADROOM
    wide = {name: packed for name, array in weights.items() if (packed := _best_of_16_bits(array))}
    narrow = {
        name: packed
        for name, array in weights.items()
        if (packed := encode(array, "uint8"))
        and _size(packed) < (_size(wide[name]) if name in wide else 4 * array.size)
    }
    if meter.error(wide | narrow, limit) <= limit:
        return wide | narrow

    def improved(base: dict[str, Packed], offers: dict[str, Packed], bits: int) -> dict[str, Packed]:
        announce(f"Trying {len(offers)} weights at {bits} bits")
        harm = {name: meter.error({name: offers[name]}, limit, RANKING_SAMPLES) ** 2 for name in offers}
        order = sorted(offers, key=lambda name: harm[name] / weights[name].size)
        budget = limit**2 - meter.error(base) ** 2
        for _ in range(MAX_RETREATS):
            taken: dict[str, Packed] = {}
            spent = 0.0
            for name in order:
                if spent + harm[name] <= budget:
                    taken[name], spent = offers[name], spent + harm[name]
            if meter.error(base | taken, limit) <= limit:
                return base | taken
            budget = spent * RETREAT
        return base

    return improved(wide if meter.error(wide, limit) <= limit else improved({}, wide, 16), narrow, 8)


def _best_of_16_bits(array: Array) -> Packed | None:
    offers = [packed for packed in (encode(array, "float16"), encode(array, "uint16")) if packed]
    worthwhile = [packed for packed in offers if _size(packed) < 4 * array.size]
    return min(worthwhile, key=lambda packed: distance(packed, array), default=None)


def _size(packed: Packed) -> int:
    """With its entry in model.json, which outweighs the saving on a short vector."""
    return packed.data.nbytes + len(json.dumps({"quantization": packed.quantization}))
