"""Write weights into shards, in TF.js's layout."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tensorlap.bundle.tfjs_model import Json
from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import Array, encoded, stored_type
from tensorlap.converter.quantise.encodings import Packed

MAX_SHARDS = 10_000
MOST_PLANNED_FLOATS = 8  # as in web/runtime/run/weights.ts


def write_shards(
    weights: Mapping[str, Array], packed: Mapping[str, Packed], size: int, folder: Path, group: int = 1
) -> list[Json]:
    """Returns model.json's list of weights."""
    specs = [
        {"name": name, "shape": array.shape, "dtype": stored_type(array)}
        | ({"quantization": packed[name].quantization} if name in packed else {})
        for name, array in weights.items()
    ]
    stored = [
        packed[name].data if name in packed else encoded(x, f"The constant {name}") for name, x in weights.items()
    ]
    count = math.ceil(sum(array.nbytes for array in stored) / size)
    if count > MAX_SHARDS:
        raise ConversionError(
            f"Shards of {size:,} bytes would make {count:,} files; the limit is {MAX_SHARDS:,}. Give a larger size."
        )
    names = [f"group{group}-shard{number}of{count}.bin" for number in range(1, count + 1)]
    written = 0
    for array in stored:
        data = np.ravel(array).view(np.uint8)
        while data.size:
            room = size - written % size
            with (folder / names[written // size]).open("ab") as shard:
                written += shard.write(data[:room].data)
            data = data[room:]
    return [{"paths": names, "weights": specs}]


def planned_first(weights: Mapping[str, Array]) -> dict[str, Array]:
    """Shapes, axes and scalars lead, so that tensorlap's runtime can plan and compile while the rest download."""
    return dict(
        sorted(
            weights.items(), key=lambda each: stored_type(each[1]) == "float32" and each[1].size > MOST_PLANNED_FLOATS
        )
    )
