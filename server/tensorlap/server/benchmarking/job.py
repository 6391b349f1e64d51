"""One `bench`, in three steps: check all that can be checked at once, run, and write the results."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, cast

from tensorlap.bundle.manifest import Engine
from tensorlap.common.errors import UserError
from tensorlap.common.progress import Announce
from tensorlap.common.scratch import scratch_folder
from tensorlap.converter.options import require_official_package
from tensorlap.converter.samples.user_samples import check_paths
from tensorlap.server.analysis.budget import parse_budgets
from tensorlap.server.analysis.model_results import by_model
from tensorlap.server.analysis.results import Result
from tensorlap.server.benchmarking.chains import parse_chain
from tensorlap.server.benchmarking.choices import named_runtimes, parse_list, parse_runtimes, parse_threshold
from tensorlap.server.benchmarking.gate import Assessment, Demands, assess
from tensorlap.server.benchmarking.headless.browsers import Browser
from tensorlap.server.benchmarking.headless.driver import benchmarks
from tensorlap.server.benchmarking.remote import Remote
from tensorlap.server.benchmarking.request import Request
from tensorlap.server.benchmarking.scoring import Scoring
from tensorlap.server.benchmarking.supplies import Supply, from_reference, from_samples
from tensorlap.server.conversions.sources import (
    Source,
    add_source,
    check_wanted,
    conversion_request,
    identify,
    needs_converting,
    options_for,
    sample_options,
)
from tensorlap.server.exports.document import Note
from tensorlap.server.exports.html_report import benchmarks_report
from tensorlap.server.exports.markdown import markdown
from tensorlap.server.exports.output import check_output, write_output
from tensorlap.server.exports.results_file import results_file_chunks
from tensorlap.server.exports.trace import trace_chunks
from tensorlap.server.page_files import require_page
from tensorlap.server.records.backends import BACKENDS
from tensorlap.server.records.models import Model
from tensorlap.server.records.recipes import read_recipe
from tensorlap.server.records.runtimes import pairs_of, shipped_pairs
from tensorlap.server.storage.store import RunFilter, opened

ENGINES: tuple[Engine, ...] = ("tensorlap", "tensorflowjs")
BASELINE_TRIALS = 10  # the quick preset's five would miss too many slowdowns
ON_NOISE = "Their answers were compared on generated inputs, which say little. Give real ones with --sample."


class Job:
    def __init__(self, request: Request) -> None:
        self._request = request
        self.results: list[Result] = []
        self._choose_recipes()
        self._demands = Demands(
            every_backend=request.backends is not None or self._followed is not None,
            gpu=request.require_gpu,
            budgets=[] if request.budget is None else parse_budgets(request.budget, self._pairs),
            threshold=parse_threshold(request.threshold) if request.baseline else None,
            runtimes=named_runtimes(request.runtimes),
        )
        if not request.baseline and any(each.figure == "agreement" for each in self._demands.budgets):
            raise UserError("The budget for agreement needs a model to agree with. Give that with --baseline.")
        self._identify_sources()
        for path in filter(None, [request.json, request.markdown, request.trace, request.html]):
            check_output(path)
        self._links = parse_chain(request.chain, self._sources)
        require_page()
        self._browser = Browser.choose(request.browser, request.connect)
        self._cleanup = ExitStack()

    def run(self, announce: Announce) -> Assessment:
        request = self._request
        place = (
            (self._cleanup.enter_context(scratch_folder()), None) if self._remote else (request.data, request.database)
        )
        store = self._store = self._cleanup.enter_context(opened(*place))
        models = self.models = [
            self._remote.fetch(source, self._conversion, store, announce)
            if self._remote
            else add_source(store, cast(Source, source), announce, request.verbose, self._options_for(source, engine))
            for source in self._sources
            for engine in (self._engines if needs_converting(source) else self._engines[:1])
        ]
        supplies = self._supplies(models)
        scoring = Scoring(supplies, request.samples.truth is not None, announce)
        with benchmarks(store, self._browser, request.timeout, announce, request.require_gpu, scoring.add_route) as run:
            benchmark = run(self._settings(models, scores=bool(supplies)))
        if scoring.failure:
            raise scoring.failure
        self.results = list(store.results(RunFilter(benchmark=benchmark)))
        assessment = assess(models, self.results, self._demands, scoring.agreement)
        notes = [each for each in scoring.warnings if all(each not in model.manifest.warnings for model in models)]
        is_noise = not request.samples.given and not models[-1].manifest.reference.samples[0].name
        notes += [ON_NOISE] if assessment.agreements and is_noise else []
        assessment.blocks.extend([Note(notes)] if notes else [])
        return assessment

    def deliver(self, assessment: Assessment) -> None:
        request, results, store = self._request, self.results, self._store
        if request.json:
            write_output(request.json, results_file_chunks(results, store.model))
        if request.trace:
            write_output(request.trace, trace_chunks(results))
        if request.markdown:
            write_output(request.markdown, [markdown(assessment.blocks)])
        if request.html:
            write_output(request.html, [benchmarks_report(by_model(results, store.model), assessment.verdicts)])
        if self._remote:
            self._remote.deliver(results, store)

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *failure: Any) -> None:
        self._cleanup.__exit__(*failure)

    def _choose_recipes(self) -> None:
        backends, runtimes = self._request.backends, self._request.runtimes
        chosen = BACKENDS if backends is None else parse_list("--backends", backends, BACKENDS)
        followed = self._followed = read_recipe(self._request.recipe) if self._request.recipe else None
        if followed and backends is not None and followed.backend not in chosen:
            raise UserError(
                f"The recipe is for {followed.backend}, which --backends leaves out. Add it, or drop --backends."
            )
        self._backends = (followed.backend,) if followed and backends is None else chosen
        libraries = parse_runtimes(runtimes, self._backends)
        if followed and runtimes is not None and followed.runtime not in libraries:
            raise UserError(
                f"The recipe is for {followed.runtime}, which --runtimes leaves out. Add it, or drop --runtimes."
            )
        self._runtimes = (followed.runtime,) if followed and runtimes is None else libraries
        self._is_as_shipped = runtimes is None and not followed
        self._pairs = shipped_pairs(self._backends) if self._is_as_shipped else pairs_of(self._runtimes, self._backends)
        idle = [each for each in self._backends if all(each != pair.backend for pair in self._pairs)]
        if backends is not None and idle:
            raise UserError(
                f"The runtime {self._runtimes[0]} has no backend {idle[0]}. Give --runtimes all, or leave that out."
            )
        if self._request.chain is not None and "tfjs" not in self._runtimes:
            raise UserError("A chain runs on the runtime tfjs. Add that to --runtimes.")

    def _identify_sources(self) -> None:
        request = self._request
        self._engines = parse_list("--engine", request.engine, ENGINES)
        if "tensorflowjs" in self._engines:
            require_official_package()
        if request.baseline and self._engines[1:]:
            raise UserError("--baseline is compared with one conversion. Give one --engine.")
        self._profiles = request.profile or request.trace is not None
        self._conversion = conversion_request(
            request.signature, request.shapes, request.quantize, self._profiles, request.samples
        )
        if request.server and self._engines != ("tensorlap",):
            raise UserError("A server converts with its own engine. Convert here with --engine, and give that bundle.")
        check_paths(request.samples)
        self._remote = Remote(request.server, os.environ.get("TENSORLAP_TOKEN")) if request.server else None
        paths = [request.baseline, *request.sources] if request.baseline else request.sources
        self._sources = list(map(self._remote.identify if self._remote else identify, paths))
        check_wanted(request.conversion, self._sources)
        if not any(map(needs_converting, self._sources)):
            advice = "are for a model that is yet to be converted. Give its source."
            if request.signature or request.shapes or request.quantize:
                raise UserError(f"--signature, --shape and --quantize {advice}")
            if request.samples.task or request.samples.task_output or request.samples.activation:
                raise UserError(f"--task, --task-output and --activation {advice}")

    def _options_for(self, source: Source | Model, engine: Engine) -> dict[str, Any]:
        if not needs_converting(source):
            return {}
        return (
            options_for(self._conversion, engine)
            | sample_options(self._request.samples)
            | dict(self._request.conversion)
        )

    def _supplies(self, models: Sequence[Model]) -> dict[str, Supply]:
        """With no samples, a baseline is compared on the new version's own."""
        folder_of, samples, new = self._store.bundle_folder, self._request.samples, models[-1]
        if samples.given or samples.truth is not None:
            return {model.id: from_samples(samples, model.manifest, folder_of(model.id)) for model in models}
        if not self._request.baseline:
            return {}
        found = {model.id: from_reference(new.manifest, folder_of(new.id), model.manifest) for model in models}
        return cast(dict[str, Supply], found) if all(found.values()) else {}

    def _settings(self, models: Sequence[Model], scores: bool) -> dict[str, object]:
        request, followed = self._request, self._followed
        # A change of runtime is not the new version's doing, so both sides of a comparison have the same one.
        needs_tfjs = self._is_as_shipped and request.baseline and not all(x.manifest.is_own_graph for x in models)
        settings = {
            "model": [model.id for model in models],
            "backends": ",".join(self._backends),
            "recipe": followed and [str(followed if pair == followed.pair else pair) for pair in self._pairs],
            "runtimes": "tfjs" if needs_tfjs else ",".join(self._runtimes),
            "shipped": int(self._is_as_shipped and not needs_tfjs),
            "preset": request.preset,
            "trials": request.trials or (BASELINE_TRIALS if request.baseline else None),
            "repeat-visit": int(request.repeat_visit),
            "main-thread": int(request.main_thread),
            "sustain": request.sustain,
            "profile": int(self._profiles),
            "score": int(scores),
            "chain": ",".join(self._links),
            "timeout": request.timeout,
            "label": request.label,
        }
        return {name: value for name, value in settings.items() if value}
