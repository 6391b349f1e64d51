"""A model's score on samples whose truth is known, added up one sample at a time."""

import time
from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np

from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Array
from tensorlap.converter.samples.truths import Rule, Unfitting

BAR_LENGTH, BAR_SECONDS = 20, 0.5
WORST = 1e30  # stands for infinity, which JSON lacks


class Tally:
    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._count = 0
        # A lone score is a share or a logit. Only all of them tell which, so it is counted as either.
        self._totals, self._are_shares = {"share": 0.0, "logit": 0.0}, True
        self.classes_given: set[int] = set()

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
            self.classes_given.update(np.unique(answers).tolist())


def progress_bar(title: str, total: int, announce: Announce) -> Callable[[int], None]:
    """Gives a function of how many are done. In a log each step is a line, so there are few."""
    shown, shown_at = 0, time.monotonic()
    announce(f"{title} on {total:,} samples")

    def advance(done: int) -> None:
        nonlocal shown, shown_at
        if (filled := done * BAR_LENGTH // total) > shown and time.monotonic() - shown_at > BAR_SECONDS:
            shown, shown_at = filled, time.monotonic()
            announce(f"{title} {'█' * filled}{'░' * (BAR_LENGTH - filled)} {done:,} of {total:,}")

    return advance
