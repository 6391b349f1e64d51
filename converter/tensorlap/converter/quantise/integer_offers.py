"""What int8 and int4 can make of the weights of our runtime's graph."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial

import numpy as np

from tensorlap.bundle.names import Encoding
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Array, Feed, Predictor
from tensorlap.converter.graph.execution import run_graph, with_constants
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.quantise.activations import SampledRows, may_round, rounded, sampled_rows, through
from tensorlap.converter.quantise.encodings import Choice, Encoded, Packed, decode, is_whole
from tensorlap.converter.quantise.fitting import fitted, smoothly_fitted
from tensorlap.converter.quantise.grids import on_a_grid
from tensorlap.converter.quantise.matrices import CODES, IntegerMatrix
from tensorlap.converter.quantise.offers import Offers
from tensorlap.converter.quantise.search import Rung
from tensorlap.converter.quantise.weights import Weight
from tensorlap.converter.samples.tally import progress_bar

LEAST_VALUES = 256  # a smaller weight saves less than its description takes
LEAST_HALVED = 4096  # a constant that is no layer's weight takes float16 from this size up, and never fewer bits
# The smallest weights keep 8 bits beside int4, up to this share of all. They cost little, and are often sensitive.
SHARE_KEPT_WIDE = 0.03


class IntegerOffers(Offers):
    def __init__(
        self,
        graph: Graph,
        weights: Mapping[str, Weight],
        others: Mapping[str, Array],
        calibration: Callable[[], Sequence[Feed]],
        announce: Announce,
        runs_for_each_token: bool,
    ) -> None:
        """`others` are the graph's constants that stay as they are."""
        nodes = {name: weight.node for name, weight in weights.items()}
        arrays = {name: weight.array for name, weight in weights.items()}
        super().__init__({**others, **arrays}, others, partial(with_constants, graph, nodes))
        self._graph, self._calibration, self._announce = graph, calibration, announce
        self.by_name, self._runs_for_each_token = weights, runs_for_each_token

    @cached_property
    def rows(self) -> dict[Weight, SampledRows]:
        """Some of those that each weight is multiplied by."""
        feeds = self._calibration()
        advance = progress_bar("Watching the layers", len(feeds), self._announce)
        large = [weight for weight in self.by_name.values() if weight.array.size >= LEAST_VALUES]
        return sampled_rows(self._graph, large, feeds, advance)

    @cached_property
    def on_grids(self) -> Choice:
        """The weights that were quantised already."""
        large = {name: x for name, x in self.by_name.items() if x.array.size >= LEAST_VALUES and x.array.ndim > 1}
        found = {
            name: on_a_grid(x.matrix) for name, x in large.items() if not x.is_result and np.isfinite(x.array).all()
        }
        return {name: each for name, each in found.items() if each and each.stored_bytes < 4 * each.codes.size}

    @contextmanager
    def running(self, choice: Choice) -> Iterator[Predictor]:
        arrays = {
            name: decode(each) if isinstance(each, Packed) else self.by_name[name].from_matrix(each.values)
            for name, each in choice.items()
        }
        with self._substitute(arrays), self.rounding_alone(choice) as run:
            yield run

    @contextmanager
    def rounding_alone(self, choice: Choice) -> Iterator[Predictor]:
        """The layers round their input as the choice says, but keep the weights that they have."""
        roundings = {
            layer: partial(rounded, matrix=each)
            for name, each in choice.items()
            if isinstance(each, IntegerMatrix) and each.rounds
            for layer in self.by_name[name].layers
        }
        with through(roundings):
            yield partial(run_graph, self._graph)

    def of(self, asked: Mapping[str, Encoding]) -> Choice:
        waiting = {name: kind for name, kind in asked.items() if kind in CODES and (name, kind) not in self._made}
        if waiting := {name: kind for name, kind in waiting.items() if self._may_be_integers(name)}:
            _ = self.rows  # which shows its own progress
            advance = progress_bar(
                f"Fitting {' and '.join(sorted(set(waiting.values())))}", len(waiting), self._announce, "weights"
            )
            for done, (name, kind) in enumerate(waiting.items(), 1):
                self._offer(name, kind)
                advance(done)
        return super().of(asked)

    def ladder(self, last: Encoding, is_asked: bool) -> list[Rung]:
        def sixteen() -> Choice:
            large = [name for name, weight in self.by_name.items() if weight.array.size >= LEAST_HALVED]
            return self.of(dict.fromkeys(large, "float16"))

        def eight() -> Choice:
            return {**sixteen(), **self.all_in("int8")}

        def four() -> Choice:
            names = sorted(filter(self._may_be_integers, self.by_name), key=lambda name: self.floats[name].size)
            room = SHARE_KEPT_WIDE * sum(self.floats[name].size for name in names)
            # A token takes as long as its layers' weights take to read, so there only tables may stay wide.
            small = [name for name in names if not (self._runs_for_each_token and self.by_name[name].layers)]
            totals = np.cumsum([self.floats[name].size for name in small])
            wide = {name for name, total in zip(small, totals, strict=True) if total <= room}
            return {**sixteen(), **self.of({name: "int8" if name in wide else "int4" for name in names})}

        rungs = [Rung("16 bits", sixteen), Rung("int8", eight), Rung("int4", four)]
        return rungs[: ("float16", "int8", "int4").index(last) + 1]

    def _may_be_integers(self, name: str) -> bool:
        weight = self.by_name.get(name)
        return bool(weight and weight.is_of_a_layer and not weight.is_result and weight.array.size >= LEAST_VALUES)

    def _make(self, name: str, kind: str) -> Encoded | None:
        if kind not in CODES:
            return super()._make(name, kind)
        weight = self.by_name[name]
        if not self._may_be_integers(name) or not np.isfinite(weight.array).all():
            return None
        found = on_a_grid(weight.matrix)
        if not is_whole(weight.array) and (found is None or (found.kind, kind) == ("int8", "int4")):
            rows = self.rows[weight].floats() if weight in self.rows else None
            if kind == "int8" and rows is not None and weight.layers == weight.readers and may_round(weight.shape):
                found = smoothly_fitted(weight.matrix, rows)
            else:
                found = fitted(weight.matrix, kind, rows)
        return found if found and found.stored_bytes < 2 * weight.array.size else None
