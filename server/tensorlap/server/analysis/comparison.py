"""Is the new run slower than the base? The same sums serve the page, `bench --baseline` and `compare`."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from tensorlap.common.errors import UserError
from tensorlap.common.record import Record
from tensorlap.common.terminal import format_factor, format_slowdown
from tensorlap.server.analysis.metrics import CACHE_TITLES, METRIC_TITLES, PACES, Metric, first_cache, trial_values
from tensorlap.server.analysis.results import Result, named_apart
from tensorlap.server.analysis.statistics import CLEAR_LEAD, Estimate, clock_error, estimate, paired_ratio, ratio
from tensorlap.server.records.runs import Measured

DEFAULT_THRESHOLD = 0.10
MORE_TRIALS = "Run both again with more trials: `--trials`, or on the page under More options."

Finding = Literal["slower", "slightly_slower", "faster", "same", "unclear"]


class Change(Record):
    subject: str
    metric: Metric
    base_ms: float
    new_ms: float
    ratio: Estimate
    finding: Finding
    words: str


class Comparison(Record):
    verdict: str
    changes: list[Change]
    warnings: list[str]
    broken: list[str]  # the new runs that are wrong or failed

    @property
    def fails(self) -> bool:
        return bool(self.broken) or any(change.finding == "slower" for change in self.changes)


def compare(pairs: Sequence[tuple[Result, Result]], threshold: float = DEFAULT_THRESHOLD) -> Comparison:
    several_models = len({new.model for _, new in pairs}) > 1
    figures, warnings, broken = [], [], []
    named = named_apart([run for pair in pairs for run in pair])
    for base, new in zip(named[::2], named[1::2], strict=True):
        subject = f"{new.model} on {new.backend_name}" if several_models else new.backend_name
        if base.recipe.pair != new.recipe.pair:
            subject = f"{new.backend_name} against {base.backend_name}"
        if new.outcome.verdict in ("wrong", "failed"):
            broken.append(subject)
        if base.measured and new.measured and base.outcome.verdict == new.outcome.verdict == "ok":
            outcomes, took_turns = (base.measured, new.measured), base.benchmark == new.benchmark
            figures += [(subject, metric, outcomes, took_turns) for metric in _comparable(*outcomes)]
            warnings += _differences(base, new)
        else:
            verdicts = f"the base run is {base.outcome.verdict} and the new one {new.outcome.verdict}"
            warnings.append(f"{subject} is not compared: {verdicts}.")
    changes = []
    for subject, metric, outcomes, took_turns in figures:
        before, after = sides = [trial_values(each, metric) for each in outcomes]
        method = paired_ratio if took_turns and len(before) == len(after) else ratio
        rounding = math.hypot(*map(clock_error, sides, (each.engine.clock_ms for each in outcomes)))
        change = method(before, after, len(figures), rounding)
        changes.append(_change(subject, metric, before, after, change, threshold))
    is_one_version = all(base.bundle == new.bundle for base, new in pairs)
    return Comparison(
        verdict=_verdict(changes, broken, threshold, "run" if is_one_version else "version"),
        changes=changes,
        warnings=list(dict.fromkeys(warnings)),
        broken=broken,
    )


def _comparable(base: Measured, new: Measured) -> list[Metric]:
    """A warm start is never compared with a cold one. Repeat visits stand in where first visits cannot tell."""

    def have_intervals(metric: Metric) -> bool:
        return all(trial_values(each, metric)[1:] for each in (base, new))

    paces = [metric for metric in PACES if trial_values(base, metric) and trial_values(new, metric)]
    are_alike = (first_cache(base) == "warm") == (first_cache(new) == "warm")
    if are_alike and (have_intervals("first") or not have_intervals("repeat")):
        return ["first", "steady", *paces]
    return ["repeat", "steady", *paces] if have_intervals("repeat") else ["steady", *paces]


def pair_up(base: Sequence[Result], new: Sequence[Result]) -> tuple[list[tuple[Result, Result]], list[Result]]:
    """Pairs by runtime and backend, and by model's name if a side has several. Also returns the runs left over."""
    by_name = any(len({run.model for run in side}) > 1 for side in (base, new))

    def key(run: Result) -> str:
        subject = ">".join(run.recipe.chain) or str(run.recipe.pair)
        subject += f" ({', '.join([str(run.lab), *run.recipe.changes])})" if run.lab else ""
        return f"{run.model} on {subject}" if by_name else subject

    for title, side in (("base", base), ("new", new)):
        for subject, count in Counter(map(key, side)).items():
            if count > 1:
                raise UserError(
                    f"The {title} results hold {count} runs of {subject}, and it is not clear which to compare. "
                    "Give a file from one `tensorlap bench --json`, or from `tensorlap export --run ID`."
                )
    bases, news = {key(run): run for run in base}, {key(run): run for run in new}
    if not bases.keys() & news.keys():
        runtimes = ",".join(dict.fromkeys(run.recipe.runtime for run in base)) or "all"
        raise UserError(
            f"The base results ({', '.join(bases) or 'none'}) and the new ones ({', '.join(news) or 'none'}) "
            "have nothing in common. Run the new model as the base was run, with "
            f"--runtimes {runtimes} and the same --backends."
        )
    alone = [run for run in [*base, *new] if key(run) not in bases.keys() & news.keys()]
    return [(bases[subject], run) for subject, run in news.items() if subject in bases], alone


def _judge(change: Estimate, threshold: float) -> Finding:
    if change.low is None or change.high is None:
        return "unclear"
    if change.low > 1:
        return "slower" if change.value > 1 + threshold else "slightly_slower"
    if change.high < 1:
        return "faster"
    return "same" if change.high <= 1 + threshold else "unclear"


def _is_far_from_one(change: Estimate) -> bool:
    return max(change.value, 1 / change.value) >= CLEAR_LEAD


def _change(
    subject: str, metric: Metric, base: list[float], new: list[float], change: Estimate, threshold: float
) -> Change:
    finding = _judge(change, threshold)
    gap = format_slowdown(change.value) if change.value > 1 else f"{format_factor(1 / change.value)} as fast"
    doubt = "too few trials to be sure" if change.low else "by one trial"
    unclear = "cannot tell" if change.low else "cannot tell from one trial"
    words = {
        "slower": gap,
        "slightly_slower": f"{gap}, within the threshold",
        "faster": gap,
        "same": "no slower",
        "unclear": f"seems {gap} ({doubt})" if _is_far_from_one(change) else unclear,
    }
    return Change(
        subject=subject,
        metric=metric,
        base_ms=estimate(base).value,
        new_ms=estimate(new).value,
        ratio=change,
        finding=finding,
        words=words[finding],
    )


def _verdict(changes: list[Change], broken: list[str], threshold: float, thing: str) -> str:
    def told(some: Iterable[Change]) -> str:
        return "; ".join(f"{each.subject}, {METRIC_TITLES[each.metric]}: {each.words}" for each in some)

    def those(finding: Finding) -> str:
        return told(change for change in changes if change.finding == finding)

    sentences = [f"The new {thing} is wrong or fails on {', '.join(broken)}."] if broken else []
    unclear = sum(change.finding == "unclear" for change in changes)
    if not changes:
        sentences.append("No times could be compared.")
    elif those("slower"):
        sentences.append(f"The new run is slower. {those('slower')}.")
    elif seeming := [change for change in changes if change.finding == "unclear" and _is_far_from_one(change.ratio)]:
        sentences.append(f"{told(seeming)}. {MORE_TRIALS}")
    elif unclear:
        sentences.append(
            f"No slowdown is shown, but for {unclear} of {len(changes)} figures the data cannot tell whether there "
            f"is one over {threshold:.0%}. {MORE_TRIALS}"
        )
    else:
        sentences.append(f"No slowdown over {threshold:.0%}.")
    if those("faster"):
        sentences.append(f"{those('faster')}.")
    return " ".join(sentences)


def _differences(base: Result, new: Result) -> list[str]:
    warnings = []
    if base.model != new.model:
        warnings.append(f"The models differ. Base: {base.model}. New: {new.model}.")
    if base.device_name != new.device_name:
        warnings.append(
            f"The devices differ, so the ratios compare devices too. Base: {base.device_name}. New: {new.device_name}."
        )
    elif base.label and new.label and base.label != new.label:
        warnings.append(f"The labels differ, so the devices may too. Base: {base.label}. New: {new.label}.")
    if base.device_name == new.device_name and base.benchmark != new.benchmark:
        warnings.append(
            "The runs did not take turns, so a change in the machine's load between them looks like a change in the "
            "model. To gate on a result, use `tensorlap bench NEW --baseline OLD`."
        )
    if (base.recipe.flags, base.recipe.steps) != (new.recipe.flags, new.recipe.steps):
        before, after = (", ".join(run.recipe.changes) or "the defaults" for run in (base, new))
        warnings.append(f"The runs set different TF.js flags or other settings. Base: {before}. New: {after}.")
    states = [CACHE_TITLES[run.summary.first_cache] for run in (base, new) if run.summary]
    if states.count("warm") == 1:
        warnings.append(
            f"The first results are not compared: the base run's was {states[0]}, the new one's {states[1]}."
        )
    return warnings
