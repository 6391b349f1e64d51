"""A profile's figures: by step, by layer and by kernel."""

from collections.abc import Callable, Sequence
from statistics import median

from pydantic import Field

from tensorlap.common.record import Record
from tensorlap.server.records.diagnoses import KernelStep, Profile, Timer

METHODS: dict[Timer, str] = {
    "gpu": "A kernel's time is its time in JavaScript, plus its shaders' time by the GPU's own timer.",
    "wait": "There is no GPU timer to trust here, so a kernel's time is its time in JavaScript, plus how long the "
    "GPU took to finish when it was run again alone.",
    "cpu": "Each kernel was timed by the clock.",
}


class Share(Record):
    """Of one layer, or one kind of kernel."""

    name: str
    ms: float
    share: float
    calls: int
    where: str
    output_bytes: int
    slowest: int = Field(description="A position in the profile's steps.")


class Traffic(Record):
    count: int
    bytes: int


class Places(Record):
    """What to call each place in which a kernel may have run."""

    gpu: str
    cpu: str
    none: str = "no work"


class Breakdown(Record):
    method: str
    places: Places
    total_ms: float
    step_ms: list[float] = Field(description="For each of the profile's steps, its median time.")
    layers: list[Share] = Field(description="Slowest first, as are the kernels.")
    kernels: list[Share]
    gpu_calls: int
    cpu_calls: int
    peak_bytes: int
    uploads: Traffic
    readbacks: Traffic


def cpu_ms(step: KernelStep) -> float:
    return median(step.cpu_ms)


def gpu_ms(step: KernelStep) -> float:
    return median(step.gpu_ms or [0])


def where(steps: Sequence[KernelStep], places: Places) -> str:
    used = {step.place for step in steps}
    if {"gpu", "cpu"} <= used:
        return f"{places.gpu} and CPU"
    return places.gpu if "gpu" in used else places.cpu if "cpu" in used else places.none


def break_down(profile: Profile, is_software: bool) -> Breakdown:
    steps = profile.steps
    places = Places(
        gpu="software renderer" if is_software else "GPU", cpu="CPU" if profile.timer == "cpu" else "handed to the CPU"
    )
    times = [cpu_ms(step) + gpu_ms(step) for step in steps]
    total = sum(times)

    def shares(key: Callable[[KernelStep], str]) -> list[Share]:
        groups: dict[str, list[int]] = {}
        for position, step in enumerate(steps):
            groups.setdefault(key(step), []).append(position)
        found = [
            Share(
                name=name,
                ms=(ms := sum(times[at] for at in members)),
                share=ms / (total or 1),
                calls=sum(steps[at].calls for at in members),
                where=where([steps[at] for at in members], places),
                output_bytes=sum(steps[at].output_bytes for at in members if steps[at].place != "none"),
                slowest=max(members, key=times.__getitem__),
            )
            for name, members in groups.items()
        ]
        return sorted(found, key=lambda each: -each.ms)

    def traffic(kind: str) -> Traffic:
        moves = [move for move in profile.transfers if move.kind == kind]
        return Traffic(count=sum(move.count for move in moves), bytes=sum(move.bytes for move in moves))

    omitted = f" The {profile.omitted:,} quickest steps are left out." if profile.omitted else ""
    return Breakdown(
        method=METHODS[profile.timer] + omitted,
        places=places,
        total_ms=total,
        step_ms=times,
        layers=shares(lambda step: step.layer),
        kernels=shares(lambda step: step.kernel),
        gpu_calls=sum(step.calls for step in steps if step.place == "gpu"),
        cpu_calls=sum(step.calls for step in steps if step.place == "cpu"),
        peak_bytes=max((step.live_bytes for step in steps), default=0),
        uploads=traffic("upload"),
        readbacks=traffic("readback"),
    )


def show_shapes(shapes: Sequence[Sequence[int]]) -> str:
    return ", ".join("×".join(map(str, shape)) or "scalar" for shape in shapes)
