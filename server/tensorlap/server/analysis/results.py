"""A stored run with all that is computed from it."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import AwareDatetime

from tensorlap.server.analysis.advice import Caution, cautions, explain
from tensorlap.server.analysis.batching import Throughput, sweep_notes, throughputs
from tensorlap.server.analysis.breakdown import Breakdown, break_down
from tensorlap.server.analysis.findings import Insight, findings, handover
from tensorlap.server.analysis.summary import Summary, summarise
from tensorlap.server.records.runs import Run
from tensorlap.server.records.runtimes import DEFAULT_RUNTIME, RUNTIMES


class Result(Run):
    received_at: AwareDatetime
    model: str
    environment_id: str
    device_name: str
    backend_name: str
    summary: Summary | None
    problem: str | None
    cautions: list[Caution]
    breakdown: Breakdown | None
    throughputs: list[Throughput]
    sweep_notes: list[str]
    findings: list[Insight]
    handover: list[str]

    @property
    def backend_title(self) -> str:
        return self.backend_name


def named_apart(results: Sequence[Result]) -> list[Result]:
    """For a report. Beside another runtime, the default one no longer goes without saying."""
    if all(result.recipe.runtime == DEFAULT_RUNTIME for result in results):
        return list(results)
    prefix = f"{RUNTIMES[DEFAULT_RUNTIME].title} "
    return [
        result.model_copy(update={"backend_name": prefix + result.backend_name})
        if result.recipe.runtime == DEFAULT_RUNTIME and not result.backend_name.startswith(prefix)
        else result
        for result in results
    ]


def analyse(run: Run, model_name: str, received_at: datetime) -> Result:
    measured = run.measured
    summary = summarise(measured) if measured else None
    return Result(
        **{field: getattr(run, field) for field in Run.model_fields},
        received_at=received_at,
        model=model_name,
        environment_id=run.environment,
        device_name=run.device_title,
        backend_name=run.backend_title,
        summary=summary,
        problem=explain(run, summary),
        cautions=cautions(measured, summary, run.preset == "quick" and not run.lab) if measured and summary else [],
        breakdown=break_down(measured.profile, measured.engine.software) if measured and measured.profile else None,
        throughputs=throughputs(run),
        sweep_notes=sweep_notes(run),
        findings=findings([run]),
        handover=handover([run]),
    )
