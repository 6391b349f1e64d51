"""One model's runs in one benchmark, with the verdict on them."""

from collections.abc import Callable, Iterable

from tensorlap.common.record import Record
from tensorlap.server.analysis.batching import crossover
from tensorlap.server.analysis.findings import Insight, findings, handover
from tensorlap.server.analysis.headline import headline
from tensorlap.server.analysis.results import Result, named_apart
from tensorlap.server.records.models import Model


class ModelResults(Record):
    model: Model
    headline: str
    findings: list[Insight]
    crossover: str | None
    handover: list[str]
    runs: list[Result]


def by_model(benchmark: Iterable[Result], find_model: Callable[[str], Model | None]) -> list[ModelResults]:
    results, reports = named_apart(list(benchmark)), []
    for model in filter(None, map(find_model, dict.fromkeys(result.bundle for result in results))):
        runs = sorted(
            (r for r in results if r.bundle == model.id),
            key=lambda run: (bool(run.recipe.chain), run.recipe.pair.place),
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
    return reports
