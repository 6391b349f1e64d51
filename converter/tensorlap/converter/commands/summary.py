"""The rows that `convert` and `inspect` print."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from tensorlap.common.terminal import format_bytes, format_ms, format_score, format_share, stdout
from tensorlap.common.text import printable

if TYPE_CHECKING:
    from tensorlap.bundle.manifest import BackendSupport, Port, Quantisation, Score
    from tensorlap.bundle.tasks import Task
    from tensorlap.converter.report import Report

Row = tuple[str, str]
LABEL_WIDTH = 15


def print_report(report: Report, with_passes: bool) -> None:
    execute = "model.executeAsync()" if report.needs_async else "model.execute()"
    rows = [*task_rows(report.task), *signature_rows(report.inputs, report.outputs, report.guards, report.weight_bytes)]
    rows += price_rows(report.quantisation, report.weight_bytes)
    if report.state:
        pairs = ", ".join(f"{output} as {name}" for name, output in report.state.items())
        rows.append(("State", f"Give the next call {pairs}. The first values are in model.metadata.tensorlap.state."))
    rows += score_rows(report.score)
    kept = ", kept to check browsers with" if report.score else ""
    rows += [("Samples", f"{report.sample_count} of your own{kept}")] if report.sample_count else []
    rows += [("", reading) for reading in report.samples_read]
    rows += [("Images", str(report.image))] if report.image else []
    rows += [("Text", f"The loader tokenises {x.input} into {', '.join(x.ports)}.") for x in report.text if x.ports]
    if report.native_ms is not None:
        rows.append(
            (report.native_framework or "", f"{format_ms(report.native_ms)} an inference ({report.native_device})")
        )
    if not _is_for_own_runtime_alone(report.tfjs_backends):
        rows.append(("On TF.js", "tf.loadLayersModel() and model.predict()" if report.layout == "layers" else execute))
    if done := [f"{log.name} {log.rewrites}" for log in report.passes if log.is_for_speed and log.rewrites]:
        rows.append(("Optimised", ", ".join(done)))
    rows += backend_rows(report.backends, report.tfjs_backends, report.limits)
    for log in report.passes if with_passes else ():
        declined = "".join(f"; left {count} because {reason}" for reason, count in log.declined.items())
        rows += [("Pass", f"{log.name}: {log.rewrites}{declined}")] if log.rewrites or declined else []
    print_rows(f"Converted {report.name} into {report.path}", rows)


def task_rows(task: Task | None) -> list[Row]:
    from tensorlap.bundle.tasks import decoding_in, outputs_of

    if task is None:
        return []
    if decoding := decoding_in(task):
        return [("Task", f"{task.name}, with a context of {decoding.context:,} tokens")]
    activation = getattr(getattr(task, "layout", task), "activation", None)
    through = f", through a {activation}" if activation in ("softmax", "sigmoid") else ""
    return [("Task", f"{task.name}, from {' and '.join(outputs_of(task))}{through}")]


def score_rows(score: Score | None) -> list[Row]:
    if score is None:
        return []
    converted = "" if score.converted is None else f"{format_score(score.metric, score.converted)} converted, and "
    text = f"{converted}{format_score(score.metric, score.original)} for the original, on all {score.samples:,} samples"
    return [("Accuracy" if score.metric == "accuracy" else "Mean error", text)]


def price_rows(price: Quantisation | None, weight_bytes: int) -> list[Row]:
    if price is None:
        return []
    saved = price.original_bytes - weight_bytes
    encodings = ", ".join(f"{count} {encoding}" for encoding, count in price.tensors.items())
    text = f"{format_bytes(saved)} saved of {format_bytes(price.original_bytes)}"
    if price.error is not None:
        text += f", for an error of {price.error:.2g} ({format_share(price.error)} of the largest output)"
    rows = [("Quantised", f"{text}. Tensors: {encodings or 'none'}."), *(("", note) for note in price.notes)]
    rows += [("Answers", f"{price.kept}, on the samples")] if price.kept else []
    return rows


def signature_rows(
    inputs: Sequence[Port | str], outputs: Sequence[Port | str], guards: Sequence[str], weight_bytes: int
) -> list[Row]:
    return [
        *(("Input", str(port)) for port in inputs),
        *guard_rows(guards),
        *(("Output", str(port)) for port in outputs),
        ("Weights", format_bytes(weight_bytes)),
    ]


def guard_rows(guards: Sequence[str]) -> list[Row]:
    return [("Sizes", f"It refuses an input unless {' and '.join(guards)}.")] if guards else []


def backend_rows(
    shipped: Mapping[str, BackendSupport], on_tfjs: Mapping[str, BackendSupport], limits: Sequence[str]
) -> list[Row]:
    """TF.js has rows of its own only where it fares otherwise than a package does."""
    if _is_for_own_runtime_alone(on_tfjs):
        verdicts = {**{name: each for name, each in shipped.items() if each != on_tfjs[name]}, "TF.js": on_tfjs["cpu"]}
    else:
        verdicts = {**shipped, **{f"TF.js {name}": each for name, each in on_tfjs.items() if each != shipped[name]}}
    rows = [(name, ": ".join(filter(None, [each.verdict, " ".join(each.reasons)]))) for name, each in verdicts.items()]
    return [*rows, *(("" if index else "TF.js limits", limit) for index, limit in enumerate(limits))]


def _is_for_own_runtime_alone(on_tfjs: Mapping[str, BackendSupport]) -> bool:
    from tensorlap.bundle.manifest import tfjs_refusal

    return tfjs_refusal(on_tfjs) is not None


def print_rows(title: str, rows: Iterable[Row]) -> None:
    width = max(shutil.get_terminal_size((120, 0)).columns, 60) - LABEL_WIDTH
    stdout.print(printable(title))
    for label, text in rows:
        lines = textwrap.wrap(printable(text), width, break_long_words=False, break_on_hyphens=False)
        stdout.print(f"  {label}".ljust(LABEL_WIDTH) + f"\n{' ' * LABEL_WIDTH}".join(lines))
