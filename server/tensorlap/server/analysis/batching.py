"""A batch sweep's figures, and the size from which a GPU beats WASM."""

from collections.abc import Sequence
from statistics import median

from tensorlap.common.record import Record
from tensorlap.server.records.backends import GPU_BACKENDS
from tensorlap.server.records.diagnoses import Feeding
from tensorlap.server.records.runs import Run

CLEAR_LEAD = 1.1
FEEDING_TITLES: dict[Feeding, str] = {"single": "One at a time", "queued": "Queued", "batched": "Batched"}


class Throughput(Record):
    feeding: Feeding
    size: int
    latency_ms: float
    per_second: float


def throughputs(run: Run) -> list[Throughput]:
    """Only of the points whose answers matched."""
    if not (run.measured and run.measured.sweep):
        return []
    clock = run.measured.engine.clock_ms
    times = [(point, max(median(point.samples_ms), clock)) for point in run.measured.sweep.points if point.matches]
    return [
        Throughput(feeding=point.feeding, size=point.size, latency_ms=ms, per_second=1000 * point.size / ms)
        for point, ms in times
    ]


def sweep_notes(run: Run) -> list[str]:
    if not (run.measured and (sweep := run.measured.sweep)):
        return []
    return [
        *filter(None, [sweep.unbatched]),
        *(
            f"{FEEDING_TITLES[point.feeding]}, at a size of {point.size}, the answers were not each item's own, so "
            "that time is left out. Either the model mixes its items, or this backend has a fault past the first."
            for point in sweep.points
            if not point.matches
        ),
    ]


def crossover(runs: Sequence[Run]) -> str | None:
    """Each backend counts with its best way of feeding it."""
    best = [(run, rates) for run in runs if (rates := _best_by_size(run))]
    wasm = next((rates for run, rates in best if run.recipe.backend == "wasm"), None)
    sentences = []
    for run, rates in best:
        if wasm and run.recipe.backend in GPU_BACKENDS and (sizes := sorted(rates.keys() & wasm.keys())):
            behind = [size for size in sizes if rates[size] < CLEAR_LEAD * wasm[size]]
            ahead = [size for size in sizes if size > max(behind, default=0)]
            if not ahead:
                sentences.append(f"{run.backend_title} gains no lasting lead over WASM at sizes up to {sizes[-1]}.")
            else:
                start = f"from a batch of {ahead[0]}" if behind else "at every size"
                lead = rates[sizes[-1]] / wasm[sizes[-1]]
                sentences.append(f"{run.backend_title} beats WASM {start}, by {lead:.1f} times at {sizes[-1]}.")
    return " ".join(sentences) or None


def _best_by_size(run: Run) -> dict[int, float]:
    rates: dict[int, float] = {}
    for point in throughputs(run) if run.outcome.verdict == "ok" else ():
        rates[point.size] = max(rates.get(point.size, 0), point.per_second)
    return rates
