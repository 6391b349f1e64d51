"""What quantising changes in any draft."""

from collections.abc import Mapping
from dataclasses import replace

from tensorlap.converter.quantise.encodings import Choice, Packed
from tensorlap.converter.quantise.offers import Offers
from tensorlap.converter.quantise.plan import Quantised, Quantiser
from tensorlap.converter.targets.packing import Draft
from tensorlap.converter.targets.target import DraftContext
from tensorlap.converter.verify.reference import Answers


def quantise(offers: Offers, draft: Draft, answers: Answers, context: DraftContext) -> Quantised:
    quantiser = Quantiser(offers, answers, draft.task, context.options.write, context.announce, context.examiner)
    return quantiser.quantised(context.model.as_published)


def with_price(draft: Draft, quantised: Quantised) -> Draft:
    """All but how its weights are written."""
    if noise := quantised.noise:
        tolerance, rms_tolerance = noise.tolerances(draft.tolerance)
        added = tolerance - draft.tolerance
        draft = replace(draft, tolerance=tolerance, rms_tolerance=rms_tolerance, rounding_tolerance=added)
    return replace(
        draft,
        cases=quantised.cases,
        against="quantised" if quantised.cases[0].quantised else "python",
        quantisation=quantised.report,
        warnings=[*draft.warnings, *quantised.warnings],
        running=quantised.running,
    )


def packed_in(choice: Choice) -> Mapping[str, Packed]:
    return {name: each for name, each in choice.items() if isinstance(each, Packed)}
