"""One row a run, for spreadsheets."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from tensorlap.server.analysis.results import Result

FORMULA_STARTS = ("=", "+", "-", "@")


def _at(path: str) -> Callable[[Result], object]:
    def read(value: object) -> object:
        for name in path.split("."):
            value = getattr(value, name, None)
        return value

    return read


COLUMNS: dict[str, Callable[[Result], object]] = {
    "run": _at("id"),
    "started_at": lambda result: result.started_at.isoformat(timespec="seconds"),
    "model": _at("model"),
    "bundle": _at("bundle"),
    "backend": _at("recipe.backend"),
    "flags": lambda result: json.dumps(result.recipe.flags) if result.recipe.flags else None,
    "verdict": _at("outcome.verdict"),
    "first_ms": _at("summary.first.value"),
    "first_low_ms": _at("summary.first.low"),
    "first_high_ms": _at("summary.first.high"),
    "repeat_ms": _at("summary.repeat.value"),
    "steady_ms": _at("summary.steady.value"),
    "steady_low_ms": _at("summary.steady.low"),
    "steady_high_ms": _at("summary.steady.high"),
    "p90_ms": _at("summary.p90"),
    "p99_ms": _at("summary.p99"),
    "samples": _at("summary.samples"),
    "warmup_ms": _at("summary.phases.warmup_ms"),
    "gpu_bytes": _at("summary.gpu_bytes"),
    "shaders": _at("summary.shaders"),
    "threads": _at("outcome.engine.threads"),
    "error": _at("summary.worst_check.error"),
    "tolerance": _at("summary.worst_check.tolerance"),
    "renderer": _at("outcome.engine.renderer"),
    "software_renderer": _at("outcome.engine.software"),
    "device": _at("device_name"),
    "label": _at("label"),
    "problem": _at("problem"),
    "cautions": lambda result: " ".join(caution.code for caution in result.cautions),
    "against": _at("summary.worst_check.against"),
    "quantising_loss": _at("summary.loss"),
    "recipe": lambda result: str(result.recipe),
    "gpu_peak_bytes": _at("summary.gpu_peak_bytes"),
    "lab_variant": _at("lab.variant"),
    "lab_size": _at("lab.size"),
    "runtime": _at("recipe.runtime"),
    "runtime_bytes": _at("outcome.engine.runtime_bytes"),
    "first_cache": _at("summary.first_cache"),
    "first_token_ms": _at("summary.pace.first_token.value"),
    "prompt_tokens_per_s": _at("summary.pace.prompt_rate"),
    "answer_tokens_per_s": _at("summary.pace.answer_rate"),
    "real_time_factor": _at("summary.pace.real_time_factor"),
}


def csv_chunks(records: Iterable[Any], columns: Mapping[str, Callable[[Any], object]] = COLUMNS) -> Iterator[str]:
    yield "\N{BYTE ORDER MARK}" + _line(columns)  # without the mark, Excel misreads UTF-8
    for record in records:
        yield _line(_cell(read(record)) for read in columns.values())


def _line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS):
        return f"'{value}"
    return value
