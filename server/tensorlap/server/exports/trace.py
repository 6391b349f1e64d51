"""Profiles in Chrome's trace event format, which Perfetto opens. Each run is a process, with layers over kernels."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby

from tensorlap.bundle.tfjs_model import Json
from tensorlap.server.analysis.breakdown import Breakdown, cpu_ms, gpu_ms, show_shapes, where
from tensorlap.server.analysis.results import Result
from tensorlap.server.records.diagnoses import Profile

TRACK = "Median times, laid end to end"


def trace_chunks(results: Iterable[Result]) -> Iterator[str]:
    separator = ""
    yield '{"displayTimeUnit": "ms", "traceEvents": ['
    for process, result in enumerate(results, 1):
        if result.measured and result.measured.profile and result.breakdown:
            title = f"{result.model} on {result.backend_name}"
            for event in _events(title, result.measured.profile, result.breakdown):
                yield f"{separator}\n{json.dumps({'pid': process, 'tid': process, **event})}"
                separator = ","
    yield "\n]}\n"


def _events(title: str, profile: Profile, figures: Breakdown) -> Iterator[Json]:
    yield {"ph": "M", "name": "process_name", "args": {"name": title}}
    yield {"ph": "M", "name": "thread_name", "args": {"name": TRACK}}
    # In whole microseconds, so that rounding cannot push a kernel out of its layer.
    timed = [(step, max(round(1000 * ms), 1)) for step, ms in zip(profile.steps, figures.step_ms, strict=True)]
    whole = {"method": figures.method, "uploads": figures.uploads.count, "readbacks": figures.readbacks.count}
    yield _span("inference", "model", 0, sum(length for _, length in timed), whole)
    now = 0
    for layer, members in groupby(timed, lambda pair: pair[0].layer):
        steps = list(members)
        yield _span(layer, "layer", now, sum(length for _, length in steps), {})
        for step, length in steps:
            details = {
                "node": step.node,
                "ran": where([step], figures.places),
                "calls": step.calls,
                "inputs": show_shapes(step.inputs),
                "outputs": show_shapes(step.outputs),
                "output_bytes": step.output_bytes,
                "cpu_ms": cpu_ms(step),
                "gpu_ms": gpu_ms(step),
            }
            yield _span(step.kernel, "kernel", now, length, details)
            now += length
            yield {"ph": "C", "name": "Live tensors", "ts": now, "args": {"bytes": step.live_bytes}}


def _span(name: str, category: str, start: int, length: int, details: Json) -> Json:
    return {"ph": "X", "name": name, "cat": category, "ts": start, "dur": length, "args": details}
