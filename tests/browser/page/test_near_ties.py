"""A model from elsewhere whose answer hangs on the last digits: right backends pass, and wrong ones do not."""

import numpy as np
import pytest
import tensorflow as tf
from playwright.sync_api import expect

from tensorlap.converter import convert
from tests.support.browser import benchmark, on_inference, patch_realm
from tests.support.commands import serve, tensorlap
from tests.support.graphs import function_of, rehash

pytestmark = pytest.mark.thorough

ROWS, WIDTH = 200, 64


def faulty(kernel, change):
    """For `patch_realm`: WASM's `kernel` gives `change` of its result `y`."""
    return f"""{{
      const sound = tf.getKernel("{kernel}", "wasm");
      if (sound) {{
        tf.unregisterKernel("{kernel}", "wasm");
        const kernelFunc = (given) => ((y) => {change})(tf.engine().makeTensorFromTensorInfo(sound.kernelFunc(given)));
        tf.registerKernel({{ ...sound, kernelFunc }});
      }}
    }}"""


def from_elsewhere(formula, folder):
    """Its input is whole numbers, as a detector's pixels are, so there are no last digits to change in that."""
    convert(function_of(formula, np.zeros((1, 2, 2, WIDTH // 4), np.int32)), folder, model_only=True)
    return folder


def detector(tied_pairs, folder):
    """Ranks rows by score. Each tied pair of scores is one sum in two orders, so that rounding decides between them."""
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(2 * WIDTH, ROWS)).astype(np.float32) / 4
    boxes = rng.normal(size=(ROWS, 4)).astype(np.float32)

    def formula(pixels):
        x = tf.reshape(tf.cast(pixels, tf.float32), [-1, WIDTH]) / 255 - 0.5
        with tf.name_scope("score"):
            scores = tf.sigmoid(tf.concat([x, x[:, ::-1]], 1) @ weights)
        with tf.name_scope("rank"):
            best, order = tf.math.top_k(scores, ROWS)
        with tf.name_scope("collect"):
            chosen = tf.gather(boxes, order)
        with tf.name_scope("squash"):
            return {"rows": tf.concat([tf.tanh(chosen), best[..., None]], 2)}

    # The converter would not vouch for ties, so they are put into its files.
    [shard] = from_elsewhere(formula, folder).glob("*.bin")
    tied = weights.copy()
    tied[:, 1 : 2 * tied_pairs : 2] = weights[::-1, 0 : 2 * tied_pairs : 2]
    shard.write_bytes(shard.read_bytes().replace(weights.tobytes(), tied.tobytes()))
    rehash(folder)
    return folder


@pytest.fixture(scope="module")
def tied(tmp_path_factory):
    return detector(4, tmp_path_factory.mktemp("tied") / "web")


def test_bench_passes_rows_that_swap_on_a_near_tie_and_says_where(tied):
    report = " ".join(tensorlap("bench", tied, "--backends", "wasm", "--trials", 2, "--profile").stdout.split())
    assert "the cpu backend's answers, apart from near ties" in report
    assert "only by a near tie, which first shows in the layer rank" in report
    assert "not each item's own" not in report


def test_every_backend_passes_and_few_values_are_left_out(page, tied):
    with serve(tied) as server:
        runs = benchmark(page, server, "backends=cpu,wasm,webgl,webgpu&runtimes=tfjs,tensorlap&trials=1")
    assert [run["outcome"]["verdict"] for run in runs.values()] == ["ok"] * 7
    assert runs["cpu"]["summary"]["worst_check"]["left_out"] is None
    last = runs["wasm"]["outcome"]["trials"][0]["checks"][1]
    assert (last["tolerance"], last["left_out"]["total"]) == (1e-3, 3 * ROWS * 5)
    assert 3 * 8 * 4 <= last["left_out"]["values"] < 200
    expect(page.get_by_text("where rounding decides").first).to_be_visible()


@pytest.mark.parametrize(
    ("kernel", "change", "layer"),
    [("Tanh", "tf.add(y, 0.002)", "squash"), ("GatherV2", "tf.reverse(y, 1)", "collect")],
    ids=["a small error", "rows out of order"],
)
def test_a_fault_behind_a_near_tie_is_wrong_and_is_named(page, tied, kernel, change, layer):
    patch_realm(page, faulty(kernel, change))
    with serve(tied) as server:
        outcome = benchmark(page, server, "backends=wasm&trials=1&profile")["wasm"]["outcome"]
    assert (outcome["verdict"], outcome["divergence"]["first"]["layer"]) == ("wrong", layer)


def test_one_wrong_answer_among_right_ones_is_not_excused(page, tied):
    patch_realm(page, on_inference(1, "if (tf.getBackend() === 'wasm') outputs = [outputs].flat().map(tf.neg);"))
    with serve(tied) as server:
        outcome = benchmark(page, server, "backends=wasm&trials=1")["wasm"]["outcome"]
    assert outcome["verdict"] == "wrong"


def test_an_answer_that_is_all_ties_is_neither_passed_nor_called_wrong(page, tmp_path):
    with serve(detector(ROWS // 2, tmp_path / "web")) as server:
        run = benchmark(page, server, "backends=wasm&trials=1")["wasm"]
    assert (run["outcome"]["verdict"], run["outcome"]["cause"]) == ("failed", "unsteady")
    assert "prove nothing" in run["problem"]


def test_answers_that_never_change_are_called_unproven(page, tmp_path):
    saturated = from_elsewhere(lambda pixels: tf.tanh(tf.cast(pixels, tf.float32) + 50), tmp_path / "web")
    with serve(saturated) as server:
        benchmark(page, server, "backends=wasm&trials=1")
    expect(page.get_by_text("unproven, because the cpu backend's own outputs are constant")).to_be_visible()
