"""Give each weight the smallest encoding that keeps the whole model within a limit.

Each weight's harm is measured alone. Independent errors add up as their squares, so weights are taken in the order of
harm done for bytes saved until that sum fills the budget, and then the whole is checked. Keeping whatever passes a
check of the whole would give smaller files, but only by picking errors that cancel on these very samples.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tensorlap.common.progress import Announce
from tensorlap.converter.quantise.encodings import Choice, Encoded
from tensorlap.converter.quantise.error_meter import ErrorMeter
from tensorlap.converter.quantise.loss import WORST, Loss
from tensorlap.converter.samples.tally import progress_bar

RETREAT, MAX_RETREATS = 0.7, 20
HEADROOM = 0.99  # leaves room for a backend's own rounding


@dataclass(frozen=True)
class Limit:
    error: float = WORST
    damage: float = WORST

    def used_by(self, loss: Loss) -> float:
        """Above 1, the loss is too large."""
        return max(loss.error / self.error / HEADROOM, loss.damage / self.damage)


@dataclass(frozen=True)
class Rung:
    """One encoding of all the weights that can take it."""

    title: str
    offers: Callable[[], Choice]  # it may be slow, and is asked only if need be


def search(
    ladder: Sequence[Rung], sizes: Mapping[str, int], meter: ErrorMeter, limit: Limit, announce: Announce
) -> Choice:
    """The ladder goes from the most bits to the fewest. Each rung has all the weights that those before it have."""
    if not ladder:
        return {}
    *wider, rung = ladder
    if limit.used_by(meter.loss(offers := rung.offers())) <= 1:
        return offers
    base = search(wider, sizes, meter, limit, announce)
    smaller = {name: each for name, each in offers.items() if each is not base.get(name)}
    advance = progress_bar(f"Trying {rung.title}", len(smaller), announce, "weights")
    harms = {}
    for name, each in smaller.items():
        harms[name] = limit.used_by(meter.loss({name: each}, roughly=True))
        advance(len(harms))
    return within_budget(base, smaller, harms, sizes, lambda choice: limit.used_by(meter.loss(choice)))


def within_budget(
    base: Choice,
    offers: Choice,
    harms: Mapping[str, float],
    gains: Mapping[str, int],
    used_by: Callable[[Choice], float],
) -> Choice:
    """`base` with as many of the offers as keep `used_by` within 1. `harms` has what each uses alone."""
    order = sorted(offers, key=lambda name: harms[name] ** 2 / gains[name])
    budget = 1 - used_by(base) ** 2
    for _ in range(MAX_RETREATS):
        taken: dict[str, Encoded] = {}
        spent = 0.0
        for name in order:
            if spent + harms[name] ** 2 <= budget:
                taken[name], spent = offers[name], spent + harms[name] ** 2
        if not taken or used_by({**base, **taken}) <= 1:
            return {**base, **taken}
        budget = spent * RETREAT
    return base
