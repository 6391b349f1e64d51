"""The end of a search: which recipe held up in the fresh trials, and what it costs elsewhere."""

from tensorlap.common.record import Record
from tensorlap.common.terminal import format_bytes, format_ms
from tensorlap.server.analysis.metrics import trial_values
from tensorlap.server.analysis.results import Result
from tensorlap.server.analysis.statistics import Estimate, clock_error, paired_ratio
from tensorlap.server.records.models import Model
from tensorlap.server.records.recipes import recipe_text
from tensorlap.server.records.runs import Recipe
from tensorlap.server.records.tunings import Goal, Tuning
from tensorlap.server.tuning.code import recipe_code
from tensorlap.server.tuning.search import WORTH_KEEPING, Progress, figure, matches, results_of

GOAL_TITLES: dict[Goal, str] = {"first": "first result", "steady": "steady time", "memory": "GPU memory"}
NOTABLE_COST = 1.15


class Winner(Record):
    recipe: Recipe
    code: str
    file: str


class Outcome(Record):
    headline: str
    notes: list[str]
    confirmation: list[Result]
    winner: Winner | None


def conclude(model: Model, tuning: Tuning, found: Progress) -> Outcome:
    goal, fresh = tuning.goal, results_of(model, tuning.confirmation)
    known = fresh or results_of(model, tuning.tried)
    contenders = [known[key] for key in map(str, found.contenders) if key in known and matches(model, known[key])]
    left_out = f"The budget left no time to try and confirm {found.untried} of the changes. Give it a larger one."
    notes = [left_out] if found.untried else []
    # A backend whose defaults gave no figure was never searched.
    runs = [*(each.result for each in found.attempts if not each.result.recipe.changes), *fresh.values()]
    notes += dict.fromkeys(f"{run.backend_name}: {run.problem}" for run in runs if run.problem)
    if not contenders or contenders[0].recipe != found.contenders[0]:
        headline = (
            "The defaults gave no figure in the fresh trials, so nothing is confirmed. Tune it again."
            if fresh
            else f"No backend gave the right answers and a figure for {GOAL_TITLES[goal]}, so there is nothing to tune."
        )
        return Outcome(headline=headline, notes=notes, confirmation=[*fresh.values()], winner=None)

    defaults = contenders[0]
    best = next(
        rival
        for place, rival in reversed(list(enumerate(contenders)))
        if all(_beats(rival, plainer, goal) for plainer in contenders[:place])
    )
    if best.recipe != found.contenders[-1]:
        notes.append("The search's favourite did not hold up in the fresh trials.")
    if best is defaults:
        lead = "Of what there was time to try, the" if found.untried else "The"
        headline = f"{lead} defaults are best: {best.backend_name}, whose {GOAL_TITLES[goal]} is {_shown(best, goal)}."
    else:
        headline = _gain(defaults, best, goal)
        notes = [*_costs(defaults, best, goal), *notes]
    if best.measured and best.measured.engine.software:
        notes.append("This is a software renderer. Tune again on the devices that your users have.")
    elif defaults.measured and defaults.measured.engine.software:
        notes.append("The gain is over a software renderer, and may vanish on a GPU. Tune again on a device with one.")
    winner = Winner(recipe=best.recipe, code=recipe_code(model, best), file=recipe_text(best.recipe))
    return Outcome(headline=headline, notes=notes, confirmation=[*fresh.values()], winner=winner)


def _ratio(base: Result, new: Result, goal: Goal) -> Estimate:
    """new / base."""
    if goal == "memory" or not base.measured or not new.measured:
        share = (figure(new, goal) or 1) / (figure(base, goal) or 1)
        return Estimate(value=share, low=share, high=share)
    before, after = trial_values(base.measured, goal), trial_values(new.measured, goal)
    count = min(len(before), len(after))
    return paired_ratio(before[:count], after[:count], rounding=clock_error(after, new.measured.engine.clock_ms))


def _beats(rival: Result, best: Result, goal: Goal) -> bool:
    share = _ratio(best, rival, goal)
    return share.value < WORTH_KEEPING and share.high is not None and share.high < 1


def _gain(defaults: Result, best: Result, goal: Goal) -> str:
    share = _ratio(defaults, best, goal)
    against = f"{_shown(defaults, goal)} with the defaults on {defaults.backend_name}"
    if goal == "memory":
        peak = format_bytes(best.summary.gpu_peak_bytes or 0 if best.summary else 0)
        return f"{best.backend_name} holds {_shown(best, goal)} between inferences (peak: {peak}), against {against}."
    interval = f"{1 / (share.high or 1):.2f} to {1 / (share.low or 1):.2f}"
    return (
        f"{best.backend_name} has a {GOAL_TITLES[goal]} of {_shown(best, goal)}, against {against}: "
        f"{1 / share.value:.3g} times as fast (95% interval: {interval})."
    )


def _costs(defaults: Result, best: Result, goal: Goal) -> list[str]:
    return [
        f"The price: its {title} is {_shown(best, other)}, up from {_shown(defaults, other)}."
        for other, title in GOAL_TITLES.items()
        if other != goal and figure(defaults, other) and _ratio(defaults, best, other).value > NOTABLE_COST
    ]


def _shown(result: Result, goal: Goal) -> str:
    return (format_bytes if goal == "memory" else format_ms)(figure(result, goal) or 0)
