"""A search that the page runs. Like page.py's routes, these may change with the page."""

from uuid import UUID

from pydantic import AwareDatetime

from tensorlap.common.record import Record
from tensorlap.server.http.context import context
from tensorlap.server.http.errors import ApiError
from tensorlap.server.http.routes.models import runnable_model
from tensorlap.server.http.routes.page import BundleQuery
from tensorlap.server.http.routing import api
from tensorlap.server.records.backends import Backend
from tensorlap.server.records.models import Model
from tensorlap.server.records.runtimes import Runtime
from tensorlap.server.records.tunings import Goal, Tuning
from tensorlap.server.tuning.outcome import Outcome, conclude
from tensorlap.server.tuning.search import Attempt, Progress, Step, progress


class TuningAnswer(Record):
    step: Step | None
    attempts: list[Attempt]
    outcome: Outcome | None


class ListedTuning(Record):
    """What was asked for, where and when."""

    id: UUID
    goal: Goal
    backends: list[Backend]
    runtimes: list[Runtime]
    budget_seconds: float
    started_at: AwareDatetime | None
    device_name: str | None
    label: str | None


class TuningList(Record):
    tunings: list[ListedTuning]


class FinishedTuning(Record):
    model: Model
    asked: ListedTuning
    attempts: list[Attempt]
    outcome: Outcome


@api.route("POST", "/api/page/tuning", "run")
def continue_tuning(body: Tuning) -> TuningAnswer:
    """What a search should measure next. One that has finished is stored, and gets its outcome."""
    model, found = _progress_of(body)
    if found.step:
        return TuningAnswer(step=found.step, attempts=found.attempts, outcome=None)
    with context().store.database.writing() as connection:
        context().store.tunings.add(connection, [body])
    return TuningAnswer(step=None, attempts=found.attempts, outcome=conclude(model, body, found))


@api.route("GET", "/api/page/tunings", "run")
def list_tunings(query: BundleQuery) -> TuningList:
    """A model's finished searches, the latest first."""
    listed = map(_listed, context().store.tunings.all(query.bundle))
    return TuningList(tunings=sorted(listed, key=lambda each: -each.started_at.timestamp() if each.started_at else 0))


@api.route("GET", "/api/page/tunings/{tuning_id}", "run")
def get_tuning(tuning_id: UUID) -> FinishedTuning:
    """A search that has finished."""
    if (tuning := context().store.tunings.get(tuning_id)) is None:
        raise ApiError(404, "not_found", f"This server has no tuning {tuning_id}. Check the link.")
    model, found = _progress_of(tuning)
    return FinishedTuning(
        model=model, asked=_listed(tuning), attempts=found.attempts, outcome=conclude(model, tuning, found)
    )


def _listed(tuning: Tuning) -> ListedTuning:
    run = next(iter(tuning.tried), None)
    return ListedTuning(
        **tuning.model_dump(include={"id", "goal", "backends", "runtimes", "budget_seconds"}),
        started_at=run.started_at if run else None,
        device_name=run.device_title if run else None,
        label=run.label if run else None,
    )


def _progress_of(tuning: Tuning) -> tuple[Model, Progress]:
    model = runnable_model(tuning.bundle)
    return model, progress(model, not context().store.needs_async(model), tuning)
