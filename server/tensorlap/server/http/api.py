"""The API. docs/server.md says which routes are public; the rest serve the page and may change with it."""

import json
from typing import Literal
from uuid import UUID

from flask import Response
from pydantic import Field

from tensorlap.converter.errors import UserError
from tensorlap.converter.manifest import Record
from tensorlap.converter.snippet import snippet
from tensorlap.server.analysis.batching import crossover
from tensorlap.server.analysis.comparison import Comparison, compare
from tensorlap.server.analysis.findings import Insight, findings, handover
from tensorlap.server.analysis.headline import headline
from tensorlap.server.analysis.overview import Environment, by_environment
from tensorlap.server.analysis.results import Result
from tensorlap.server.backends import BACKENDS
from tensorlap.server.demos import Demo, DemoName
from tensorlap.server.exports.formats import MEDIA_TYPES, ExportFormat, export
from tensorlap.server.fields import BundleId, Line
from tensorlap.server.http.context import context
from tensorlap.server.http.errors import ApiError
from tensorlap.server.http.routing import JSON, Api
from tensorlap.server.lab import lab_model
from tensorlap.server.lan import qr_svg
from tensorlap.server.models import Model
from tensorlap.server.runs import ExperimentName, Run
from tensorlap.server.storage.store import RunConflict, RunFilter, UnknownBundle
from tensorlap.server.tuning.outcome import Outcome, conclude
from tensorlap.server.tuning.search import Attempt, Step, Tuning, progress

MAX_PAGE = 200

api = Api()


class Health(Record):
    status: Literal["ok"] = "ok"


class ModelList(Record):
    models: list[Model]


class RunQuery(RunFilter):
    limit: int = Field(50, ge=1, le=MAX_PAGE)
    before: int | None = Field(None, ge=1, lt=2**63, description="The `next` of the previous page.")


class RunList(Record):
    runs: list[Result]
    next: int | None


class ExportQuery(RunFilter):
    format: ExportFormat = "json"


class Status(Record):
    demos: list[Demo]
    guest: bool
    lan_link: str | None


class ModelResults(Record):
    model: Model
    headline: str
    findings: list[Insight]
    crossover: str | None
    handover: list[str]
    runs: list[Result]


class BenchmarkResults(Record):
    models: list[ModelResults]


class SnippetQuery(Record):
    bundle: BundleId


class Snippet(Record):
    code: str


class TuningAnswer(Record):
    step: Step | None
    attempts: list[Attempt]
    outcome: Outcome | None


class OverviewQuery(Record):
    model: Line


class Overview(Record):
    versions: list[Model]
    environments: list[Environment]


class ComparisonQuery(Record):
    base: UUID
    new: UUID


class RunComparison(Record):
    base: Result
    new: Result
    comparison: Comparison


@api.route("GET", "/healthz")
def health() -> Health:
    """Whether the server is up."""
    return Health()


@api.route("GET", "/api/openapi.json")
def openapi() -> Response:
    """This document."""
    return Response(json.dumps(api.document()), mimetype=JSON)


@api.route("GET", "/api/models")
def list_models() -> ModelList:
    """Every version of every model, newest first. A bundle's files are under /bundles/{id}/."""
    return ModelList(models=context().store.models())


@api.route("GET", "/api/runs")
def list_runs(query: RunQuery) -> RunList:
    """Runs with their raw samples and figures, the latest arrivals first."""
    runs, following = context().store.page(query, query.limit, query.before)
    return RunList(runs=runs, next=following)


@api.route("POST", "/api/runs", statuses=(201, 200))
def add_run(body: Run) -> tuple[Result, int]:
    """Store a run. Posting the same run again stores nothing, and answers 200."""
    try:
        is_new = context().store.add_run(body)
    except UnknownBundle as error:
        raise ApiError(404, "unknown_bundle", str(error)) from error
    except RunConflict as error:
        raise ApiError(409, "conflict", str(error)) from error
    return get_run(body.id), 201 if is_new else 200


@api.route("GET", "/api/runs/{run_id}")
def get_run(run_id: UUID) -> Result:
    """One run."""
    if (result := context().store.result(run_id)) is None:
        raise ApiError(404, "not_found", f"This server has no run {run_id}. Check the link.")
    return result


@api.route("GET", "/api/export")
def export_runs(query: ExportQuery) -> Response:
    """Runs as a file. The format html needs the id of one run."""
    try:
        chunks = export(context().store, query, query.format)
    except UserError as error:
        raise ApiError(400, "invalid_query", str(error)) from error
    ending = "trace.json" if query.format == "trace" else query.format
    filename = f"tensorlap-{f'run-{query.id}' if query.id else 'results'}.{ending}"
    return Response(
        chunks, mimetype=MEDIA_TYPES[query.format], headers={"Content-Disposition": f"attachment; filename={filename}"}
    )


@api.route("GET", "/api/page/status")
def status() -> Status:
    """The built-in models, and the link for other devices."""
    invitation, guest = context().invitation, context().for_guests
    return Status(
        demos=list(context().demos.all().values()),
        guest=guest,
        lan_link=invitation.links[0] if invitation and not guest else None,
    )


@api.route("GET", "/api/page/qr.svg")
def qr_code() -> Response:
    """The link for other devices, as a QR code."""
    if (link := status().lan_link) is None:
        raise ApiError(404, "not_found", "There is no link for other devices. Start `tensorlap serve --lan`.")
    return Response(qr_svg(link), mimetype="image/svg+xml")


@api.route("POST", "/api/page/demos/{name}", statuses=(202,))
def prepare_demo(name: DemoName) -> Status:
    """Start building a built-in model."""
    context().demos.prepare(name)
    return status()


@api.route("GET", "/api/page/benchmarks/{benchmark_id}")
def get_benchmark(benchmark_id: UUID) -> BenchmarkResults:
    """The runs that took turns with each other, and the verdict on them."""
    results = list(context().store.results(RunFilter(benchmark=benchmark_id)))
    if not results:
        raise ApiError(404, "not_found", f"This server has no benchmark {benchmark_id}. Check the link.")
    reports = []
    for model in filter(None, map(context().store.model, dict.fromkeys(result.bundle for result in results))):
        runs = sorted(
            (r for r in results if r.bundle == model.id),
            key=lambda run: (bool(run.recipe.chain), BACKENDS.index(run.recipe.backend)),
        )
        reports.append(
            ModelResults(
                model=model,
                headline=headline(model, runs),
                findings=findings(runs),
                crossover=crossover(runs),
                handover=handover(runs),
                runs=runs,
            )
        )
    return BenchmarkResults(models=reports)


@api.route("GET", "/api/page/lab/{experiment}")
def get_lab_model(experiment: ExperimentName) -> Model:
    """The model under which an experiment's runs are stored."""
    return lab_model(experiment)


@api.route("GET", "/api/page/snippet")
def get_snippet(query: SnippetQuery) -> Snippet:
    """JavaScript that loads and runs a model."""
    model = _runnable(query.bundle)
    return Snippet(code=snippet(model.manifest, context().store.needs_async(model)))


@api.route("POST", "/api/page/tuning")
def continue_tuning(body: Tuning) -> TuningAnswer:
    """What a search should measure next, or else its outcome. Stores nothing."""
    model = _runnable(body.bundle)
    found = progress(model, not context().store.needs_async(model), body)
    return TuningAnswer(
        step=found.step, attempts=found.attempts, outcome=None if found.step else conclude(model, body, found)
    )


@api.route("GET", "/api/page/overview")
def get_overview(query: OverviewQuery) -> Overview:
    """One model's latest figures by version, device and backend."""
    store = context().store
    return Overview(versions=store.models(query.model), environments=by_environment(store.latest_results(query.model)))


@api.route("GET", "/api/page/comparison")
def get_comparison(query: ComparisonQuery) -> RunComparison:
    """Any two runs, as ratios with their intervals."""
    base, new = get_run(query.base), get_run(query.new)
    return RunComparison(base=base, new=new, comparison=compare([(base, new)]))


def _runnable(bundle_id: str) -> Model:
    if (model := context().store.model(bundle_id)) is None or not model.runnable:
        raise ApiError(404, "not_found", f"This server has no files of the model {bundle_id}. Check the link.")
    return model
