"""ONNX files as they are published: with trees, state, noise, branches on sizes, and settings as inputs."""

import json

import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scripts.walk.onnx_nodes import node_cases, outcome_of
from tensorlap.converter import convert
from tensorlap.converter.graph.execution import run_graph
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.onnx.model import load_onnx
from tensorlap.server import bench
from tests.support.answers import shipped
from tests.support.commands import error_of, tensorlap
from tests.support.graphs import refusal
from tests.support.onnx_models import saved
from tests.support.sites import static_site

EDGES = [-np.inf, -2.5, -1e-30, -0.0, 0.0, 1e-30, np.nextafter(np.float32(1), 0), 1.0, np.nextafter(np.float32(1), 2), np.inf, np.nan]  # fmt: skip
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
DETECTOR = """g (float[n,t] sound, float[2,n,4] state, int64 sr, float[4,1,8] A) => (float[n,4] y, float[2,n,4] stateN) {
  wide = Constant<value = int64 {16000}>()
  is_wide = Equal(sr, wide)
  one = Constant<value = int64[1] {1}>()
  last = Constant<value = int64[1] {-1}>()
  channel = Unsqueeze(sound, one)
  frames = Conv<strides=[64]>(channel, A)
  shape = Shape(frames)
  count = Gather(shape, last)
  is_one = Equal(count, one)
  row = If(is_one) <then_branch = a () => (r) {r = Squeeze(frames, last)}, else_branch = b () => (r) {r = Identity(frames)}>
  stateN = Add(state, row)
  sum = ReduceMax<keepdims=0, axes=[0]>(stateN)
  y = If(is_wide) <then_branch = c () => (r) {r = Tanh(sum)}, else_branch = d () => (r) {r = Neg(sum)}>
}"""


def forest(path, seed, modes):
    """Trees of depth 3, whose thresholds are values that the inputs have too."""
    rng, ids = np.random.default_rng(seed), np.tile(np.arange(15), 5)
    trees, is_leaf = np.repeat(np.arange(5), 15), ids >= 7
    attributes = {
        "nodes_treeids": trees,
        "nodes_nodeids": ids,
        "nodes_featureids": rng.integers(0, 2, 75),
        "nodes_modes": np.where(is_leaf, "LEAF", rng.choice(modes, 75)),
        "nodes_values": rng.choice([-2.5, 0.0, 1.0], 75),
        "nodes_truenodeids": np.where(is_leaf, 0, 2 * ids + 1),
        "nodes_falsenodeids": np.where(is_leaf, 0, 2 * ids + 2),
        "nodes_missing_value_tracks_true": rng.integers(0, 2, 75),
        "target_treeids": trees[is_leaf],
        "target_nodeids": ids[is_leaf],
        "target_ids": rng.integers(0, 2, 40) if seed % 2 else trees[is_leaf] % 2,
        "target_weights": rng.integers(1, 1000, 40).astype(float),
    }
    written = ", ".join(f"{name} = {json.dumps(values.tolist())}" for name, values in attributes.items())
    body = f"y = ai.onnx.ml.TreeEnsembleRegressor<n_targets = 2, {written}>(x)"
    return saved(f"g (float[n,2] x) => (float[n,2] y) {{{body}}}", path)


def every_pair_of_edges():
    return np.array(np.meshgrid(EDGES, EDGES), np.float32).reshape(2, -1).T.copy()


def predicted(page, bundle, body, backend="wasm"):
    with static_site(shipped(bundle)) as address:
        page.goto(address + "package.json")
        opening = "const model = await (await import('./index.js')).load({backend});"
        return page.evaluate(f"async (backend) => {{ {opening} {body} }}", backend)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.lists(st.sampled_from(MODES), min_size=1, unique=True))
def test_trees_turn_as_onnx_runtimes_do_at_every_threshold_and_gap(tmp_path_factory, seed, modes):
    model = load_onnx("trees", forest(tmp_path_factory.mktemp("trees") / "m.onnx", seed, modes), LoadOptions())
    feed = {"x": every_pair_of_edges()}
    np.testing.assert_array_equal(run_graph(model.read(), feed)["y"], model.answer(feed)["y"])


@pytest.mark.parametrize("backend", ["wasm", "webgpu", "webgl"])
def test_the_kernel_for_trees_turns_the_same_way_for_any_number_of_rows(page, backend, tmp_path):
    path, x = forest(tmp_path / "m.onnx", int(backend == "wasm"), MODES), every_pair_of_edges()
    [expected] = onnxruntime.InferenceSession(path).run(None, {"x": x})
    body = f"""const x = Float32Array.from({json.dumps(x.ravel().tolist())}), found = [];
      for (const rows of [1, 3, 121]) found.push([...(await model.predict({{data: x.slice(0, 2 * rows), shape: [rows, 2]}})).y.data]);
      return found;"""
    found = predicted(page, convert(path, tmp_path / "bundle").path, body, backend)
    assert found == [expected[:rows].ravel().tolist() for rows in (1, 3, 121)]


def test_tfjs_walks_the_trees_by_gathering(stock, tmp_path):
    path, x = forest(tmp_path / "m.onnx", 0, MODES), every_pair_of_edges()
    [[found]] = stock.run(convert(path, tmp_path / "bundle"), "wasm", [{"x": x}])
    np.testing.assert_array_equal(found, onnxruntime.InferenceSession(path).run(None, {"x": x})[0])


@pytest.mark.thorough
def test_a_double_that_is_at_its_threshold_stays_there_in_float32():
    [case] = [each for each in node_cases() if each.name.endswith("tree_ensemble_single_tree")]
    assert outcome_of(case).verdict == "matches"


def test_a_classifier_with_a_zip_map_gives_a_row_of_scores_and_its_classes_names(tmp_path):
    labels = 'classlabels_strings = ["yes", "maybe", "no"]'
    path = saved(
        f"""g (float[n,2] x) => (string[n] label, seq(map(string, float)) odds) {{
          scaled = ai.onnx.ml.Scaler<offset = [0.5, -1.0], scale = [2.0, 0.5]>(x)
          label, scores = ai.onnx.ml.LinearClassifier<{labels}, post_transform = "SOFTMAX",
            coefficients = [1.0, 0.0, 0.0, 1.0, -1.0, -1.0], intercepts = [0.0, 0.1, 0.2]>(scaled)
          odds = ai.onnx.ml.ZipMap<{labels}>(scores)
        }}""",
        tmp_path / "m.onnx",
    )
    report = convert(path, tmp_path / "bundle")
    assert json.loads((report.path / "tensorlap/manifest.json").read_text())["labels"] == ["yes", "maybe", "no"]
    assert (report.task.output, report.task.activation) == ("odds", "none")
    assert (results := bench(report.path, backends="wasm", trials=1)), results


def test_a_voice_detector_converts_as_it_comes_and_its_package_carries_its_state(page, tmp_path):
    path = saved(DETECTOR, tmp_path / "m.onnx", 16)
    report = convert(path, tmp_path / "bundle")
    assert report.state == {"state": "stateN"}
    session, state, expected = onnxruntime.InferenceSession(path), np.zeros((2, 1, 4), "float32"), []
    for rate in (16_000, 8000, 16_000):
        y, state = session.run(None, {"sound": np.full((1, 20), 0.1, "float32"), "state": state, "sr": np.array(rate)})
        expected.append(y.ravel())
    body = """const step = async (sr, length = 20) => [...(await model.predict({sound: new Array(length).fill(0.1), sr})).y.data];
      return [await step(16000), await step(8000), await step(16000), await step(16000, 200).catch(() => "refused")];"""
    *found, too_long = predicted(page, report.path, body)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert too_long == "refused"


def test_state_is_told_only_by_names_that_mean_it_and_the_user_may_say_otherwise(tmp_path):
    def model(before, after):
        text = f"g (float[n,3] x, float[n,3] {before}) => (float[n,3] y, float[n,3] {after}) {{{after} = Add(x, {before}) y = Tanh({after})}}"
        return saved(text, tmp_path / "m.onnx")

    assert convert(model("h0", "hn"), tmp_path / "out").state == {"h0": "hn"}
    assert convert(model("h0", "hn"), tmp_path / "out", state={}).state == {}
    assert convert(path := model("image", "image_out"), tmp_path / "out").state == {}
    assert "State" in tensorlap("convert", path, tmp_path / "out", "--state", "image=image_out").stdout
    assert "outputs are y, image_out" in refusal(path, tmp_path, state={"image": "z"})


def test_noise_follows_from_a_seed_and_has_its_distribution(page, tmp_path):
    text = "g (float[n] x) => (float[n] normal, float[n] uniform) {normal = RandomNormalLike<mean=1.0, scale=2.0>(x) uniform = RandomUniformLike<low=-1.0>(x)}"
    report = convert(saved(text, tmp_path / "m.onnx"), tmp_path / "bundle")
    body = """const draw = async (seed) => Object.values(await model.predict({x: new Float32Array(50000), seed})).map(({data}) => [...data]);
      return [await draw(1), await draw(1), await draw(2), await draw(-7)];"""
    first, again, *others = np.array(predicted(page, report.path, body))
    normal, uniform = first
    assert np.array_equal(first, again)
    moments = [normal.mean(), normal.std(), np.mean((normal - 1) ** 4) / 48, uniform.mean(), uniform.var() * 3]
    np.testing.assert_allclose(moments, [1, 2, 1, 0, 1], atol=0.05)
    unrelated = [normal, uniform, np.roll(normal, 1), np.roll(normal, 2048), *(each[0] for each in others)]
    np.testing.assert_allclose(np.corrcoef(unrelated), np.eye(6), atol=0.02)


def test_suppression_takes_its_limits_as_inputs_and_is_checked_on_real_boxes(tmp_path):
    path = saved(
        """g (float[1,30,4] boxes, float[1,2,30] scores, int64[1] most, float[1] iou_threshold) => (int64[k,3] kept) {
          kept = NonMaxSuppression(boxes, scores, most, iou_threshold)
        }""",
        tmp_path / "m.onnx",
    )
    assert (results := bench(path, backends="wasm", trials=1)), results


def test_a_setting_that_follows_from_an_input_names_that_input_and_bench_takes_the_pin(tmp_path):
    text = "g (float[n,4] x, float[1] config) => (float[n,1] y) {axes = Cast<to=7>(config) y = ReduceMax(x, axes)}"
    path = saved(text, tmp_path / "m.onnx")
    assert "--pin config=VALUE" in refusal(path, tmp_path)
    assert (
        "Python's answers" in tensorlap("bench", path, "--pin", "config=1", "--backends", "wasm", "--trials", 1).stdout
    )
    bundle = convert(path, tmp_path / "bundle", pins={"config": 1}).path
    assert all("yet to be converted" in error_of(command, bundle, "--trust") for command in ("bench", "serve", "tune"))


def test_only_the_first_cause_is_named_and_no_cut_is_advised_that_leaves_most_weights_out(tmp_path):
    text = """g (float[n,8] x, float[8,8] A, int8[8,400] B, float[400] C) => (float[n,400] y) {
      a = MatMul(x, A) b = own.Mine(a, B) c = Relu(b) y = LayerNormalization(c, C) }"""
    said = refusal(saved(text, tmp_path / "m.onnx"), tmp_path)
    assert ("own.Mine" in said, "LayerNormalization" in said, "--outputs" in said) == (True, False, False)


def test_external_data_may_be_a_link_as_in_the_hubs_cache(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    blobs.mkdir(), snapshot.mkdir()
    external = {"save_as_external_data": True, "location": "m.data", "size_threshold": 0}
    saved("g (float[n,40] x, float[40,40] A) => (float[n,40] y) {y = MatMul(x, A)}", snapshot / "m.onnx", **external)
    for number, file in enumerate(sorted(snapshot.iterdir())):
        file.symlink_to(file.rename(blobs / str(number)))
    assert convert(snapshot / "m.onnx", tmp_path / "bundle").weight_bytes == 6400
