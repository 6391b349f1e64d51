"""A model's score on samples whose truth is known, added up one sample at a time."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

import numpy as np

from tensorlap.bundle.images import ImagePreprocessing
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Array
from tensorlap.converter.samples.truths import Rule, Unfitting

BAR_LENGTH, BAR_SECONDS = 20, 0.5
NEAR_CHANCE = 0.1  # of the way from chance to perfect
WORST = 1e30  # stands for infinity, which JSON lacks


class Tally:
    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._count = 0
        # A lone score is a share or a logit. Only all of them tell which, so it is counted as either.
        self._totals, self._are_shares = {"share": 0.0, "logit": 0.0}, True
        self._classes_given: set[int] = set()

    @property
    def metric(self) -> Literal["accuracy", "mean_error"]:
        return "mean_error" if self._rule.kind == "values" else "accuracy"

    @property
    def value(self) -> float:
        found = self._totals["share" if self._are_shares else "logit"] / self._count
        return found if np.isfinite(found) else WORST

    def add(self, index: int, outputs: Mapping[str, Array]) -> None:
        rule = self._rule
        y, truth = outputs[rule.output], rule.truths[index]
        answers = (y.argmax(rule.axis) if rule.kind == "highest" else y).ravel()
        if truth.size not in (1, answers.size):
            raise Unfitting(f"Sample {index + 1} has {truth.size} true values for {answers.size} answers. Correct it.")
        self._count += answers.size
        if rule.kind == "values":
            self._totals["share"] += float(np.abs(answers.astype(np.float64) - truth).sum())
        elif rule.kind == "threshold":
            self._are_shares &= bool(((answers >= 0) & (answers <= 1)).all())
            for reading, threshold in (("share", 0.5), ("logit", 0)):
                self._totals[reading] += int((((answers > threshold) == truth) & ~np.isnan(answers)).sum())
        elif not np.isnan(y).any():
            self._totals["share"] += int((answers == truth).sum())
            self._classes_given.update(np.unique(answers).tolist())

    def doubts(self, image: ImagePreprocessing | None) -> Iterator[str]:
        """A score that a model could get without reading its input more likely shows a fault in the samples."""
        rule, value = self._rule, self.value
        suspects = f"--image-range (it is {image.range}), --image-channels and" if image else "the samples' scale and"
        advice = f"Check {suspects} the order of the classes."
        chance = 1 / (rule.classes or np.inf)
        if rule.classes and value < chance + NEAR_CHANCE * (1 - chance):
            yield f"The model is right on {value:.1%} of the samples, and chance is {chance:.1%}. {advice}"
        elif len(self._classes_given) == 1 and value < 1:
            yield f"The model gives every sample the same class. {advice}"
        elif rule.kind == "values" and value > (guessing := _error_of_the_mean(rule.truths)) > 0:
            yield (
                f"The model's mean error is {value:.3g}, and always answering the mean has {guessing:.3g}. "
                "Check --truth, the samples' scale and the order of any columns."
            )


def _error_of_the_mean(truths: Sequence[Array]) -> float:
    count = sum(each.size for each in truths)
    mean = sum(float(each.sum(dtype=np.float64)) for each in truths) / count
    return sum(float(np.abs(each - mean).sum()) for each in truths) / count


def progress_bar(title: str, total: int, announce: Announce, items: str = "samples") -> Callable[[int], None]:
    """Gives a function of how many are done. In a log each step is a line, so there are few."""
    shown, shown_at = 0, time.monotonic()
    announce(f"{title} on {total:,} {items}")

    def advance(done: int) -> None:
        nonlocal shown, shown_at
        if (filled := done * BAR_LENGTH // total) > shown and time.monotonic() - shown_at > BAR_SECONDS:
            shown, shown_at = filled, time.monotonic()
            announce(f"{title} {'█' * filled}{'░' * (BAR_LENGTH - filled)} {done:,} of {total:,}")

    return advance
