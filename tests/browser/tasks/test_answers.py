"""Tasks that the user names, or that a Keras or ONNX model shows, from a raw input to Python's answer."""

import json
import shutil

import keras
import numpy as np
import onnx
import pytest
import tensorflow as tf
from keras import layers
from PIL import Image, ImageOps

from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import convert
from tensorlap.server import bench
from tests.support.answers import answers_of, as_blob, assert_same_answer, shipped
from tests.support.commands import ROOT, tensorlap
from tests.support.graphs import floats, function_of, reference_of, refusal
from tests.support.pictures import noise, saved
from tests.support.sites import static_site

thorough = pytest.mark.thorough
NAMES = ["cat", "dog"]
# Each box's centre, size and score for each class, in an input of 32×32. The second overlaps the first, and the third
# overlaps it too but is of another class. The last reaches into the padding.
CANDIDATES = np.float32(
    [
        [10, 14, 8, 6, 0.9, 0.1],
        [10.5, 14, 8, 6, 0.8, 0.1],
        [10, 14, 8, 6, 0.1, 0.7],
        [5, 5, 2, 2, 0.2, 0.1],
        [26, 22, 8, 10, 0.05, 0.6],
        *[[1, 1, 1, 1, 0.01, 0.02]] * 4,
    ]
)
CORNERS = np.hstack([CANDIDATES[:, :2] - CANDIDATES[:, 2:4] / 2, CANDIDATES[:, :2] + CANDIDATES[:, 2:4] / 2])
CHOSEN = np.column_stack([CORNERS, CANDIDATES[:, 4:].max(1), CANDIDATES[:, 4:].argmax(1)])[[0, 2, 3, 4]]
LAYOUTS = {
    "v8": CANDIDATES.T[None],
    "v8_normalised": (CANDIDATES / [32, 32, 32, 32, 1, 1]).T[None],
    "v5": np.column_stack([CANDIDATES[:, :4], [0.95] * len(CANDIDATES), CANDIDATES[:, 4:] / 0.95])[None],
    "v10": CHOSEN[None],
    "v7": np.column_stack([[0] * 4, CHOSEN[:, [0, 1, 2, 3, 5, 4]]]),
}
# A photo of 128×64 is a quarter as large in the input, and 8 pixels down.
BOXES = [("cat", 0.9, [24, 12, 56, 36]), ("dog", 0.7, [24, 12, 56, 36]), ("dog", 0.6, [88, 36, 120, 64])]


def yolo_file(folder, table, **metadata):
    """Its output is `table`, but only if the input's corner is the grey of a letterbox."""
    text = f"""<ir_version: 8, opset_import: ["": 17]> yolo (float[1, 3, 32, 32] images) => (float{list(table.shape)} output0) {{
      first = Constant<value = int64[4] {{0, 0, 0, 0}}>()
      second = Constant<value = int64[4] {{1, 1, 1, 1}}>()
      grey = Constant<value = float {{{114 / 255}}}>()
      near = Constant<value = float {{0.001}}>()
      corner = Slice(images, first, second)
      level = ReduceSum<keepdims = 0>(corner)
      error = Sub(level, grey)
      distance = Abs(error)
      is_grey = Less(distance, near)
      output0 = Where(is_grey, table, faint)
    }}"""
    model, faint = onnx.parser.parse_model(text), np.where(table % 1, table * 0.9, table)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.float32(x), name) for name, x in (("table", table), ("faint", faint))
    )
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, folder / "yolo.onnx")
    return folder / "yolo.onnx"


@pytest.mark.parametrize("layout", ["v8", *(pytest.param(name, marks=thorough) for name in list(LAYOUTS)[1:])])
def test_yolos_boxes_are_suppressed_and_put_back_on_the_photo(page, layout, tmp_path):
    if layout == "v8":
        source = yolo_file(
            tmp_path, LAYOUTS[layout], task="detect", names=str(dict(enumerate(NAMES))), imgsz="[32, 32]"
        )
        report = convert(source, tmp_path / "bundle")
    else:
        report = convert(
            yolo_file(tmp_path, LAYOUTS[layout]), tmp_path / "bundle", task="object-detection", labels=NAMES
        )
    photo = as_blob(saved(noise((128, 64))))
    expected = [
        {"label": label, "score": score, "box": dict(zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True))}
        for label, score, box in BOXES
    ]
    found = answers_of(page, shipped(report.path), [(photo, {}), (photo, {"threshold": 0.8}), ("cat.jpg", {})])
    assert_same_answer(found[:2], [expected, expected[:1]])
    assert "Give the picture itself" in found[2]


def test_a_detector_of_another_layout_is_refused(tmp_path):
    undecoded = yolo_file(tmp_path, floats(1, 40, 7))
    assert "no layout of DETR or YOLO" in refusal(undecoded, tmp_path, task="object-detection")
    source = yolo_file(tmp_path, LAYOUTS["v8"])
    assert "with 3 labels" in refusal(source, tmp_path, task="object-detection", labels=[*NAMES, "eel"])


def test_a_detector_that_could_be_misread_is_refused(tmp_path):
    rt_detr = yolo_file(tmp_path, np.full((1, 300, 6), 0.25), task="detect", names="{0: 'a', 1: 'b'}", imgsz="[32, 32]")
    assert "RT-DETR" in refusal(rt_detr, tmp_path)
    x = keras.Input((4, 4, 3))
    queries = layers.Reshape((8, 6))(x)
    model = keras.Model(x, {"logits": layers.Dense(3)(queries), "boxes": layers.Dense(4, "sigmoid")(queries)})
    options = {"task": "object-detection", "image_range": "0,1"}
    assert "--activation softmax if it does" in refusal(model, tmp_path, **options)
    for last, activation in (("eel", "sigmoid"), ("no object", "softmax")):
        assert convert(model, tmp_path / "out", labels=[*NAMES, last], **options).task.layout.activation == activation


@pytest.mark.parametrize(("ending", "activation"), [(tf.negative, "sigmoid"), (lambda y: 1 - tf.sigmoid(y), "none")])
def test_a_logit_is_not_taken_for_a_share_by_its_samples(ending, activation, tmp_path):
    rows = np.float32([[0.1, 0.4], [0.2, 0.3]])
    source = function_of(lambda x: ending(x[:, 0] - x[:, 1]), rows)
    assert convert(source, tmp_path, samples=rows, labels=NAMES).task.activation == activation


def plane(values):
    return {"data": np.ravel(values).tolist(), "width": values.shape[1], "height": values.shape[0]}


@pytest.mark.parametrize(
    ("task", "classes"),
    [("image-segmentation", 4), pytest.param("image-segmentation", 1, marks=thorough), pytest.param("depth-estimation", 1, marks=thorough)],
)  # fmt: skip
def test_a_map_comes_back_at_the_photos_own_size(page, task, classes, tmp_path):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((16, 16, 3)), layers.Conv2D(classes, 2, strides=2)])
    report = convert(model, tmp_path / "bundle", task=task, image_range="-1,1", image_resize="pad")
    photo = noise((8, 4)).resize((60, 30), Image.Resampling.BICUBIC)
    padded = np.float32(ImageOps.pad(photo, (16, 16), Image.Resampling.BILINEAR))
    values = tf.image.resize(model(padded[None] / 127.5 - 1), (60, 60)).numpy()[0, 15:45]
    if task == "depth-estimation":
        expected = {"predicted_depth": plane(values[..., 0])}
    else:
        best = values.argmax(-1) if classes > 1 else values[..., 0] > 0
        expected = [{"label": f"LABEL_{n:d}", "mask": plane(255 * (best == n))} for n in np.unique(best).tolist()]
        assert len(expected) > 1
    assert_same_answer(answers_of(page, shipped(report.path), [(as_blob(saved(photo)), {})]), [expected])
    assert (results := bench(report.path, backends="wasm", trials=1)), results


def two_heads(**names):
    keras.utils.set_random_seed(0)
    x = keras.Input((2,), name="row")
    return keras.Model(x, {name: layers.Dense(2, activation, name=name)(x) for name, activation in names.items()})


def test_a_row_goes_by_its_titles_and_the_labels_belong_to_one_output(page, tmp_path):
    model = two_heads(price=None, kind="softmax")
    (tmp_path / "rows.csv").write_text("age,height\n3,1\n2,5\n")
    report = convert(model, tmp_path / "bundle", samples=tmp_path / "rows.csv", labels=NAMES)
    assert (report.task.name, report.task.output, report.task.activation) == ("tabular", "kind", "none")
    scores = model(np.float32([[0.5, -2]]))["kind"].numpy()[0].tolist()
    expected = sorted(({"label": x, "score": y} for x, y in zip(NAMES, scores, strict=True)), key=lambda x: -x["score"])
    row, site = {"height": -2, "id": "x", "age": 0.5}, shipped(report.path)
    wrong = [{"age": 1}, {"age": "1,5", "height": 2}, [0.5, -2]]
    found = answers_of(page, site, [(each, {}) for each in (row, [row, row], [], *wrong)])
    assert_same_answer(found[:3], [expected, [expected, expected], []])
    causes = ["has no height", 'takes a number, and was given "1,5"', "as an object"]
    assert [cause in message for cause, message in zip(causes, found[3:], strict=True)] == [True] * 3
    with static_site(site) as address:
        page.goto(address + "package.json")
        use = "async () => Object.values(await (await (await import('./index.js')).load()).predict([0.5, -2])).map((y) => 'label' in y)"
        assert dict(zip([port.name for port in report.outputs], page.evaluate(use), strict=True)) == {"price": False, "kind": True}  # fmt: skip


def test_an_option_settles_what_the_model_leaves_open_and_a_task_that_does_not_fit_is_refused(tmp_path):
    model = two_heads(price=None, kind=None)
    assert "as in --task-output" in refusal(model, tmp_path, labels=NAMES)
    task = convert(model, tmp_path / "bundle", labels=NAMES, task_output="kind", activation="sigmoid").task
    assert (task.name, task.output, task.activation) == ("classification", "kind", "sigmoid")
    for options, cause in [
        ({"task_output": "size"}, "the outputs of floats are"),
        ({"task": "tabular"}, "needs the titles of the columns"),
        ({"task": "fill-mask"}, "needs a text"),
        ({"task": "image-classification"}, "not an image's shape"),
        ({"task": "sorting"}, "task is 'sorting'"),
    ]:
        assert cause in refusal(model, tmp_path, **options)
    assert "ends in an activation already" in refusal(two_heads(kind="softmax"), tmp_path, activation="sigmoid")


@thorough
def test_a_vector_is_the_models_own_and_a_model_with_no_task_says_so(page, tmp_path):
    source = function_of(lambda x: tf.reduce_mean(x, (1, 2)), floats(1, 4, 4, 3))
    photo = as_blob(saved(Image.new("RGB", (9, 5), (255, 51, 0))))
    for task, expected in (("feature-extraction", [1.0, 0.2, 0.0]), (None, "The model has no task")):
        [found] = answers_of(page, shipped(convert(source, tmp_path / f"{task}", task=task, image_range="0,1").path), [(photo, {})])  # fmt: skip
        assert found == pytest.approx(expected, abs=1e-6) if task else found.startswith(expected)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((16, 16, 3)), layers.Flatten(), layers.Dense(3)])
    options = {"labels": [*NAMES, "eel"], "image_range": "0,1", "image_resize": "crop"}
    return convert(model, tmp_path_factory.mktemp("classifier"), **options).path


def test_bench_covers_the_whole_way_on_the_runtime_that_ships(classifier):
    printed = tensorlap("bench", classifier, "--backends", "wasm,cpu", "--trials", 1).stdout
    for words in ("tensorlap WASM  ok", "TF.js CPU       ok", "Prepare", "Finish", "for a picture of 640×480"):
        assert words in printed


@pytest.mark.parametrize(
    ("part", "planted", "problem"),
    [
        ("image", {"resize": "stretch"}, "than Python prepares: they are off by"),
        ("task", {"activation": "sigmoid"}, "The answer to a picture of"),
        pytest.param("image", {"filter": "bicubic"}, "than Python prepares", marks=thorough),
    ],
)
def test_a_wrong_setting_in_the_manifest_makes_bench_say_wrong(classifier, part, planted, problem, tmp_path):
    path = shutil.copytree(classifier, tmp_path / "bundle") / "tensorlap/manifest.json"
    manifest = json.loads(path.read_bytes())
    path.write_text(json.dumps(manifest | {part: manifest[part] | planted}))
    [run] = bench(tmp_path / "bundle", backends="wasm", trials=1).runs
    assert (run.verdict, problem in run.problem) == ("wrong", True), run.problem


@thorough
def test_the_cases_that_a_release_stored_still_pass():
    assert (results := bench(ROOT / "tests/fixtures/format-9/bundle", backends="wasm", trials=1)), results
    assert "for a picture of 640×480" in str(results)


def test_a_stored_bundle_that_generates_in_4_bits_still_passes():
    assert (results := bench(ROOT / "tests/fixtures/format-13/bundle", backends="wasm", trials=1)), results
    assert "First token" in str(results)


def test_a_bundle_from_before_tasks_is_shipped_with_one(page, tmp_path):
    bundle = shutil.copytree(ROOT / "tests/fixtures/format-8/bundle", tmp_path / "bundle")
    manifest, [(feed, outputs), *_] = read_bundle(bundle).manifest, reference_of(bundle)
    row = dict(zip(manifest.columns["measures"], feed["measures"][0].tolist(), strict=True))
    [[best, *_]] = answers_of(page, shipped(bundle), [(row, {})])
    assert best == {"label": manifest.labels[outputs["kind"].argmax()], "score": pytest.approx(outputs["kind"].max())}


def test_a_hugging_face_bundle_of_an_earlier_format_says_to_convert_it_again(page, classifier, tmp_path):
    path = shutil.copytree(classifier, tmp_path / "bundle") / "tensorlap/manifest.json"
    manifest = json.loads(path.read_bytes())
    path.write_text(json.dumps(manifest | {"format": 1, "task": None, "versions": {"transformers": "5.0.0"}}))
    for command in (["inspect", tmp_path / "bundle"], ["ship", tmp_path / "bundle", tmp_path / "site"]):
        assert "Convert it again" in " ".join(tensorlap(*command).stderr.split())
    [found] = answers_of(page, tmp_path / "site", [(as_blob(saved(noise((9, 9)))), {})])
    assert "Convert it again" in found
