"""Run a model with some of its weights quantised, and measure how far its answers move."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager

import numpy as np

from tensorlap.converter.arrays import Array, Predictor
from tensorlap.converter.quantise.encodings import Packed, decode
from tensorlap.converter.verify.reference import MODEL_REFUSALS, Answers, relative_error

Outputs = dict[str, Array]
# While it is open, the model runs with these weights in place of its own.
Substitute = Callable[[Mapping[str, Array]], AbstractContextManager[Predictor]]

WORST = 1e9  # stands for infinity, which JSON lacks


class ErrorMeter:
    def __init__(self, substitute: Substitute, answers: Answers) -> None:
        self._substitute, self._cases = substitute, answers.cases
        self._scales = {name: answers.scale(name) for name in answers.cases[0].outputs}

    def outputs(self, packed: Mapping[str, Packed]) -> list[Outputs]:
        with self._running(packed) as run:
            return [run(case.inputs) for case in self._cases]

    def error(self, packed: Mapping[str, Packed], limit: float = WORST, samples: int | None = None) -> float:
        """On the first so many `samples`. It stops at one that is past `limit`."""
        worst = 0.0
        with self._running(packed) as run:
            for case in self._cases[:samples]:
                try:
                    worst = max(worst, self._loss(run(case.inputs), case.outputs))
                except MODEL_REFUSALS:
                    return WORST
                if worst > limit:
                    break
        return worst

    def error_of(self, outputs: Sequence[Outputs]) -> float:
        return max(self._loss(found, case.outputs) for found, case in zip(outputs, self._cases, strict=True))

    def top1_agreement(self, outputs: Sequence[Outputs]) -> float | None:
        """Of the first output that could be a classifier's: a row of scores for each item."""
        for name, first in self._cases[0].outputs.items():
            if first.dtype.kind not in "biuO" and first.ndim == 2 and first.shape[1] > 1 and len(first):
                pairs = [(found[name], case.outputs[name]) for found, case in zip(outputs, self._cases, strict=True)]
                if all(a.shape == b.shape for a, b in pairs):
                    return float(np.concatenate([a.argmax(1) == b.argmax(1) for a, b in pairs]).mean())
        return None

    @contextmanager
    def _running(self, packed: Mapping[str, Packed]) -> Iterator[Predictor]:
        with self._substitute({name: decode(each) for name, each in packed.items()}) as run:
            yield run

    def _loss(self, found: Outputs, expected: Outputs) -> float:
        return max(loss(found[name], expected[name], scale) for name, scale in self._scales.items())


def loss(found: Array, expected: Array, scale: float) -> float:
    """For integers and text, the share that differ. Mirrored in web/src/measure/realm/compare.ts."""
    if found.shape != expected.shape:
        return 1.0
    if expected.dtype.kind in "biuO":
        return float(np.mean(found != expected)) if expected.size else 0.0
    return min(relative_error(found, expected, scale), WORST)
