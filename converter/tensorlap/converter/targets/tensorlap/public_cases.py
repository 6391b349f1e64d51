"""Generated cases for a shipped page to check a visitor's device by, where all the others are the user's own.

For any other model, TF.js's cpu backend works out such answers on the spot.
"""

from dataclasses import replace

from tensorlap.common.errors import ConversionError
from tensorlap.converter.quantise.plan import Quantised
from tensorlap.converter.quantise.rounding import noise_between
from tensorlap.converter.samples.calibration import with_lifelike_feeds
from tensorlap.converter.samples.generated import Sampler
from tensorlap.converter.samples.model_slots import slots_of
from tensorlap.converter.sources.model import MODEL_REFUSALS
from tensorlap.converter.targets.packing import PublicCases
from tensorlap.converter.targets.target import DraftContext
from tensorlap.converter.verify.reference import collect_answers

MOST_CASES = 4
LOOSEST_TOLERANCE = 0.5


def public_cases(quantised: Quantised, sampler: Sampler, context: DraftContext) -> PublicCases | None:
    """None if the reference has some already, or if generated inputs do not suit the model."""
    model, names = context.model, [case.name for case in quantised.cases]
    # State carries something of each sample into those that follow it.
    if not any(names) or (None in names and not model.state):
        return None
    own = replace(context.user_samples, feeds=())
    feeds = with_lifelike_feeds(own, slots_of(model, context.graph), sampler).feeds[:MOST_CASES]
    try:
        answers = collect_answers(model, context.graph, sampler, feeds, quantising=True)
        with quantised.running() as run:
            cases = [replace(case, quantised=run(case.inputs)) for case in answers.cases]
        with quantised.running_unrounded() as run:
            plain = [run(case.inputs) for case in cases]
    except (ConversionError, *MODEL_REFUSALS):
        return None
    if not quantised.noise:
        return PublicCases(cases, answers.tolerance, None)
    scales = {name: answers.scale(name) for name in cases[0].outputs}
    noise = noise_between([case.quantised or {} for case in cases], plain, scales)
    tolerance, rms_tolerance = noise.tolerances(answers.tolerance)
    return PublicCases(cases, tolerance, rms_tolerance) if tolerance <= LOOSEST_TOLERANCE else None
