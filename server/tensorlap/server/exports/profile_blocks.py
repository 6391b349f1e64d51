"""What `bench --profile` adds to a model's report."""

from collections.abc import Iterator, Sequence

from tensorlap.common.terminal import format_bytes, format_ms
from tensorlap.server.analysis.batching import FEEDING_TITLES, crossover
from tensorlap.server.analysis.breakdown import Breakdown, Share, show_shapes
from tensorlap.server.analysis.findings import findings
from tensorlap.server.analysis.results import Result
from tensorlap.server.exports.document import Block, Heading, Note
from tensorlap.server.exports.tables import Row, Table
from tensorlap.server.records.diagnoses import Profile

LAYERS_SHOWN, KERNELS_SHOWN = 6, 4


def profile_blocks(results: Sequence[Result]) -> Iterator[Block]:
    for result in results:
        if result.measured and result.measured.profile and result.breakdown:
            yield Heading(f"Where the time goes on {result.backend_name}")
            yield from _breakdown_blocks(result.measured.profile, result.breakdown)
    if rows := [row for result in results for row in _sweep_rows(result)]:
        yield Heading("By batch size: the time for all its items, and items a second")
        yield Table(rows)
        notes: dict[str, list[str]] = {}
        for result in results:
            for note in result.sweep_notes:
                notes.setdefault(note, []).append(result.backend_name)
        if lines := [*filter(None, [crossover(results)]), *(f"{', '.join(on)}: {note}" for note, on in notes.items())]:
            yield Note(lines)
    if found := findings(results):
        yield Heading("Findings")
        yield Note([f"{each.text} {each.next_step}" for each in found])


def _breakdown_blocks(profile: Profile, figures: Breakdown) -> Iterator[Block]:
    def cells(share: Share) -> Row:
        return {"Time": format_ms(share.ms), "Share": f"{share.share:.0%}", "Ran on": share.where}

    def layer_row(layer: Share) -> Row:
        step = profile.steps[layer.slowest]
        return {
            "Layer": layer.name,
            **cells(layer),
            "Slowest kernel": step.kernel,
            "Which gives": show_shapes(step.outputs[:1]),
            "All outputs": format_bytes(layer.output_bytes),
        }

    yield Table([layer_row(layer) for layer in figures.layers[:LAYERS_SHOWN]])
    yield Table([{"Kernel": k.name, **cells(k), "Calls": f"{k.calls:,}"} for k in figures.kernels[:KERNELS_SHOWN]])
    text = f"All kernels take {format_ms(figures.total_ms)}, and hold up to {format_bytes(figures.peak_bytes)}."
    if profile.timer != "cpu":
        text += (
            f" On the GPU: {figures.gpu_calls:,}; handed to the CPU: {figures.cpu_calls:,}; "
            f"uploads: {figures.uploads.count:,} ({format_bytes(figures.uploads.bytes)}); "
            f"readbacks: {figures.readbacks.count:,} ({format_bytes(figures.readbacks.bytes)})."
        )
    yield f"{text} {figures.method}"


def _sweep_rows(result: Result) -> Iterator[Row]:
    for position, size in enumerate(sorted({point.size for point in result.throughputs})):
        yield {
            "Backend": None if position else result.backend_name,
            "Items": str(size),
            **{
                FEEDING_TITLES[point.feeding]: f"{format_ms(point.latency_ms)}, {_rate(point.per_second)}/s"
                for point in result.throughputs
                if point.size == size
            },
        }


def _rate(per_second: float) -> str:
    return f"{float(f'{per_second:.3g}'):,.{0 if per_second >= 100 else 1}f}"
