"""One model's runs in one benchmark, with the verdict on them, or one experiment's."""

from collections.abc import Callable, Iterable

from tensorlap.common.record import Record
from tensorlap.server.analysis.batching import crossover
from tensorlap.server.analysis.findings import Insight, findings, handover
from tensorlap.server.analysis.headline import headline
from tensorlap.server.analysis.results import Result, named_apart
from tensorlap.server.records.lab import LabExperiment
from tensorlap.server.records.models import Model


class ModelResults(Record):
    model: Model
    headline: str
    findings: list[Insight]
    crossover: str | None
    handover: list[str]
    runs: list[Result]


class ExperimentResults(Record):
    experiment: LabExperiment
    runs: list[Result]


def by_model(benchmark: Iterable[Result], find_model: Callable[[str], Model | None]) -> list[ModelResults]:
    results, reports = named_apart(list(benchmark)), []
    for model in filter(None, map(find_model, dict.fromkeys(result.bundle for result in results))):
        runs = _in_order(results, model.id)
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


def by_experiment(benchmark: Iterable[Result]) -> list[ExperimentResults]:
    results = named_apart(list(benchmark))
    experiments = {each.id: each for each in map(LabExperiment.of, results) if each}
    return [ExperimentResults(experiment=each, runs=_in_order(results, each.id)) for each in experiments.values()]


def _in_order(results: Iterable[Result], bundle: str) -> list[Result]:
    own = (run for run in results if run.bundle == bundle)
    return sorted(own, key=lambda run: (bool(run.recipe.chain), run.recipe.pair.place))
