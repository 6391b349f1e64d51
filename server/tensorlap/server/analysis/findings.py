"""The few things that a profile has to say, in plain words, each with a next step."""

from collections.abc import Iterator, Sequence
from statistics import median

from tensorlap.common.record import Record
from tensorlap.common.terminal import format_bytes, format_ms
from tensorlap.server.analysis.batching import throughputs
from tensorlap.server.analysis.breakdown import Breakdown, break_down, cpu_ms, gpu_ms, show_shapes
from tensorlap.server.analysis.metrics import trial_values
from tensorlap.server.records.diagnoses import Divergence, DivergentNode, Profile
from tensorlap.server.records.runs import Measured, Run

MOST_FINDINGS = 3
LARGE_SHARE, WORTHWHILE_GAIN = 0.25, 1.5
NEGLIGIBLE_MS = 0.5
SLOW_START_MS, MANY_KERNELS = 500, 20


class Insight(Record):
    text: str
    next_step: str


# Its kind, which is told only once; how much it matters, as about the share of the time at stake; and its words.
Candidate = tuple[str, float, str, str]


def findings(runs: Sequence[Run]) -> list[Insight]:
    """Of one model's runs. Of two that matter alike, the one about the faster backend is told."""
    measured = [(run, run.measured) for run in runs if run.measured]
    measured.sort(key=lambda pair: median(trial_values(pair[1], "steady")))
    shows_wasm = any(run.recipe.backend == "wasm" and outcome.verdict == "ok" for run, outcome in measured)
    candidates = [
        (kind, weight / (1 + rank / 2), text, next_step)
        for rank, (run, outcome) in enumerate(measured)
        for kind, weight, text, next_step in _candidates(run, outcome, shows_wasm)
    ]
    told: dict[str, Insight] = {}
    for kind, _, text, next_step in sorted(candidates, key=lambda each: -each[1]):
        told.setdefault(kind, Insight(text=text, next_step=next_step))
    return list(told.values())[:MOST_FINDINGS]


def handover(runs: Sequence[Run]) -> list[str]:
    """For each chain, what splitting costs beside the unsplit model's time."""
    timed = [(run, run.measured) for run in runs if run.measured and run.outcome.verdict == "ok"]
    steady = {run.id: median(trial_values(outcome, "steady")) for run, outcome in timed}
    unsplit = min((run for run, _ in timed if not run.recipe.chain), key=lambda run: steady[run.id], default=None)
    return [
        f"{run.backend_title} takes {format_ms(steady[run.id])}. Timed stage by stage, its parts take "
        f"{', then '.join(format_ms(median(each)) for each in stages.parts_ms)}, and handing over "
        f"{format_bytes(stages.handover_bytes)} takes {format_ms(median(stages.handover_ms))}."
        + (f" Unsplit, it takes {format_ms(steady[unsplit.id])} on {unsplit.backend_title}." if unsplit else "")
        for run, outcome in timed
        if (stages := outcome.stages)
    ]


def _candidates(run: Run, outcome: Measured, shows_wasm: bool) -> Iterator[Candidate]:
    name = run.backend_title
    if outcome.divergence and outcome.divergence.tie:
        yield _on_near_tie(name, outcome.divergence.tie, outcome.verdict == "wrong")
    elif outcome.divergence and outcome.verdict == "wrong":
        yield f"wrong {name}", 100, *_on_divergence(name, outcome.divergence, outcome.engine.precision)
    if outcome.verdict == "ok" and outcome.profile and outcome.profile.steps:
        figures = break_down(outcome.profile, outcome.engine.software)
        yield from _on_hot_spots(name, outcome.profile, figures)
        if outcome.profile.timer != "cpu":
            yield from _on_the_gpu(run, outcome, outcome.profile, figures, shows_wasm)
        yield from _on_batches(run)


def _on_near_tie(name: str, node: DivergentNode, is_wrong: bool) -> Candidate:
    text = (
        f"Node by node, {name} differs from the cpu backend only by a near tie, which first shows in the layer "
        f"{node.layer}, at {node.node} ({node.op})."
    )
    if is_wrong:
        advice = "Try other inputs, with `convert --sample`: either that tie or a passing fault made it wrong."
        return f"wrong {name}", 100, text, advice
    return "near tie", 2, text, "That op is not at fault. Do not rely on the order of results that nearly tie."


def _on_divergence(name: str, divergence: Divergence, precision: int) -> tuple[str, str]:
    other = "Python" if divergence.against == "python" else "the cpu backend"
    if divergence.failure:
        text = f"The nodes of {name} could not be compared: {divergence.failure.rstrip('.')}."
        return text, "Try a smaller input, or end the model earlier with `convert --outputs`."
    if (first := divergence.first) is None and divergence.against == "cpu":
        return (
            f"{name} agrees with the cpu backend at every node, so the fault is in the model's files, in all "
            "backends, or comes and goes.",
            "Convert the model again with --intermediates, to compare with Python's own values.",
        )
    if first is None:
        return (
            f"{name} gave Python's values at every node when run again, so the fault comes and goes, or needs a "
            "later sample.",
            "Keep off this backend, or give the failing input first with --sample.",
        )
    fault = first.problem or f"is off by {first.error or 0:.2g} of its largest value"
    return (
        f"{name} first differs from {other} in the layer {first.layer}, at {first.node} ({first.op}, "
        f"{show_shapes(first.inputs)} → {show_shapes([first.shape])}), which {fault}.",
        "Use another backend, or keep the values of that layer, and of any fused into it, well within ±65,504: "
        "this ran in half precision."
        if precision == 16
        else "Use another backend, or write that layer, or one that was fused into it, with other ops.",
    )


def _on_hot_spots(name: str, profile: Profile, figures: Breakdown) -> Iterator[Candidate]:
    layer, kernel = figures.layers[0], figures.kernels[0]
    step = profile.steps[layer.slowest]
    if figures.total_ms < NEGLIGIBLE_MS:
        text = f"On {name}, all the kernels together take only {format_ms(figures.total_ms)}."
        yield "hot spot", 1, text, "A smaller model would gain little. Look at the time to the first result instead."
    elif layer.share >= LARGE_SHARE and figures.layers[1:]:
        is_lookup = step.kernel.startswith(("Gather", "Sparse")) and step.place == "gpu"
        yield (
            "hot spot",
            1 + layer.share,
            f"On {name}, the layer {layer.name} takes {layer.share:.0%} of the kernels' time ({format_ms(layer.ms)}). "
            f"Its slowest kernel is {step.kernel} on {show_shapes(step.inputs[:2])}.",
            "Move the lookup to WASM with `tensorlap split`."
            if is_lookup
            else "Make that layer, or what it is fed, smaller before anything else.",
        )
    else:
        spread = f" No layer takes more than {layer.share:.0%}." if figures.layers[1:] else ""
        yield (
            "hot spot",
            1 + kernel.share / 4,
            f"On {name}, {kernel.name} takes {kernel.share:.0%} of the kernels' time ({format_ms(kernel.ms)}, in "
            f"{kernel.calls:,} call{'s' if kernel.calls > 1 else ''}).{spread}",
            "Give the model a smaller input, or make all of it narrower.",
        )


def _on_the_gpu(
    run: Run, outcome: Measured, profile: Profile, figures: Breakdown, shows_wasm: bool
) -> Iterator[Candidate]:
    name, total = run.backend_title, figures.total_ms or 1
    if not figures.gpu_calls:
        text = f"{name} did not use the GPU: its tensors are so small that the runtime handed every kernel to the CPU."
        yield "no gpu", 3, text, "Use WASM, which starts sooner, or feed it larger batches."
        return
    if outcome.engine.software:
        text = f"{name} did not use a GPU: it ran on {outcome.engine.renderer}, which does the work on the CPU."
        meanwhile = "go by WASM's times" if shows_wasm else "time it on WASM, which suits such a device"
        yield (
            "no gpu",
            2,
            text,
            f"The Device view of tensorlap's page says how to turn a GPU on. Until then, {meanwhile}.",
        )
    if stalls := [move for move in profile.transfers if move.kind == "readback" and move.node]:
        count = sum(move.count for move in stalls)
        text = (
            f"{name} stops {'once' if count == 1 else f'{count:,} times'} in each inference to read values back "
            f"from the GPU, first at {stalls[0].node}."
        )
        yield "stalls", 0.5 + min(count, 10) / 20, text, "End the model before that node, or give it fixed shapes."
    handed = [step for step in profile.steps if step.place == "cpu"]
    if (share := sum(map(cpu_ms, handed)) / total) >= LARGE_SHARE:
        text = (
            f"On {name}, {share:.0%} of the kernels' time goes to those that were handed to the CPU, above all "
            f"{max(handed, key=cpu_ms).kernel} in {max(handed, key=cpu_ms).layer}."
        )
        yield "handed", share, text, "Try WASM, or run that part there with `tensorlap split`."
    issuing = sum(cpu_ms(step) for step in profile.steps if step.place == "gpu")
    if figures.gpu_calls >= MANY_KERNELS and issuing > sum(map(gpu_ms, profile.steps)):
        text = f"On {name}, issuing {figures.gpu_calls:,} small kernels takes longer than the GPU takes to run them."
        yield "issuing", issuing / total, text, "Batch your items, or use WASM."
    steady = median(trial_values(outcome, "steady"))
    if (outside := 1 - figures.total_ms / steady) > 0.5:
        text = (
            f"On {name}, the kernels take only {format_ms(figures.total_ms)} of an inference's {format_ms(steady)}. "
            "The rest goes to moving data, and to waiting for the answer to come back."
        )
        advice = "`tensorlap tune` tries other ways to read it. Or queue several items at once."
        yield "waiting", outside, text, advice if run.recipe.runtime == "tfjs" else "Queue several items at once."
    if (cold := outcome.trials[0]).first_ms > max(SLOW_START_MS, 10 * steady) and cold.shaders:
        text = (
            f"On {name}, the first inference compiles {cold.shaders} shaders, and takes {format_ms(cold.first_ms)} "
            f"against {format_ms(steady)} later."
        )
        yield "start", 0.6, text, "`tensorlap tune --goal first` looks for flags that shorten that."


def _on_batches(run: Run) -> Iterator[Candidate]:
    # One item, queued or batched, differs from one item alone only by noise.
    points = [point for point in throughputs(run) if point.feeding == "single" or point.size > 1]
    if not (alone := [point.per_second for point in points if point.feeding == "single"]):
        return
    # The smallest size that gets most of what there is to get.
    most = max(point.per_second for point in points)
    best = min((point for point in points if point.per_second >= 0.8 * most), key=lambda point: point.size)
    if best.feeding != "single" and (gain := best.per_second / max(alone)) >= WORTHWHILE_GAIN:
        how, advice = (
            (f"a batch of {best.size} gets", "If items come together, batch them")
            if best.feeding == "batched"
            else (f"{best.size} items queued at once get", "If items come together, start them all before awaiting any")
        )
        yield (
            "batches",
            0.8 * (1 - 1 / gain),
            f"On {run.backend_title}, {how} {gain:.1f} times as much done a second as one item at a time does at best.",
            f"{advice}: all {best.size} answers then take {format_ms(best.latency_ms)}.",
        )
