"""One model across devices and across its versions. Each figure is one run's: nothing is pooled."""

from collections.abc import Sequence
from uuid import UUID

from pydantic import AwareDatetime, Field

from tensorlap.converter.manifest import Record
from tensorlap.server.analysis.results import Result
from tensorlap.server.analysis.statistics import Estimate
from tensorlap.server.backends import Backend
from tensorlap.server.runs import Verdict


class Cell(Record):
    run: UUID
    bundle: str
    backend: Backend
    backend_name: str
    verdict: Verdict
    software: bool
    started_at: AwareDatetime
    first: Estimate | None
    steady: Estimate | None
    gpu_bytes: int | None


class Environment(Record):
    id: str
    device_name: str
    label: str | None
    recipe: list[str]
    cells: list[Cell] = Field(description="The latest run of each version on each backend.")


def by_environment(results: Sequence[Result]) -> list[Environment]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.environment_id, []).append(result)
    return [
        Environment(
            id=key,
            device_name=alike[0].device_name,
            label=alike[0].label,
            recipe=[*alike[0].recipe.changes, *([str(alike[0].lab)] if alike[0].lab else [])],
            cells=[_cell(result) for result in alike],
        )
        for key, alike in groups.items()
    ]


def _cell(result: Result) -> Cell:
    ranked = result.summary if result.outcome.verdict == "ok" else None
    return Cell(
        run=result.id,
        bundle=result.bundle,
        backend=result.recipe.backend,
        backend_name=result.backend_name,
        verdict=result.outcome.verdict,
        software=result.measured is not None and result.measured.engine.software,
        started_at=result.started_at,
        first=ranked.first if ranked else None,
        steady=ranked.steady if ranked else None,
        gpu_bytes=ranked.gpu_bytes if ranked else None,
    )
