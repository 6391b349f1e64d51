"""Score the original and the converted model on all of the user's samples."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from tensorlap.bundle.manifest import Score
from tensorlap.bundle.tasks import classes_output
from tensorlap.common.errors import ConversionError, first_few, summary_of
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Array, Feed, Predictor
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.samples.tally import Tally, progress_bar
from tensorlap.converter.samples.texts import tokenised
from tensorlap.converter.samples.truths import rule_for
from tensorlap.converter.samples.user_samples import UserSamples
from tensorlap.converter.sources.model import MODEL_REFUSALS, LoadedModel
from tensorlap.converter.tasks.outputs import float_outputs, labelled_output

MOST_BATCHED, MOST_BATCHED_VALUES = 64, 2**21
NOTABLE_LOSS = 0.01


class Examiner:
    def __init__(
        self, model: LoadedModel, graph: Graph, samples: UserSamples, output: str | None, announce: Announce
    ) -> None:
        """Raises `Unfitting` if the truth does not fit the model. `output` is the one that the user named, if any."""
        self._model, self._samples, self._announce = model, samples, announce
        self._run_original = model.runner("/CPU:0")
        self._can_batch = False
        [(_, outputs)] = self._answers(self._run_original, [0])
        own = {name: y for name, y in outputs.items() if all(name != each.output for each in model.state)}
        output = output or classes_output(model.task)
        if output is None and samples.labels and (labelled := labelled_output(float_outputs(own), samples.labels)):
            output = labelled.name
        self.rule = rule_for(samples.data_set.truths, {output: own[output]} if output in own else own, samples.labels)
        self.output_of_floats = None if self.rule.kind == "number" else self.rule.output
        ports = [*graph.inputs.values(), graph.outputs[self.rule.output]]
        self._can_batch = (
            not model.state
            and all(x.type.shape and len(x.type.shape) > 1 and x.type.shape[0] is None for x in ports)
            and all(len(x) == 1 for x in [*self._feed(0).values(), own[self.rule.output]])
        )

    @cached_property
    def original(self) -> Tally:
        return self._tally(self._run_original, "Scoring the original")

    def loss(self, run: Predictor, title: str) -> float:
        """The share of the samples that it loses; or the share by which the mean error grows."""
        return self._loss_from(self._tally(run, title).value)

    def score(self, converted: Predictor | None) -> tuple[Score, list[str]]:
        """With what there is to warn of."""
        score = Score(
            output=self.rule.output,
            metric=self.original.metric,
            samples=len(self._samples.data_set),
            original=self.original.value,
            converted=self._tally(converted, "Scoring the converted model").value if converted else None,
        )
        return score, list(self._warnings(score))

    def _warnings(self, score: Score) -> Iterator[str]:
        yield from self.original.doubts(self._samples.image)
        if score.converted is not None and self._loss_from(score.converted) > NOTABLE_LOSS:
            yield "The converted model scores worse than the original. --max-accuracy-loss sets a limit on that."

    def _loss_from(self, value: float) -> float:
        original = self.original.value
        return original - value if self.original.metric == "accuracy" else (value - original) / (original or 1e-30)

    def _tally(self, run: Predictor, title: str) -> Tally:
        count, tally = len(self._samples.data_set), Tally(self.rule)
        advance = progress_bar(title, count, self._announce)
        for index, outputs in self._answers(run, range(count)):
            tally.add(index, outputs)
            advance(index + 1)
        return tally

    def _feed(self, index: int) -> Feed:
        return tokenised(self._samples.data_set.feed(index), self._samples.tokenizers)

    def _answers(self, run: Predictor, indices: range | list[int]) -> Iterator[tuple[int, dict[str, Array]]]:
        state = {each.input: each.initial for each in self._model.state}
        for batch in self._batches(indices):
            first, *others = batch.values()
            feed = (
                {name: np.concatenate([each[name] for each in batch.values()]) for name in first} if others else first
            )
            try:
                outputs = run({**feed, **state})
            except MODEL_REFUSALS as error:
                titles = first_few([self._samples.data_set.title(index) for index in batch])
                raise ConversionError(
                    f"{self._model.name} does not run on {titles}: {summary_of(error)}. Correct or remove that sample."
                ) from error
            state = {each.input: outputs[each.output] for each in self._model.state}
            for row, index in enumerate(batch):
                yield index, {self.rule.output: outputs[self.rule.output][row : row + 1]} if others else outputs

    def _batches(self, indices: range | list[int]) -> Iterator[dict[int, Feed]]:
        """Neighbours of one shape."""
        batch: dict[int, Feed] = {}
        for index in indices:
            feed = self._feed(index)
            first = next(iter(batch.values()), feed)
            room = min(MOST_BATCHED, MOST_BATCHED_VALUES // max(sum(x.size for x in feed.values()), 1))
            is_alike = all(x.shape == first[name].shape for name, x in feed.items())
            if batch and not (self._can_batch and is_alike and len(batch) < room):
                yield batch
                batch = {}
            batch[index] = feed
        yield batch
