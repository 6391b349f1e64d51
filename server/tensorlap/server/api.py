"""`bench`: the command as a function."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tensorlap.common.errors import UserError

if TYPE_CHECKING:
    from tensorlap.server.benchmarking.request import Request

FilePath = str | os.PathLike[str]
SAMPLE_OPTIONS = ("labels", "image_range", "image_resize", "image_channels", "truth", "columns")


@dataclass(frozen=True)
class BenchRun:
    """One model on one runtime and backend. A figure is None unless it was measured and the verdict is `ok`."""

    model: str
    is_baseline: bool
    runtime: str
    backend: str
    verdict: Literal["ok", "wrong", "disturbed", "failed", "unavailable"]
    problem: str | None
    software: bool  # whether it ran on a software renderer
    first_ms: float | None
    steady_ms: float | None
    p90_ms: float | None
    total_bytes: int | None  # of the model and the runtime, compressed
    accuracy: float | None
    mean_error: float | None
    agreement: float | None  # with the baseline


@dataclass(frozen=True, repr=False)
class BenchResults:
    """It prints as the command's report, and is true if the command would exit with 0."""

    passed: bool
    runs: list[BenchRun]
    missed: list[str]  # the budgets, in words
    _report: str = field(compare=False)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self._report


def bench(
    model_or_path: object,
    *,
    backends: str | Sequence[str] | None = None,
    runtimes: str | Sequence[str] | None = None,
    recipe: FilePath | None = None,
    chain: str | Sequence[str] | None = None,
    preset: Literal["quick", "thorough"] = "quick",
    trials: int | None = None,
    repeat_visit: bool = False,
    main_thread: bool = False,
    sustain: int = 0,
    profile: bool = False,
    timeout: int = 120,
    label: str | None = None,
    browser: Literal["chromium", "chrome", "edge", "firefox", "webkit"] = "chromium",
    connect: str | None = None,
    require_gpu: bool = False,
    budget: str | Sequence[str] | None = None,
    baseline: object = None,
    threshold: str = "10%",
    json: FilePath | None = None,
    trace: FilePath | None = None,
    markdown: FilePath | None = None,
    html: FilePath | None = None,
    server: str | None = None,
    data: FilePath | None = None,
    database: str | None = None,
    verbose: bool = False,
    progress: Callable[[str], None] | None = None,
    **conversion: Any,
) -> BenchResults:
    """Time a model in a headless browser, and check its answers. Raises `UserError` if it cannot be done.

    Args:
        model_or_path: Whatever `convert` takes, or the path of a bundle. So is `baseline`.
        progress: Called with a few words as each step starts, perhaps on another thread.
        conversion: Any option of `convert`. With `samples`, the browser is scored on them all.

    The others are the options of `tensorlap bench`. A list may be a list, or text with commas.
    """
    from dataclasses import replace

    from tensorlap.common.scratch import scratch_folder
    from tensorlap.converter.options import SampleOptions, named_samples
    from tensorlap.server.benchmarking.request import Request

    _refuse_unknown(conversion)
    samples = named_samples(conversion.get("samples"))
    request = Request(
        sources=[],
        backends=_listed(backends),
        runtimes=_listed(runtimes),
        recipe=_path(recipe),
        chain=_listed(chain),
        samples=SampleOptions(samples, **{name: conversion.get(name) for name in SAMPLE_OPTIONS}),
        preset=preset,
        trials=trials,
        repeat_visit=repeat_visit,
        main_thread=main_thread,
        sustain=sustain,
        profile=profile,
        timeout=timeout,
        label=label,
        browser=browser,
        connect=connect,
        require_gpu=require_gpu,
        budget=_listed(budget),
        baseline=None,
        threshold=str(threshold),
        json=_path(json),
        trace=_path(trace),
        markdown=_path(markdown),
        html=_path(html),
        server=server,
        data=_path(data or os.environ.get("TENSORLAP_DATA")),
        database=database or os.environ.get("TENSORLAP_DATABASE"),
        verbose=verbose,
    )
    announce = progress or (lambda step: None)
    with scratch_folder() as scratch:
        options = conversion | {"verbose": verbose, "progress": announce}
        source = _bundle_of(model_or_path, scratch / "new", options, is_strict=baseline is None)
        old = None if baseline is None else _bundle_of(baseline, scratch / "old", options, is_strict=False)
        # Playwright refuses a thread whose event loop is running, as a notebook's is.
        return _on_another_thread(replace(request, sources=[source], baseline=old), announce)


def _refuse_unknown(conversion: dict[str, Any]) -> None:
    import difflib
    import inspect

    from tensorlap.converter import convert

    known = inspect.signature(convert).parameters.keys() - {"out", "model_only"}
    if unknown := conversion.keys() - known:
        near = difflib.get_close_matches(min(unknown), [*known, *inspect.signature(bench).parameters], 1)
        hint = f". Did you mean {near[0]!r}?" if near else ""
        raise TypeError(f"bench() got an unexpected keyword argument {min(unknown)!r}{hint}")


def _bundle_of(model_or_path: object, out: Path, options: dict[str, Any], is_strict: bool) -> Path:
    """With `is_strict`, options that a bundle cannot follow are refused."""
    from tensorlap.bundle.reading import bundle_folder
    from tensorlap.converter import convert

    if not isinstance(model_or_path, str | os.PathLike) or not (
        found := bundle_folder(Path(model_or_path).expanduser())
    ):
        return convert(model_or_path, out, **options).path
    if is_strict and (idle := options.keys() - {*SAMPLE_OPTIONS, "samples", "verbose", "progress"}):
        raise UserError(f"{min(idle)} is for a model that is yet to be converted. Give its source.")
    return found


def _on_another_thread(request: "Request", announce: Callable[[str], None]) -> BenchResults:
    is_interrupted = False

    def announce_or_stop(step: str) -> None:
        if is_interrupted:
            raise KeyboardInterrupt
        announce(step)

    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(_run, request, announce_or_stop).result()
        finally:
            is_interrupted = True


def _run(request: "Request", announce: Callable[[str], None]) -> BenchResults:
    from tensorlap.server.benchmarking.job import Job
    from tensorlap.server.exports.console import as_text

    with Job(request) as job:
        assessment = job.run(announce)
        job.deliver(assessment)
    agreements, sizes = (
        {each.run: each.share for each in assessment.agreements},
        {x.id: x.gzip_bytes for x in job.models},
    )
    runs = []
    for index, result in enumerate(job.results):
        measured = result.measured
        summary = result.summary if result.outcome.verdict == "ok" else None
        score = measured.score if measured and summary else None
        code = measured.engine.runtime_bytes if measured and summary else None
        runs.append(
            BenchRun(
                model=result.model,
                is_baseline=request.baseline is not None and index < len(job.results) // 2,
                runtime=result.recipe.runtime,
                backend=result.recipe.backend,
                verdict=result.outcome.verdict,
                problem=result.problem,
                software=measured is not None and measured.engine.software,
                first_ms=summary.first.value if summary else None,
                steady_ms=summary.steady.value if summary else None,
                p90_ms=summary.p90 if summary else None,
                total_bytes=None if code is None else sizes[result.bundle] + code,
                accuracy=score.value if score and score.metric == "accuracy" else None,
                mean_error=score.value if score and score.metric == "mean_error" else None,
                agreement=agreements.get(result.id),
            )
        )
    missed = [f"{each.subject}: {each.measured}, against {each.limit}" for each in assessment.spendings if not each.met]
    return BenchResults(assessment.passed, runs, missed, as_text(assessment.blocks))


def _listed(given: str | Sequence[str] | None) -> str | None:
    return given if given is None or isinstance(given, str) else ",".join(given)


def _path(given: FilePath | None) -> Path | None:
    return Path(given).expanduser() if given else None
