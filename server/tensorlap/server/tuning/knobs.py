"""The changes to a backend's defaults that are worth a trial."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tensorlap.server.records.recipe_grammar import VARIANTS
from tensorlap.server.records.runs import Recipe, Run
from tensorlap.server.records.runtimes import Pair
from tensorlap.server.records.tunings import Goal


@dataclass(frozen=True)
class Knob:
    title: str
    goals: tuple[Goal, ...]  # those that it is likely to serve, and for which it is tried early
    flags: Mapping[str, bool | int] = field(default_factory=dict)
    steps: Mapping[str, Any] = field(default_factory=dict)

    def turned(self, recipe: Recipe) -> Recipe:
        return recipe.model_copy(update={"flags": {**recipe.flags, **self.flags}, **self.steps})


PRECOMPILE = Knob("a compile-only pass", ("first",), steps={"precompile": True})
TILINGS = [
    Knob("small tiles", ("first", "steady"), steps={"tiling": "hardware"}),
    Knob("large tiles", ("first", "steady"), steps={"tiling": "software"}),
]
KNOBS: dict[Pair, list[Knob]] = {
    Pair("tfjs", "webgl"): [
        Knob("shapes as uniforms", ("first",), {"WEBGL_USE_SHAPES_UNIFORMS": True}),
        PRECOMPILE,
        Knob("no texture pool", ("memory",), {"WEBGL_DELETE_TEXTURE_THRESHOLD": 0}),
        Knob("blocking readback", ("steady",), steps={"readback": "sync"}),
        Knob("unpacked depthwise", ("first", "steady"), {"WEBGL_PACK_DEPTHWISECONV": False}),
        Knob("no im2col", ("steady", "memory"), {"WEBGL_CONV_IM2COL": False}),
        Knob("packed convolution", ("steady", "memory"), {"WEBGL_EXP_CONV": True}),
        Knob("no packing", ("first",), {"WEBGL_PACK": False}),
        Knob("flushing every ms", ("steady",), {"WEBGL_FLUSH_THRESHOLD": 1}),
        Knob("no CPU hand-off", (), {"WEBGL_CPU_FORWARD": False}),
        Knob("half precision", ("steady", "memory"), {"WEBGL_FORCE_F16_TEXTURES": True}),
    ],
    Pair("tfjs", "webgpu"): [
        PRECOMPILE,
        Knob("submitting in hundreds", ("steady",), {"WEBGPU_DEFERRED_SUBMIT_BATCH_SIZE": 100}),
        Knob("submitting at once", ("steady", "memory"), {"WEBGPU_DEFERRED_SUBMIT_BATCH_SIZE": 1}),
        Knob("a separate im2col", ("steady",), {"WEBGPU_CONV_SEPARATE_IM2COL_SHADER": True}),
        Knob("no CPU hand-off", (), {"WEBGPU_CPU_FORWARD": False}),
    ],
    Pair("tfjs", "wasm"): [Knob("no threads", ("first", "steady"), {"WASM_HAS_MULTITHREAD_SUPPORT": False})],
    Pair("tensorlap", "webgpu"): [
        *TILINGS,
        *(Knob(f"{variant} kernels", ("steady",), steps={"tiling": variant}) for variant in VARIANTS),
        Knob("half precision", ("steady", "memory"), steps={"half": True}),
    ],
    Pair("tensorlap", "webgl"): TILINGS,
}


def _other_thread_counts(used: int, cores: int) -> list[Knob]:
    """If our runtime took one thread by default, either the page has no more or the model is too small for them."""
    counts = [n for n in sorted({1, 2, 4, 8, cores} - {used}) if n <= cores] if used > 1 else []
    return [
        Knob(f"{n} threads", ("steady",), steps={"threads": n})
        if n > 1
        else Knob("no threads", ("first", "steady"), steps={"threads": 1})
        for n in counts
    ]


def knobs_for(defaults: Run, goal: Goal, can_precompile: bool) -> list[Knob]:
    """The likeliest first."""
    own_tiling = "software" if defaults.measured and defaults.measured.engine.software else "hardware"
    knobs = [
        knob
        for knob in KNOBS.get(defaults.recipe.pair, ())
        if (can_precompile or knob is not PRECOMPILE) and knob.steps.get("tiling") != own_tiling
    ]
    if defaults.recipe.pair == ("tfjs", "wasm") and defaults.measured:
        most = (defaults.device.cores or 2) // 2  # TF.js allows no more
        counts = sorted({2, 4, 8, most} - {0, 1, defaults.measured.engine.threads or 1})
        threaded = {"WASM_HAS_MULTITHREAD_SUPPORT": True}
        if defaults.measured.engine.flags.get("WASM_HAS_MULTITHREAD_SUPPORT"):
            knobs += [Knob(f"{n} threads", ("steady",), threaded, {"threads": n}) for n in counts if n <= most]
    if defaults.recipe.pair == ("tensorlap", "wasm") and defaults.measured:
        knobs += _other_thread_counts(defaults.measured.engine.threads or 1, defaults.device.cores or 1)
    return sorted(knobs, key=lambda knob: goal not in knob.goals)
