"""What only the page asks for."""

from collections import defaultdict
from uuid import UUID

from pydantic import Field
from werkzeug import Response

from tensorlap.bundle.snippets import snippet_for
from tensorlap.common.errors import UserError
from tensorlap.common.record import Record
from tensorlap.server.analysis.comparison import Comparison, compare
from tensorlap.server.analysis.encodings import Trade, encodings_of, trade_between
from tensorlap.server.analysis.model_results import ExperimentResults, ModelResults, by_experiment, by_model
from tensorlap.server.analysis.overview import Environment, by_environment
from tensorlap.server.analysis.results import Result
from tensorlap.server.conversions.demos import Demo, demos, prepare_demo
from tensorlap.server.http.access import bearer, caller, is_plain_loopback, remember
from tensorlap.server.http.context import context
from tensorlap.server.http.errors import ApiError
from tensorlap.server.http.lan import qr_svg
from tensorlap.server.http.routes.models import get_model, runnable_model
from tensorlap.server.http.routes.runs import get_run
from tensorlap.server.http.routing import api
from tensorlap.server.records.conversions import DemoName
from tensorlap.server.records.fields import BundleId, Line
from tensorlap.server.records.lab import LabExperiment
from tensorlap.server.records.models import Model
from tensorlap.server.records.runs import ExperimentName
from tensorlap.server.records.runtimes import DEFAULT_RUNTIME, Runtime
from tensorlap.server.shipping.description import Description, describe
from tensorlap.server.storage.store import RunFilter
from tensorlap.server.storage.tokens import digest_of

RUNS_SEARCHED = 24  # of each encoding


class Status(Record):
    demos: list[Demo]
    guest: bool = Field(description="Whether the caller is not on the server's own computer.")
    manages: bool
    upload_bytes: int
    lan_link: str | None
    lan_link_revoked: bool


class BenchmarkResults(Record):
    models: list[ModelResults]
    experiments: list[ExperimentResults]


class BundleQuery(Record):
    bundle: BundleId


class SnippetQuery(BundleQuery):
    runtime: Runtime = DEFAULT_RUNTIME


class Snippet(Record):
    code: str


class Revision(Record):
    id: str = Field(description="Changes whenever a run is added or deleted.")
    newest_model: str | None = Field(description="That of the run that arrived last.")


class OverviewQuery(Record):
    model: Line


class Overview(Record):
    versions: list[Model]
    environments: list[Environment]


class DevicesQuery(Record):
    model: Line | None = None


class Devices(Record):
    environments: list[Environment] = Field(description="Each with one of its cells.")


class ComparisonQuery(Record):
    base: UUID
    new: UUID


class RunComparison(Record):
    base: Result
    new: Result
    comparison: Comparison


@api.route("GET", "/api/page/status", "run")
def status() -> Status:
    """The built-in models, and the link for other devices."""
    invitation, guest = context().invitation, not is_plain_loopback()
    link = invitation.links[0] if invitation and not guest else None
    is_revoked = bool(link and invitation and not context().store.tokens.kind_of(digest_of(invitation.token)))
    return Status(
        demos=list(demos(context().store).values()),
        manages=caller().kind == "manage",
        upload_bytes=context().limits.upload_mib * 2**20,
        guest=guest,
        lan_link=None if is_revoked else link,
        lan_link_revoked=is_revoked,
    )


@api.route("POST", "/api/page/session", "run", statuses=(204,))
def sign_in() -> Response:
    """Keep this request's token in a cookie."""
    return remember(Response(status=204), bearer()) if bearer() else Response(status=204)


@api.route("GET", "/api/page/qr.svg", "run", gives=("image/svg+xml",))
def qr_code() -> Response:
    """The link for other devices, as a QR code."""
    if (link := status().lan_link) is None:
        raise ApiError(404, "not_found", "There is no link for other devices. Start `tensorlap serve --lan`.")
    return Response(qr_svg(link), mimetype="image/svg+xml")


@api.route("POST", "/api/page/demos/{name}", "manage", statuses=(202,))
def build_demo(name: DemoName) -> Status:
    """Start building a built-in model."""
    prepare_demo(context().queue, name)
    return status()


@api.route("GET", "/api/page/benchmarks/{benchmark_id}", "run")
def get_benchmark(benchmark_id: UUID) -> BenchmarkResults:
    """The runs that took turns with each other, and the verdict on them."""
    store = context().store
    if not (results := list(store.results(RunFilter(benchmark=benchmark_id)))):
        raise ApiError(404, "not_found", f"This server has no benchmark {benchmark_id}. Check the link.")
    return BenchmarkResults(models=by_model(results, store.model), experiments=by_experiment(results))


@api.route("GET", "/api/page/lab/{experiment}", "run")
def get_experiment(experiment: ExperimentName) -> LabExperiment:
    """What an experiment's runs are stored under."""
    return LabExperiment.named(experiment)


@api.route("GET", "/api/page/snippet", "run")
def get_snippet(query: SnippetQuery) -> Snippet:
    """JavaScript that loads and runs a model."""
    model = runnable_model(query.bundle)
    try:
        return Snippet(code=snippet_for(query.runtime, model.manifest, context().store.document_of(model)))
    except UserError as error:
        raise ApiError(400, "invalid_query", str(error)) from error


@api.route("GET", "/api/page/description", "run")
def get_description(query: BundleQuery) -> Description:
    """What a shipped package's loader is told of a model."""
    model = runnable_model(query.bundle)
    return describe(model.manifest, context().store.bundle_folder(model.id))


@api.route("GET", "/api/page/encodings", "run")
def get_encodings(query: BundleQuery) -> Trade:
    """A model's encodings side by side, with the times of the latest benchmark that has the most of them."""
    store, model = context().store, get_model(query.bundle)
    models, benchmarks = encodings_of(model, store.models(model.name)), defaultdict[UUID, list[Result]](list)
    for each in models:
        for result in store.page(RunFilter(bundle=each.id), RUNS_SEARCHED)[0]:
            benchmarks[result.benchmark].append(result)
    results = max(
        benchmarks.values(), key=lambda runs: (len({run.bundle for run in runs}), runs[0].received_at), default=[]
    )
    return trade_between(models, results)


@api.route("GET", "/api/page/revision", "run")
def get_revision() -> Revision:
    """For a view that shows runs, to learn when to fetch them again."""
    store = context().store
    newest = store.newest_run()
    return Revision(id=f"{store.run_count()} {newest and newest.id}", newest_model=newest.model if newest else None)


@api.route("GET", "/api/page/overview", "run")
def get_overview(query: OverviewQuery) -> Overview:
    """One model's latest figures by version, device, backend and runtime."""
    store = context().store
    return Overview(versions=store.models(query.model), environments=by_environment(store.latest.of_model(query.model)))


@api.route("GET", "/api/page/devices", "run")
def get_devices(query: DevicesQuery) -> Devices:
    """Those that have run a model, or any."""
    return Devices(environments=by_environment(context().store.latest.one_of_each_environment(query.model)))


@api.route("GET", "/api/page/comparison", "run")
def get_comparison(query: ComparisonQuery) -> RunComparison:
    """Any two runs, as ratios with their intervals."""
    base, new = get_run(query.base), get_run(query.new)
    return RunComparison(base=base, new=new, comparison=compare([(base, new)]))
