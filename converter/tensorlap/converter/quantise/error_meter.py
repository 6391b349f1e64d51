"""Run a model with some of its weights quantised, and measure how far its answers move."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from tensorlap.bundle.tasks import Task
from tensorlap.converter.arrays import Array, Predictor
from tensorlap.converter.quantise.encodings import Choice, Encoded
from tensorlap.converter.quantise.loss import RUINED, Loss, Outputs, loss_of
from tensorlap.converter.sources.model import MODEL_REFUSALS
from tensorlap.converter.verify.reference import Answers

# While it is open, the model runs with these weights in place of its own.
Runner = Callable[[Choice], AbstractContextManager[Predictor]]

RANKING_SAMPLES, RANKING_SAMPLES_IF_LARGE = 8, 2
LARGE = 2**22  # weights


class ErrorMeter:
    def __init__(
        self, running: Runner, answers: Answers, task: Task | None, weight_count: int, is_fitted: bool
    ) -> None:
        """`is_fitted` says that the weights are fitted on every other one of the user's samples."""
        self._is_fitted = is_fitted and answers.cases[0].name is not None
        self.running, self.cases, self._task = running, answers.cases, task
        self.scales = {name: answers.scale(name) for name in answers.cases[0].outputs}
        self.few = RANKING_SAMPLES_IF_LARGE if weight_count > LARGE else RANKING_SAMPLES
        self._known: dict[tuple[int | None, frozenset[tuple[str, Encoded]]], Loss] = {}

    def outputs(self, choice: Choice, samples: int | None = None) -> list[dict[str, Array]]:
        with self.running(choice) as run:
            return [run(case.inputs) for case in self.cases[:samples]]

    def loss(self, choice: Choice, roughly: bool = False) -> Loss:
        """`roughly` takes only the first few samples, which is enough to rank weights by."""
        samples = self.few if roughly else None
        if (key := (samples, frozenset(choice.items()))) not in self._known:
            try:
                self._known[key] = self.loss_in(self.outputs(choice, samples))
            except MODEL_REFUSALS:
                self._known[key] = RUINED
        return self._known[key]

    def loss_in(self, outputs: Sequence[Outputs], against: Sequence[Outputs] | None = None) -> Loss:
        """By default, against the original's."""
        expected = against or [case.outputs for case in self.cases]
        loss = loss_of(outputs, expected[: len(outputs)], self.scales, self._task)
        if not self._is_fitted:
            return loss
        # A mean over them all would flatter it.
        unseen = loss_of(outputs[::2], expected[: len(outputs) : 2], self.scales, self._task)
        return replace(loss, rms=max(loss.rms, unseen.rms), damage=max(loss.damage, unseen.damage))
