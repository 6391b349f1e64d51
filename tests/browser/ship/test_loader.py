"""A shipped package's `load`, with what an app has at hand."""

import base64
import json

import keras
import numpy as np
import pytest
from PIL import Image

from tensorlap.converter import convert
from tests.support.commands import ROOT, tensorlap
from tests.support.graphs import floats, function_of, reference_of
from tests.support.packages import evaluate, shipped

thorough = pytest.mark.thorough


@pytest.mark.parametrize(
    ("shape", "size", "options"),
    [
        ((10, 14, 3), (61, 37), {"image_range": "caffe", "image_resize": "crop"}),
        pytest.param((3, 12, 9), (40, 23), {"image_range": "torch", "image_resize": "pad"}, marks=thorough),
        pytest.param((20, 20, 1), (7, 33), {"image_range": "-1,1"}, marks=thorough),
        pytest.param((8, 8), (16, 41), {"image_range": "0,1", "image_resize": "pad"}, marks=thorough),
    ],
)
def test_every_kind_of_picture_becomes_what_pillow_makes_of_it(page, shape, size, options, tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), "uint8")).save(tmp_path / "photo.png")
    site = shipped(
        function_of(lambda x: x + 0.0, floats(1, *shape)), tmp_path, samples=tmp_path / "photo.png", **options
    )
    found, shaders = evaluate(
        page,
        site,
        """const blob = new Blob([Uint8Array.from(atob(given), (c) => c.charCodeAt(0))]), bitmap = await createImageBitmap(blob);
        const canvas = new OffscreenCanvas(bitmap.width, bitmap.height), context = canvas.getContext("2d");
        context.drawImage(bitmap, 0, 0);
        const image = Object.assign(new Image(), {src: URL.createObjectURL(blob)}), frame = new VideoFrame(bitmap, {timestamp: 0});
        const {importExternalTexture} = GPUDevice.prototype, answers = [];
        let onGpu = 0;
        GPUDevice.prototype.importExternalTexture = function (given) { onGpu++; return importExternalTexture.call(this, given); };
        const {texImage2D} = WebGL2RenderingContext.prototype, onWebgl = await load({backend: "webgl", worker: false});
        WebGL2RenderingContext.prototype.texImage2D = function (...given) { onGpu++; texImage2D.apply(this, given); };
        const [model, other] = [await load(), await load({backend: "webgpu"})], inPage = await load({backend: "webgpu", worker: false});
        for (const picture of [image, blob, bitmap, canvas, context.getImageData(0, 0, canvas.width, canvas.height), frame]) answers.push(first(await model.predict(picture)));
        const pair = first(await model.predict({x0: [blob, canvas]}));
        return [[...answers, pair.slice(pair.length / 2), first(await other.predict(frame)), first(await inPage.predict(frame)), first(await onWebgl.predict(frame))], onGpu];""",
        base64.b64encode((tmp_path / "photo.png").read_bytes()).decode(),
    )
    [(inputs, _)] = reference_of(tmp_path / "bundle")
    level = max(json.loads((tmp_path / "bundle/tensorlap/manifest.json").read_text())["image"]["scale"])
    errors = np.abs(np.array(found) - inputs["x0"].ravel()) / level
    # Pillow rounds between its two passes, whose order depends on its version.
    assert (errors.max() < 1.01, shaders) == (True, 2)


def test_numbers_come_flat_nested_or_shaped_and_what_does_not_fit_is_named(page, tmp_path):
    source = function_of(
        lambda x, ids: x[:, 0] * keras.ops.cast(ids[:, :1], "float32"), floats(1, 2, 3), np.int32([[1, 2]])
    )
    right, wrong = evaluate(
        page,
        shipped(source, tmp_path),
        """const model = await load(), x0 = [[1, 2, 3], [4, 5, 6]], x1 = [2, 0];
        const right = [{x0, x1}, {x0: [x0], x1: BigInt64Array.of(2n, 0n)}, {x0: Float64Array.from(x0.flat()), x1: {data: x1, shape: [1, 2]}}];
        const wrong = [x0, {x0}, {x0, x1, x2: 1}, {x0: [[1, 2, 3], [4]], x1}, {x0: [1, 2], x1}, {x0, x1: [1.5, 0]}, {x0: new ImageData(1, 1), x1}];
        return [await Promise.all(right.map((each) => model.predict(each).then(first))), await Promise.all(wrong.map((each) => failure(model.predict(each))))];""",
    )
    assert right == [[2, 4, 6]] * 3
    causes = [
        "by name",
        "x1 is missing",
        "no input x2",
        "differ in length",
        "has the shape [2]",
        "was given 1.5",
        "takes no picture",
    ]
    assert [cause in message for cause, message in zip(causes, wrong, strict=True)] == [True] * 7, wrong


@pytest.mark.parametrize("activation", [None, pytest.param("sigmoid", marks=thorough)])
def test_a_lone_score_between_0_and_1_is_read_as_the_model_means_it(page, activation, tmp_path):
    dense = keras.layers.Dense(1, activation, kernel_initializer="ones")
    site = shipped(keras.Sequential([keras.Input((1,)), dense]), tmp_path, labels=["no", "yes"])
    body = "return Object.values(await (await load()).predict([[0.3], [-0.3]])).map(({labels, classes}) => [labels, classes[0].probability])[0];"
    assert evaluate(page, site, body) == [["yes", "no"], pytest.approx(1 / (1 + np.exp(-0.3)))]


@pytest.mark.parametrize(
    ("layout", "recipe", "ran"),
    [
        ("layers", None, ["tfjs", "wasm"]),
        pytest.param("graph", {"format": 1, "backend": "webgl", "precompile": True, "flags": {"WEBGL_PACK": False}}, ["tfjs", "webgl"], marks=thorough),
        pytest.param("graph", {"format": 2, "backend": "webgpu", "runtime": "tensorlap", "tiling": "hardware"}, ["tensorlap", "webgpu"], marks=thorough),
    ],
)  # fmt: skip
def test_tfjs_is_fetched_for_a_model_that_ours_declines_or_a_recipe(page, trained_file, layout, recipe, ran, tmp_path):
    (tmp_path / "recipe.json").write_text(json.dumps({"kind": "tensorlap-recipe", **(recipe or {})}))
    site = shipped(trained_file, tmp_path, *(["--recipe", tmp_path / "recipe.json"] if recipe else []), layout=layout)
    inputs, outputs = reference_of(tmp_path / "bundle")[0]
    body = """const model = await load();
      return [first(await model.predict(given)), model.runtime, model.backend, globalThis.tf?.env().getFlags().WEBGL_PACK];"""
    answer, *found, packs = evaluate(page, site, body, inputs["image"].tolist())
    assert (answer, found) == (pytest.approx(outputs["logits"][0].tolist(), abs=1e-3), ran)
    assert (packs is False, bool(list(site.glob("demo/tf-*")))) == (ran[1] == "webgl", ran[0] == "tfjs")


def test_a_missing_file_is_named_by_its_real_address(page, colour_site):
    body = """const fetch = (url, init) => window.fetch(url.replace(/shard/, "gone"), init);
      return failure(load({fetch}));"""
    assert "/some/place/model/group1-shard1of1-" in evaluate(page, colour_site, body)


@pytest.mark.parametrize(
    "source", [lambda trained, tmp: ROOT / "tests/fixtures/format-2/bundle", lambda trained, tmp: convert(trained, tmp, layout="layers").path],
    ids=["an earlier release's", "on TF.js"],
)  # fmt: skip
def test_one_flipped_bit_in_a_package_is_named(page, trained_file, source, tmp_path):
    tensorlap("ship", source(trained_file, tmp_path / "bundle"), tmp_path / "site")
    [shard] = tmp_path.glob("site/model/group1-*")
    shard.write_bytes(shard.read_bytes()[:-1] + bytes([shard.read_bytes()[-1] ^ 1]))
    assert f"/some/place/model/{shard.name} is damaged" in evaluate(page, tmp_path / "site", "return failure(load());")


def test_the_guards_that_a_release_stored_still_refuse(page, tmp_path):
    tensorlap("ship", ROOT / "tests/fixtures/format-10/bundle", tmp_path / "site")
    body = """const model = await load(), steps = (count) => ({shape: [1, count, 3], data: new Float32Array(3 * count)});
      return [await failure(model.predict(steps(8))), await failure(model.predict(steps(9)))];"""
    within, beyond = evaluate(page, tmp_path / "site", body)
    assert (within, "only for steps.shape[1] <= 8" in beyond) == ("no failure", True)


def test_a_canvass_bytes_and_an_address_are_not_taken_for_photos(page, colour_site):
    body = """const model = await load(), {data} = new ImageData(48, 48);
      const values = [data, {data, shape: [12, 16, 16, 3]}, Uint8Array.from(data), [...data], "red.png", new Uint8Array(768)];
      return Promise.all(values.map((each) => failure(model.predict(each))));"""
    *refused, prepared = evaluate(page, colour_site, body)
    assert (["Give the picture itself" in each for each in refused], prepared) == ([True] * 5, "no failure")
