"""What is said about a profile and a batch sweep, from known numbers."""

import pytest

from tensorlap.server.analysis.batching import crossover
from tensorlap.server.analysis.findings import findings
from tests.support.runs import result, trials


def step(layer, cpu_ms, gpu_ms=None):
    return {
        **{
            "node": f"{layer}/op",
            "layer": layer,
            "kernel": "MatMul",
            "calls": 1,
            "inputs": [[1, 4]],
            "outputs": [[1, 2]],
        },
        **{"place": "gpu" if gpu_ms else "cpu", "output_bytes": 8, "live_bytes": 24},
        **{"cpu_ms": [cpu_ms, cpu_ms, 500.0], "gpu_ms": [gpu_ms] if gpu_ms else []},
    }


def profiled(backend, *steps, transfers=()):
    timer = "cpu" if backend == "wasm" else "gpu"
    profile = {"timer": timer, "steps": list(steps), "omitted": 0, "transfers": list(transfers)}
    return result(backend=backend, taken=trials(10), extras={"profile": profile})


def swept(backend, ms_by_size, wrong=()):
    points = [
        {"feeding": "batched", "size": size, "samples_ms": [float(ms)], "matches": size not in wrong}
        for size, ms in ms_by_size.items()
    ]
    return result(backend=backend, extras={"sweep": {"points": points, "unbatched": None}})


def test_a_layers_time_is_its_steps_medians_on_both_processors():
    layers = profiled("webgl", step("a", 1.0, 2.0), step("b", 1.0, 1.0), step("a", 5.0)).breakdown.layers
    assert [(each.name, each.ms, each.share, each.where) for each in layers] == [
        ("a", 8, 0.8, "GPU and CPU"),
        ("b", 2, 0.2, "GPU"),
    ]


@pytest.mark.parametrize(
    ("scale", "words"), [(1.0, "the layer b takes 90% of the kernels' time (9 ms)"), (0.01, "take only 0.1 ms")]
)
def test_a_slow_layer_is_named_unless_the_whole_model_is_negligible(scale, words):
    [finding] = findings([profiled("wasm", step("a", scale), step("b", 9 * scale))])
    assert words in finding.text


def test_there_are_at_most_three_findings_and_an_idle_gpu_comes_first():
    stall = {"kind": "readback", "node": "a/op", "count": 2, "bytes": 8}
    runs = [
        profiled("webgl", step("a", 0.1, 1.0), step("b", 2.0), transfers=[stall]),
        profiled("webgpu", step("a", 9.0)),
    ]
    found = findings(runs)
    assert len(found) == 3
    assert found[0].text.startswith("WebGPU did not use the GPU")


@pytest.mark.parametrize(
    ("gpu", "wrong", "words"),
    [
        ({1: 5, 4: 5, 16: 8}, (), "WebGL beats WASM from a batch of 16, by 2.0 times at 16."),
        ({1: 0.5, 4: 2, 16: 4}, (), "WebGL beats WASM at every size, by 4.0 times at 16."),
        ({1: 0.5, 4: 2, 16: 15}, (), "WebGL gains no lasting lead over WASM at sizes up to 16."),
        ({1: 5, 4: 5, 16: 1}, (16,), "WebGL gains no lasting lead over WASM at sizes up to 4."),
    ],
)
def test_the_size_from_which_a_gpu_wins(gpu, wrong, words):
    assert crossover([swept("wasm", {1: 1, 4: 4, 16: 16}), swept("webgl", gpu, wrong)]) == words


def test_one_item_is_never_called_a_queue():
    points = [
        {"feeding": feeding, "size": 1, "samples_ms": [ms], "matches": True}
        for feeding, ms in (("single", 1.6), ("queued", 1.0))
    ]
    profile = profiled("wasm", step("a", 1.0)).outcome.profile.model_dump()
    run = result(extras={"profile": profile, "sweep": {"points": points, "unbatched": None}})
    assert not any("queued" in each.text for each in findings([run]))


def test_wasms_times_are_pointed_to_only_where_they_are_shown():
    profile = profiled("webgl", step("a", 0.1, 1.0)).outcome.profile.model_dump()
    software = result(backend="webgl", engine={"software": True}, extras={"profile": profile})
    steps = [" ".join(each.next_step for each in findings(runs)) for runs in ([software], [software, result()])]
    assert ["go by WASM's times" in each for each in steps] == [False, True]
