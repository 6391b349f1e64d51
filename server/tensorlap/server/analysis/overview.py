"""One model across devices and across its versions. Each figure is one run's: nothing is pooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from pydantic import AwareDatetime, Field

from tensorlap.common.record import Record
from tensorlap.server.analysis.results import Result
from tensorlap.server.analysis.statistics import Estimate
from tensorlap.server.records.backends import Backend
from tensorlap.server.records.runs import Cache, Verdict
from tensorlap.server.records.runtimes import Runtime


class Cell(Record):
    run: UUID
    bundle: str
    backend: Backend
    runtime: Runtime
    backend_name: str
    verdict: Verdict
    software: bool
    started_at: AwareDatetime
    first: Estimate | None
    first_cache: Cache | None
    cold_first: Estimate | None = Field(None, description="If `first` is warm, the latest that was not.")
    steady: Estimate | None
    gpu_bytes: int | None


class Environment(Record):
    id: str
    device_name: str
    label: str | None
    recipe: list[str]
    cells: list[Cell] = Field(description="The latest run of each version on each backend of each runtime.")


@dataclass(frozen=True, slots=True)
class Placed:
    """A cell, and the row that it belongs in."""

    environment: str
    device_name: str
    label: str | None
    recipe: list[str]
    cell: Cell


def place(result: Result) -> Placed:
    recipe = [*result.recipe.changes, *([str(result.lab)] if result.lab else [])]
    return Placed(result.environment_id, result.device_name, result.label, recipe, _cell(result))


def by_environment(cells: Sequence[Placed]) -> list[Environment]:
    groups: dict[str, list[Placed]] = {}
    for each in cells:
        groups.setdefault(each.environment, []).append(each)
    return [
        Environment(
            id=key,
            device_name=alike[0].device_name,
            label=alike[0].label,
            recipe=alike[0].recipe,
            cells=[each.cell for each in alike],
        )
        for key, alike in groups.items()
    ]


def _cell(result: Result) -> Cell:
    ranked = result.summary if result.outcome.verdict == "ok" else None
    return Cell(
        run=result.id,
        bundle=result.bundle,
        backend=result.recipe.backend,
        runtime=result.recipe.runtime,
        backend_name=result.backend_name,
        verdict=result.outcome.verdict,
        software=result.measured is not None and result.measured.engine.software,
        started_at=result.started_at,
        first=ranked.first if ranked else None,
        first_cache=ranked.first_cache if ranked else None,
        steady=ranked.steady if ranked else None,
        gpu_bytes=ranked.gpu_bytes if ranked else None,
    )
