"""Where each constant of our graph is kept: in a shard of model.json's, in the graph itself, or in a new shard."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from tensorlap.bundle.tfjs_model import Json
from tensorlap.converter.arrays import Array, encoded, spelt_out, stored_type

MOST_LISTED = 64
# Marks a constant of words that the runtime keeps as they are. Its value is their weight in model.json, or None.
AS_STORED = "as_stored"


class Constants:
    def __init__(self, stored: Mapping[str, Array]) -> None:
        """`stored` has model.json's weights."""
        self.entries: dict[str, Json] = {}
        self.shared: set[str] = set()
        self.own: dict[str, Array] = {}
        self.words: dict[str, Array] = {}  # these too go in new shards
        self._stored = stored
        self._by_identity = {id(array): name for name, array in stored.items()}
        self._by_size: dict[tuple[object, int], list[str]] = defaultdict(list)
        for name, array in stored.items():
            self._by_size[array.dtype, array.size].append(name)

    def add(self, name: str, array: Array) -> None:
        dtype = stored_type(array)
        is_small = array.size <= MOST_LISTED and dtype != "string"
        may_be_quantised = dtype == "float32" and array.ndim > 0
        weight = self._same_as(array) if may_be_quantised or not is_small else None
        if weight:
            self.shared.add(weight)
        elif not is_small and (dtype == "string" or not _is_one_value(array)):
            self.own[weight := f"own:{name}"] = array
        listed = array if is_small else array.flat[:1]
        place = {"weight": weight} if weight else {"values": spelt_out(encoded(listed, f"The constant {name}"))}
        self.entries[name] = {"dtype": dtype, "shape": list(array.shape), **place}

    def add_words(self, name: str, words: Array, shared_as: str | None) -> None:
        if shared_as is None:
            self.words[f"own:{name}"] = words
        weight = shared_as or f"own:{name}"
        self.entries[name] = {"dtype": "int32", "shape": list(words.shape), "weight": weight, AS_STORED: True}

    def add_packed(self, name: str, array: Array) -> None:
        """However small it is, it is a weight, since the graph itself holds only exact values."""
        self.own[f"own:{name}"] = array
        self.entries[name] = {"dtype": "float32", "shape": list(array.shape), "weight": f"own:{name}"}

    def _same_as(self, array: Array) -> str | None:
        """It may have another shape there."""
        alike = self._by_size[array.dtype, array.size]
        equal = (name for name in alike if _have_the_same_values(self._stored[name], array))
        return self._by_identity.get(id(array)) or next(equal, None)


def _is_one_value(array: Array) -> bool:
    return array.tobytes() == array.flat[:1].tobytes() * array.size


def _have_the_same_values(a: Array, b: Array) -> bool:
    return np.array_equal(a.ravel(), b.ravel()) if a.dtype.hasobject else a.tobytes() == b.tobytes()
