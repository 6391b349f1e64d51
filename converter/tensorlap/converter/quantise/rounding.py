"""Choose the layers that round their input, and work out how far a right backend can then be from the reference.

Two right implementations differ in their floats' last digits. Now and then that rounds a value the other way, which
changes the next layer's input enough to round many more the other way. In a deep model the two end up with unrelated
rounding errors. So if rounding moves an output by D, they can be √2 × D apart, and the tolerance is set from D.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from tensorlap.common.progress import Announce
from tensorlap.converter.differences import relative_error
from tensorlap.converter.quantise.activations import may_round, roundings_of
from tensorlap.converter.quantise.encodings import Choice, Encoded
from tensorlap.converter.quantise.error_meter import ErrorMeter
from tensorlap.converter.quantise.integer_offers import IntegerOffers
from tensorlap.converter.quantise.loss import Outputs
from tensorlap.converter.quantise.matrices import IntegerMatrix
from tensorlap.converter.quantise.search import Limit, within_budget
from tensorlap.converter.samples.tally import progress_bar

# √2, and nearly as much again, since an error that is measured on a few values varies from one draw to the next.
TOLERANCE_FOR_NOISE = 2.5
# What rounding may add. It must leave tolerances that a faulty kernel cannot hide in.
MOST_NOISE = Limit(error=0.1, damage=0.045)
# A layer takes the longest block that changes its own output by at most the first of these that the model bears.
CHANGES = (0.04, 0.02, 0.012)


@dataclass(frozen=True)
class Noise:
    """What rounding adds to an output, as shares of its largest value."""

    largest: float
    rms: float

    def tolerances(self, own: float) -> tuple[float, float]:
        """For the largest difference and for the root mean square, of a model whose tolerance was `own`."""
        return own + TOLERANCE_FOR_NOISE * self.largest, own + TOLERANCE_FOR_NOISE * self.rms


@dataclass(frozen=True)
class Rounded:
    choice: Choice
    noise: Noise | None = None


def with_rounding(
    choice: Choice, offers: IntegerOffers, meter: ErrorMeter, limit: Limit, announce: Announce
) -> Rounded:
    """The whole loss stays within `limit`."""
    ways = {
        name: roundings_of(each, offers.rows[offers.by_name[name]].floats())
        for name, each in choice.items()
        if isinstance(each, IntegerMatrix) and may_round(each.codes.shape) and offers.by_name[name] in offers.rows
    }
    ways = {name: changes for name, changes in ways.items() if min(changes.values()) <= CHANGES[0]}
    if not ways:
        return Rounded(choice)
    announce("Choosing the layers that round their input")
    plain = meter.outputs(choice)

    def changing_at_most(most: float) -> Choice:
        return {
            name: next((way for way, change in changes.items() if change <= most), [*changes][-1])
            for name, changes in ways.items()
        }

    @cache
    def tried(items: frozenset[tuple[str, Encoded]]) -> tuple[float, Noise]:
        """With the share of the limits that it uses."""
        outputs = meter.outputs(dict(items))
        noise = noise_between(outputs, plain, meter.scales)
        used = MOST_NOISE.used_by(replace(meter.loss_in(outputs, plain), error=noise.largest))
        return used if limit.used_by(meter.loss_in(outputs)) <= 1 else np.inf, noise

    def used_by(found: Choice) -> float:
        return 0 if found == choice else tried(frozenset(found.items()))[0]

    everywhere = ({**choice, **changing_at_most(most)} for most in CHANGES)
    chosen: Choice | None = next((each for each in everywhere if used_by(each) <= 1), None)
    if chosen is None:
        rounding = changing_at_most(CHANGES[-1])
        gains = {name: offers.floats[name].size for name in rounding}
        chosen = within_budget(choice, rounding, _harms(rounding, offers, meter, announce), gains, used_by)
    return Rounded(chosen, None if chosen == choice else tried(frozenset(chosen.items()))[1])


def _harms(rounding: Choice, offers: IntegerOffers, meter: ErrorMeter, announce: Announce) -> dict[str, float]:
    advance, harms = progress_bar("Trying rounded inputs", len(rounding), announce, "layers"), {}
    for name, each in rounding.items():
        with offers.rounding_alone({name: each}) as run:
            harms[name] = MOST_NOISE.used_by(meter.loss_in([run(case.inputs) for case in meter.cases[: meter.few]]))
        advance(len(harms))
    return harms


def noise_between(found: Sequence[Outputs], expected: Sequence[Outputs], scales: Mapping[str, float]) -> Noise:
    """Infinite if any integer or shape differs, since a backend must give those exactly."""
    pairs = [(ours[name], theirs[name], name) for ours, theirs in zip(found, expected, strict=True) for name in scales]
    if (largest := max(relative_error(ours, theirs, scales[name]) for ours, theirs, name in pairs)) == np.inf:
        return Noise(np.inf, np.inf)
    differences = [
        (ours - theirs)[np.isfinite(theirs)] / scales[name] for ours, theirs, name in pairs if theirs.dtype.kind == "f"
    ]
    return Noise(largest, max((float(np.sqrt(np.square(each).mean())) for each in differences if each.size), default=0))
