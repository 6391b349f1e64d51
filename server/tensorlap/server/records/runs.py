"""A run as the page posts it. This is a stored format: a field may be added with a default, and none removed."""

import hashlib
import json
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import Field, StrictBool, StringConstraints, model_validator

from tensorlap.bundle.manifest import MAX_PARTS, Metric, ReferenceSource
from tensorlap.common.record import Record
from tensorlap.server.records.backends import BACKEND_TITLES, GPU_BACKENDS, Backend
from tensorlap.server.records.diagnoses import Divergence, Profile, Stages, Sweep
from tensorlap.server.records.fields import (
    MAX_SAMPLES,
    BundleId,
    Count,
    Line,
    Milliseconds,
    Moment,
    Samples,
    SomeSamples,
    Text,
)
from tensorlap.server.records.recipe_grammar import STEPS, VARIANTS, Tiling
from tensorlap.server.records.runtimes import DEFAULT_RUNTIME, RUNTIMES, Pair, Runtime, title_prefix

MAX_TRIALS = 100

Verdict = Literal["ok", "wrong", "disturbed", "failed", "unavailable"]
Cache = Literal["cold", "warm", "unknown"]
Cause = Literal[
    "missing", "unsupported", "timeout", "lost", "shader", "memory", "download", "crash", "unsteady", "error"
]

AnswerSource = Literal[ReferenceSource, "javascript"]
ExperimentName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z-]{0,39}$")]
Flags = Annotated[dict[Line, StrictBool | int | float | Line], Field(max_length=200)]


class Recipe(Record):
    backend: Backend
    flags: Flags = Field({}, description="The TF.js flags that were asked for.")
    precompile: bool = Field(False, description="Compile all shaders side by side, in a pass that computes nothing.")
    readback: Literal["async", "sync"] = Field("async", description="data() or dataSync().")
    threads: Annotated[int, Field(ge=1, le=256, strict=True)] | None = Field(None, description="For WASM.")
    chain: list[Backend] = Field([], max_length=MAX_PARTS, description="For a split model, each part's backend.")
    runtime: Runtime = DEFAULT_RUNTIME
    tiling: Tiling | None = Field(
        None, description="A kind of renderer to lay the kernels out for, or one variant of them. Null for the default."
    )
    half: bool = Field(False, description="Store the tensors between kernels in half precision.")

    @model_validator(mode="after")
    def _suits_its_runtime(self) -> Self:
        traits = RUNTIMES[self.runtime]
        if self.backend not in traits.backends:
            raise ValueError(f"the runtime {self.runtime} has no backend {self.backend}")
        for name in (name for other in RUNTIMES.values() for name in other.settings if name not in traits.settings):
            if getattr(self, name) != Recipe.model_fields[name].default:
                raise ValueError(f"the runtime {self.runtime} has no setting {name}")
        if self.backend != "webgpu" and (self.half or self.tiling in VARIANTS):
            raise ValueError(f"{'half' if self.half else f'the tiling {self.tiling}'} is for webgpu")
        return self

    @model_validator(mode="after")
    def _ends_on_its_backend(self) -> Self:
        if self.chain and (len(self.chain) < 2 or self.chain[-1] != self.backend):
            raise ValueError("a chain has two backends or more, and the last is the recipe's own")
        return self

    @property
    def pair(self) -> Pair:
        return Pair(self.runtime, self.backend)

    @property
    def steps(self) -> list[str]:
        """All that it asks for besides flags."""
        changed = self.model_dump(exclude_defaults=True)
        spelt = [step.spelling(changed[step.field]) for step in STEPS if step.field in changed]
        return [*spelt, f"chain:{'>'.join(self.chain)}"] if self.chain else spelt

    @property
    def changes(self) -> list[str]:
        """From the defaults, as a link spells them."""
        return [*(f"{name}:{json.dumps(value)}" for name, value in self.flags.items()), *self.steps]

    def __str__(self) -> str:
        return ",".join([str(self.pair), *self.changes])


class Device(Record):
    browser: Line
    browser_version: Line
    os: Line
    model: Line | None = Field(None, description="A phone's model, where the browser tells it.")
    cores: Count | None = None
    gpu: Line | None = None
    software: bool = Field(description="Whether `gpu` is a software renderer.")
    headless: bool = False
    tag: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{4}$")] | None = Field(
        None, description="Random, and kept by a browser that hides which GPU it has, to tell such devices apart."
    )


class StartedBackend(Record):
    """The backend as it really started."""

    tfjs: Line | None = Field(description="Its version; null on another runtime.")
    renderer: Line | None = None
    software: bool
    threads: Count | None = None
    precision: Literal[16, 32]
    clock_ms: float = Field(ge=1e-6, le=1000, description="The smallest step of the browser's clock.")
    flags: Flags = Field(description="The TF.js flags that were in effect.")
    runtime_bytes: Count | None = Field(None, description="The runtime's own files for this backend, gzipped.")


class LeftOut(Record):
    """The values that rounding decides, on the cpu backend too, so that no backend can be held to them."""

    values: Count
    total: Count
    void_samples: list[Count] = Field(
        max_length=MAX_SAMPLES, description="The positions of the samples for which that is most of an output."
    )


class Check(Record):
    """The worst output of an inference, or the worst answer to the raw cases, against the reference."""

    when: Literal["first", "last", "answer"]
    output: Text = Field(description="For `answer`, the case's title.")
    error: float | None = Field(ge=0, description="As a share of the largest expected value; null with a `problem`.")
    problem: Line | None = None
    tolerance: float = Field(gt=0, lt=1)
    against: AnswerSource = Field("python", description="Whose answers: `javascript` is the lab's own plain code.")
    loss: float | None = Field(None, ge=0, description="For a quantised model, the distance from Python's answers.")
    left_out: LeftOut | None = Field(None, description="Only if the answers differed with nothing left out.")
    proves_nothing: StrictBool = Field(False, description="The cpu backend's answers are constant or not finite.")

    @property
    def passed(self) -> bool:
        return self.error is not None and self.error <= self.tolerance


class TaskTimes(Record):
    """What `answer` takes beside the inference, for one raw case."""

    input: Line = Field(description="The case's title.")
    prepare_ms: Milliseconds
    finish_ms: Milliseconds


class Pace(Record):
    """Of a model that writes or hears, once it is warm. Each is null where it does not apply."""

    first_token_ms: Milliseconds | None = Field(description="From the input to the first token.")
    prompt_ms: Milliseconds | None = Field(description="The same, for each of the input's tokens.")
    token_ms: Milliseconds | None = Field(description="From one token to the next.")
    sound_ms: Milliseconds | None = Field(description="For each second of a sound.")


class Trial(Record):
    visit: Literal["first", "repeat"]
    http_cache: Cache
    shader_cache: Cache
    backend_ms: Milliseconds
    download_ms: Milliseconds
    load_ms: Milliseconds
    first_ms: Milliseconds
    warmup_ms: Samples
    settled: bool
    steady_ms: SomeSamples
    gpu_bytes: Count | None = None
    gpu_peak_bytes: Count | None = Field(None, description="The most that was held during an inference.")
    wasm_bytes: Count | None = Field(None, description="The memory of our runtime on WASM.")
    shaders: Count | None = None
    leaked_tensors: Count = 0
    checks: list[Check] = Field(min_length=2, max_length=3)
    task_times: TaskTimes | None = None
    pace: Pace | None = None

    @property
    def first_result_ms(self) -> float:
        return self.backend_ms + self.download_ms + self.load_ms + self.first_ms


class Blocking(Record):
    """For each inference, the longest time for which the main thread could do nothing else."""

    first_ms: Milliseconds
    steady_ms: SomeSamples


class Stretch(Record):
    """One slice of a sustained run."""

    at_ms: Milliseconds
    median_ms: Milliseconds


class BrowserScore(Record):
    """On samples whose truth was known."""

    output: Text
    metric: Metric
    samples: Count
    value: float = Field(ge=0)


class Measured(Record):
    verdict: Literal["ok", "wrong", "disturbed"]
    engine: StartedBackend
    trials: list[Trial] = Field(min_length=1, max_length=MAX_TRIALS)
    cut_short: Text | None = Field(None, description="Why it ended early, where that is no fault of the backend.")
    blocking: Blocking | None = None
    sustained: Annotated[list[Stretch], Field(min_length=1, max_length=MAX_SAMPLES)] | None = None
    profile: Profile | None = None
    profile_failure: Text | None = Field(None, description="Why there is no profile, if one was tried.")
    divergence: Divergence | None = None
    sweep: Sweep | None = None
    stages: Stages | None = None
    score: BrowserScore | None = None
    exhibit: Annotated[list[float], Field(max_length=MAX_SAMPLES)] | None = Field(
        None, description="Values from an experiment's answer that the lab draws."
    )

    @property
    def checks(self) -> list[Check]:
        return [check for trial in self.trials for check in trial.checks]

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if all(check.passed for check in self.checks) == (self.verdict == "wrong"):
            raise ValueError("the verdict must be 'wrong' if, and only if, a check failed")
        if self.trials[0].visit != "first":
            raise ValueError("the first trial must be a first visit")
        return self


class Unmeasured(Record):
    verdict: Literal["failed", "unavailable"]
    cause: Cause
    reason: Text


class LabCase(Record):
    """One variant of an experiment, at one size."""

    experiment: ExperimentName
    variant: Line
    size: Count

    def __str__(self) -> str:
        return f"{self.variant}, size {self.size}"


class Run(Record):
    format: Literal[1]
    id: UUID
    benchmark: UUID = Field(description="Shared by the runs that took turns with each other.")
    bundle: BundleId
    recipe: Recipe
    started_at: Moment
    label: Line | None = None
    preset: Literal["quick", "thorough"]
    page_version: Line
    device: Device
    outcome: Measured | Unmeasured = Field(discriminator="verdict")
    lab: LabCase | None = None

    @property
    def measured(self) -> Measured | None:
        return self.outcome if isinstance(self.outcome, Measured) else None

    @property
    def is_declined(self) -> bool:
        """Whether its runtime does not run such a model."""
        return isinstance(self.outcome, Unmeasured) and self.outcome.cause == "unsupported"

    @property
    def backend_title(self) -> str:
        software = self.measured is not None and self.measured.engine.software
        recipe = self.recipe
        title = title_prefix(recipe.runtime) + " → ".join(
            BACKEND_TITLES[each] + (" (software)" if software and (each in GPU_BACKENDS or not recipe.chain) else "")
            for each in recipe.chain or [recipe.backend]
        )
        title += " with a recipe" if recipe.changes[bool(recipe.chain) :] else ""
        return f"{title}, {self.lab}" if self.lab else title

    @property
    def device_title(self) -> str:
        device = self.device
        browser = f"{device.browser} {_major(device.browser_version)}".strip()
        parts = [
            f"{browser}{' (headless)' if device.headless else ''} on {device.os}",
            device.model,
            f"{device.cores} cores" if device.cores else None,
            f"{device.gpu} (software renderer)" if device.software else device.gpu,
            f"device {device.tag}" if device.tag and not self.label else None,
        ]
        return ", ".join(filter(None, parts))

    @property
    def environment(self) -> str:
        """Runs are alike, and may share a row or a line in a chart, only if this is the same."""
        traits = (self.device_title, self.label, sorted(self.recipe.flags.items()), *self.recipe.steps)
        traits += (str(self.lab),) if self.lab else ()
        return hashlib.sha256(ascii(traits).encode()).hexdigest()[:16]


def _major(version: str) -> str:
    return version.partition(".")[0]
