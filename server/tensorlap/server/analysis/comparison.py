"""Is the new run slower than the base? The same sums serve the page, `bench --baseline` and `compare`."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from tensorlap.common.errors import UserError
from tensorlap.common.record import Record
from tensorlap.server.analysis.metrics import METRIC_TITLES, Metric, trial_values
from tensorlap.server.analysis.results import Result, named_apart
from tensorlap.server.analysis.statistics import Estimate, clock_error, estimate, paired_ratio, ratio

DEFAULT_THRESHOLD = 0.10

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
    timed, warnings, broken = [], [], []
    named = named_apart([run for pair in pairs for run in pair])
    for base, new in zip(named[::2], named[1::2], strict=True):
        subject = f"{new.model} on {new.backend_name}" if several_models else new.backend_name
        if base.recipe.pair != new.recipe.pair:
            subject = f"{new.backend_name} against {base.backend_name}"
        if new.outcome.verdict in ("wrong", "failed"):
            broken.append(subject)
        if base.measured and new.measured and base.outcome.verdict == new.outcome.verdict == "ok":
            timed.append((subject, base.measured, new.measured, base.benchmark == new.benchmark))
            warnings += _differences(base, new)
        else:
            verdicts = f"the base run is {base.outcome.verdict} and the new one {new.outcome.verdict}"
            warnings.append(f"{subject} is not compared: {verdicts}.")
    family = len(timed) * len(METRIC_TITLES)
    changes = []
    for subject, base_outcome, new_outcome, took_turns in timed:
        for metric in METRIC_TITLES:
            before, after = trial_values(base_outcome, metric), trial_values(new_outcome, metric)
            method = paired_ratio if took_turns and len(before) == len(after) else ratio
            rounding = math.hypot(
                clock_error(before, base_outcome.engine.clock_ms), clock_error(after, new_outcome.engine.clock_ms)
            )
            changes.append(_change(subject, metric, before, after, method(before, after, family, rounding), threshold))
    return Comparison(
        verdict=_verdict(changes, broken, threshold),
        changes=changes,
        warnings=list(dict.fromkeys(warnings)),
        broken=broken,
    )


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


def _change(
    subject: str, metric: Metric, base: list[float], new: list[float], change: Estimate, threshold: float
) -> Change:
    finding = _judge(change, threshold)
    words = {
        "slower": f"{change.value - 1:.0%} slower",
        "slightly_slower": f"{change.value - 1:.0%} slower, within the threshold",
        "faster": f"{1 / change.value:.2f} times as fast",
        "same": "no slower",
        "unclear": "cannot tell" if change.low else "cannot tell from one trial",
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


def _verdict(changes: list[Change], broken: list[str], threshold: float) -> str:
    def those(finding: Finding) -> str:
        alike = [change for change in changes if change.finding == finding]
        return "; ".join(f"{c.subject}, {METRIC_TITLES[c.metric]}: {c.words}" for c in alike)

    sentences = [f"The new version is wrong or fails on {', '.join(broken)}."] if broken else []
    unclear = sum(change.finding == "unclear" for change in changes)
    if not changes:
        sentences.append("No times could be compared.")
    elif those("slower"):
        sentences.append(f"The new run is slower. {those('slower')}.")
    elif unclear:
        sentences.append(
            f"No slowdown is shown, but for {unclear} of {len(changes)} figures the data cannot tell whether there "
            f"is one over {threshold:.0%}. More trials would narrow that."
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
    if base.summary and new.summary and base.summary.http_cache != new.summary.http_cache:
        warnings.append("The browser's caches were in different states, which affects the first result.")
    return warnings
