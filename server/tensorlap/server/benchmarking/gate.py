"""Judge a headless benchmark by what was demanded of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from uuid import UUID

from tensorlap.server.analysis.agreement import Agreement
from tensorlap.server.analysis.budget import Budget, Spending, check_budgets
from tensorlap.server.analysis.comparison import compare
from tensorlap.server.analysis.results import Result, named_apart
from tensorlap.server.exports.document import (
    Block,
    Heading,
    Note,
    budget_blocks,
    comparison_blocks,
    method_blocks,
    model_blocks,
    side_by_side_blocks,
)
from tensorlap.server.exports.html_report import Remark
from tensorlap.server.exports.profile_blocks import profile_blocks
from tensorlap.server.records.backends import GPU_BACKENDS
from tensorlap.server.records.models import Model
from tensorlap.server.records.runtimes import Runtime


@dataclass(frozen=True)
class Demands:
    every_backend: bool  # the user named the backends, so a missing one is a failure
    gpu: bool
    budgets: Sequence[Budget]
    threshold: float | None  # set if the first model is a baseline for the second
    runtimes: Sequence[Runtime] = ()  # those that the user named, each of which must run every model


@dataclass(frozen=True)
class Assessment:
    blocks: list[Block]
    passed: bool  # whether all demands are met
    spendings: list[Spending]
    agreements: list[Agreement]
    verdicts: list[Remark]  # on the baseline and the budgets


def assess(
    models: Sequence[Model],
    results: Sequence[Result],
    demands: Demands,
    agreement_of: Callable[[UUID, UUID, str], Agreement | None] = lambda *_: None,
) -> Assessment:
    """`results` are model by model, as the page posts them."""
    results = named_apart(results)
    each = len(results) // len(models)
    groups = [(model, results[index * each : (index + 1) * each]) for index, model in enumerate(models)]
    baselines = 0 if demands.threshold is None else 1
    blocks: list[Block] = []
    if len(groups) > 1 and not baselines:
        blocks += side_by_side_blocks(groups)
    else:
        for index, (model, runs) in enumerate(groups):
            title = f"{model.name} ({'baseline, ' if index < baselines else ''}version {model.id[:8]})"
            blocks += model_blocks(title, model, runs)
    blocks += method_blocks(results)
    for model, runs in groups:
        if profiled := list(profile_blocks(runs)):
            blocks += [Heading(f"The profile of {model.name} (version {model.id[:8]})")] if groups[1:] else []
            blocks += profiled

    # A baseline's own faults are not the new version's.
    judged = [run for _, runs in groups[baselines:] for run in runs]
    accepted = ("ok",) if demands.every_backend else ("ok", "unavailable")
    passed = all(run.outcome.verdict in accepted or run.is_declined for run in judged)
    passed &= any(run.measured for run in judged)
    for _, runs in groups[baselines:]:
        passed &= {run.recipe.runtime for run in runs if run.measured}.issuperset(demands.runtimes)
    if demands.gpu and (lacking := [run.backend_name for run in judged if _lacks_gpu(run)]):
        blocks.append(f"A GPU was required, and {', '.join(dict.fromkeys(lacking))} ran without one.")
        passed = False
    agreements: list[Agreement] = []
    spendings: list[Spending] = []
    verdicts = []
    if demands.threshold is not None:
        pairs = list(zip(groups[0][1], groups[1][1], strict=True))
        comparison = compare(pairs, demands.threshold)
        found = (agreement_of(old.id, new.id, new.backend_name) for old, new in pairs)
        agreements = [agreement for agreement in found if agreement]
        blocks += [*comparison_blocks(comparison), Note(said := _in_words(agreements))]
        versions = f"Version {models[1].id[:8]} against its baseline, {models[0].id[:8]}."
        verdicts += [
            Remark(f"{versions} {comparison.verdict}", "bad" if comparison.fails else "plain"),
            *map(Remark, said),
        ]
        passed &= not comparison.fails
    for model, runs in groups[baselines:] if demands.budgets else ():
        own = check_budgets(demands.budgets, model, runs, agreements)
        blocks += budget_blocks(f"Budgets for {model.name}", own)
        spendings += own
    verdicts += map(_remark_on, spendings)
    return Assessment(blocks, passed and all(each.met for each in spendings), spendings, agreements, verdicts)


def _remark_on(spent: Spending) -> Remark:
    text = f"{spent.subject}: {spent.measured}, which {'meets' if spent.met else 'misses'} its budget of {spent.limit}."
    return Remark(text, "good" if spent.met else "bad")


def _in_words(agreements: Sequence[Agreement]) -> list[str]:
    subjects: dict[str, list[str]] = {}
    for each in agreements:
        subjects.setdefault(str(each), []).append(each.subject)
    lines = [f"{words} ({', '.join(backends)})." for words, backends in subjects.items()]
    return lines or ["Their answers were not compared: they take different inputs, or one of them did not run."]


def _lacks_gpu(run: Result) -> bool:
    return run.recipe.backend in GPU_BACKENDS and run.measured is not None and run.measured.engine.software
