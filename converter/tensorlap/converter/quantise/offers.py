"""What each encoding can make of a model's weights. integer_offers.py adds the two that TF.js lacks."""

from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from typing import cast

from tensorlap.bundle.names import INTEGER_ENCODINGS, Encoding
from tensorlap.converter.arrays import Array, Predictor, stored_type
from tensorlap.converter.quantise.encodings import Choice, Encoded, Packed, best_of_16_bits, decode, encode
from tensorlap.converter.quantise.search import Rung

# While it is open, the model runs with these weights in place of its own.
Substitute = Callable[[Mapping[str, Array]], AbstractContextManager[Predictor]]


class Offers:
    """Each is worked out once."""

    def __init__(self, weights: Mapping[str, Array], exact: Collection[str], substitute: Substitute) -> None:
        """The weights named in `exact` are left as they are."""
        self.weights, self._substitute = weights, substitute
        self.floats = {name: array for name, array in weights.items() if stored_type(array) == "float32" and array.size}
        self._free = {name: array for name, array in self.floats.items() if name not in exact}
        self._made: dict[tuple[str, str], Encoded | None] = {}

    def running(self, choice: Choice) -> AbstractContextManager[Predictor]:
        return self._substitute({name: decode(cast(Packed, each)) for name, each in choice.items()})

    def of(self, asked: Mapping[str, Encoding]) -> Choice:
        """For the weights that can take what is asked."""
        return {name: each for name, kind in asked.items() if name in self._free and (each := self._offer(name, kind))}

    def all_in(self, encoding: Encoding) -> Choice:
        return self.of(dict.fromkeys(self._free, encoding))

    def ladder(self, last: Encoding, is_asked: bool) -> list[Rung]:
        """Down to the encoding `last`. Unless it `is_asked` for, a weight takes it only if that saves bytes."""

        def sixteen() -> Choice:
            return {name: each for name in self._free if (each := self._offer(name, "16 bits"))}

        def smaller() -> Choice:
            wide = sixteen() if last == "uint8" else {}
            sizes = {name: wide[name].stored_bytes if name in wide else 4 * x.size for name, x in self._free.items()}
            offers = self.all_in(last).items()
            return {**wide, **{name: each for name, each in offers if each.stored_bytes < sizes[name]}}

        wider = [Rung("16 bits", sixteen)] if last == "uint8" else []
        return [*wider, Rung(last, (lambda: self.all_in(last)) if is_asked else smaller)]

    def _offer(self, name: str, kind: str) -> Encoded | None:
        if (name, kind) not in self._made:
            self._made[name, kind] = self._make(name, kind)
        return self._made[name, kind]

    def _make(self, name: str, kind: str) -> Encoded | None:
        array = self._free[name]
        if kind in INTEGER_ENCODINGS:
            return None
        return best_of_16_bits(array) if kind == "16 bits" else encode(array, cast(Encoding, kind))
