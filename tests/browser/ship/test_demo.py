"""A shipped folder's page, on a plain static server, in a subfolder."""

import gzip
import io
import json
import re
import zipfile

import keras
import numpy as np
import pytest
import requests
import tensorflow as tf
from PIL import Image
from playwright.sync_api import expect

from tensorlap.converter import convert
from tensorlap.server.benchmarking.headless.locate import find_browser
from tensorlap.server.benchmarking.headless.playwright_browsers import COMMON_FLAGS
from tests.support.answers import answers_of, as_blob
from tests.support.browser import MEASURE_BRIEFLY, serious_axe_findings
from tests.support.classifiers import photo_folder, review_classifier
from tests.support.commands import error_of, serve, tensorlap, until
from tests.support.graphs import contents, floats, function_of
from tests.support.pictures import saved
from tests.support.sites import static_site


def test_photos_get_pythons_answers_from_little_code_and_nothing_from_elsewhere(page, colours, colour_site, tmp_path):
    files = sorted(photo_folder(tmp_path, 3, size=(45, 70)).rglob("*.png"))
    resized = np.float32([Image.open(file).resize((16, 16), Image.Resampling.BILINEAR) for file in files])
    shares = tf.nn.softmax(keras.saving.load_model(colours / "colours.keras")(resized)).numpy().max(1)
    responses = []
    page.on("response", lambda response: responses.append(response))
    with static_site(colour_site) as address:
        page.goto(address)
        page.locator("input[type=file]").set_input_files([*files, colour_site / "README.md"])
        best = page.locator(".classes li:first-child")
        expect(best).to_have_text([f"{file.parent.name}{share:.1%}" for file, share in zip(files, shares, strict=True)])
        expect(page.get_by_text("cannot read it as a photo")).to_be_visible()
        assert serious_axe_findings(page) == []
        fetched = [each for each in responses if not each.url.startswith("blob:")]
        assert [each.url for each in fetched if not (each.url.startswith(address) and each.ok)] == []
        code = [each.body() for each in fetched if "/model/" not in each.url]
    assert 30_000 < sum(len(gzip.compress(body)) for body in code) <= 70_000


def test_an_image_classifiers_package_is_small_and_fetches_no_other_task(page, colour_site):
    responses = []
    page.on("response", lambda response: responses.append(response))
    [found] = answers_of(page, colour_site, [(as_blob(saved(Image.new("RGB", (9, 9), "red"))), {"topK": 1})])
    assert [each["label"] for each in found] == ["red"]
    code = [each.body() for each in responses if each.url.endswith(".js")]
    assert 30_000 < sum(len(gzip.compress(body)) for body in code) <= 50_000
    others = [b"entity_group", b"predicted_depth", b"token_str", b"xmin"]
    assert [word for word in others if word in b"".join(code)] == []


def test_the_camera_gives_live_answers(playwright, colour_site):
    flags = [*COMMON_FLAGS, "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with (
        playwright.chromium.launch(executable_path=find_browser("chromium"), args=flags) as browser,
        static_site(colour_site) as address,
    ):
        page = browser.new_page()
        page.goto(address)
        page.get_by_role("button", name="Use the camera").click()
        expect(page.locator(".live .classes li").first).to_contain_text("green")  # as the fake device's picture is
        track = page.evaluate_handle("document.querySelector('video').srcObject.getTracks()[0]")
        page.get_by_role("button", name="Stop the camera").click()
        page.wait_for_function("(track) => track.readyState === 'ended'", arg=track)

        page.get_by_role("button", name="Use the camera").click()
        expect(page.locator(".live .classes")).to_be_visible()
        page.evaluate("document.querySelector('video').srcObject.getTracks()[0].dispatchEvent(new Event('ended'))")
        expect(page.get_by_role("alert")).to_contain_text("The camera has stopped")
        expect(page.locator(".classes")).to_have_count(0)

        page.evaluate(
            "() => { navigator.mediaDevices.getUserMedia = () => Promise.reject({name: 'NotAllowedError'}); }"
        )
        page.get_by_role("button", name="Use the camera").click()
        expect(page.get_by_role("alert")).to_contain_text("The camera was not allowed")
        expect(page.get_by_role("button", name="Use the camera")).to_be_visible()


def test_a_download_shows_its_size_and_a_failed_one_can_be_tried_again(page, colour_site):
    held = []
    page.context.route("**/*.bin", lambda route: held.append(route))
    with static_site(colour_site) as address:
        page.goto(address)
        expect(page.get_by_role("status")).to_contain_text(re.compile(r"Loading the model…\s*[1-9].*B of .*kB"))
        until(lambda: page.title() and held)
        held[0].fulfill(status=403)
        expect(page.get_by_role("alert")).to_contain_text("the server answered 403")
        page.context.unroute("**/*.bin")
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_role("status")).to_contain_text("Ready")
        expect(page.get_by_role("alert")).to_have_count(0)


def test_an_input_of_one_number_is_never_read_as_two_rows(page, tmp_path):
    tensorlap("ship", convert(function_of(tf.add, floats(1), floats(1)), tmp_path / "bundle").path, tmp_path / "site")
    with static_site(tmp_path / "site") as address:
        page.goto(address)
        for typed, shown in (("1,500", "x0 has “1,500”, which may mean"), ("1,25", "1.25")):
            page.get_by_label("x0").fill(typed)
            expect(page.get_by_role("region", name="Try it").locator("[aria-live]")).to_contain_text(shown)


def test_a_text_box_gives_pythons_answer_and_its_benchmark_is_imported(page, tmp_path):
    model, review = review_classifier(), "I LOVED  the café,\u00a0great 😀"
    model.save(tmp_path / "reviews.keras")
    (tmp_path / "labels.txt").write_text("bad\n<b>good\n")
    (tmp_path / "mine.txt").write_text("my secret review\n")
    options = ["--labels", tmp_path / "labels.txt", "--sample", tmp_path / "mine.txt", "--name", "</title>é reviews"]
    printed = tensorlap("ship", tmp_path / "reviews.keras", tmp_path / "site", *options).stdout
    assert 'import { load } from "title-reviews-model";' in printed
    assert not any(b"secret" in content or b"mine.txt" in content for content in contents(tmp_path / "site").values())
    page.add_init_script(MEASURE_BRIEFLY)
    with static_site(tmp_path / "site") as address:
        page.goto(address)
        expect(page).to_have_title("</title>é reviews")
        page.get_by_label("Your text").fill(review)
        expect(page.locator(".classes li").first).to_have_text(
            f"<b>good{float(tf.sigmoid(model(tf.constant([[review]])))[0, 0]):.1%}"
        )
        truncated = page.get_by_text("longer than this model can take")
        expect(truncated).to_have_count(0)
        page.get_by_label("Your text").fill("great " * 500)
        expect(truncated).to_be_visible()
        with page.expect_download(timeout=120_000) as saving:
            page.get_by_role("button", name="Benchmark this device").click()
        expect(page.locator(".run")).to_contain_text(["WASM Right answers"])
        assert serious_axe_findings(page) == []
    tensorlap("import", saving.value.path())
    [run] = json.loads(tensorlap("export").stdout)["runs"]
    assert (run["backend_name"], run["summary"]["worst_check"]["against"], len(run["outcome"]["trials"])) == (
        "tensorlap WASM",
        "python",
        5,
    )


@pytest.mark.thorough
def test_without_the_users_samples_a_device_is_held_to_the_cpu_backend(page, colour_bundle, colour_site, tmp_path):
    page.add_init_script(MEASURE_BRIEFLY + "; delete Crypto.prototype.randomUUID;")
    with static_site(colour_site) as address:
        page.goto(address)
        with page.expect_download(timeout=120_000) as saving:
            page.get_by_role("button", name="Benchmark this device").click()
    tensorlap("import", saving.value.path())
    # The bundle itself may arrive after those results, and is then checked by its own samples.
    tensorlap("bench", colour_bundle, "--backends", "wasm", "--trials", 1)
    found = json.loads(tensorlap("export").stdout)
    assert [(run["outcome"]["verdict"], run["summary"]["worst_check"]["against"]) for run in found["runs"]] == [
        ("ok", "cpu"),
        ("ok", "python"),
    ]
    assert len(found["models"]) == 1


def test_a_table_has_a_field_for_each_column(page, tmp_path):
    titles = ["<b>gross</b> */", "tare"]
    (tmp_path / "rows.csv").write_text(f"{','.join(titles)}\n5,1\n7,2.5\n")
    model = function_of(lambda x: x[:, :1] - x[:, 1:], floats(1, 2))
    tensorlap("ship", convert(model, tmp_path / "bundle", samples=tmp_path / "rows.csv").path, tmp_path / "site")
    assert (
        r"""in this order: ["\u003cb>gross\u003c/b> *\/", "tare"] */"""
        in (tmp_path / "site" / "index.d.ts").read_text()
    )
    with static_site(tmp_path / "site") as address:
        page.goto(address)
        for title, typed in zip(titles, ("10.5", "-2"), strict=True):
            page.get_by_label(title).fill(typed)
        expect(page.get_by_role("region", name="Try it")).to_contain_text("12.5")
        assert serious_axe_findings(page) == []
        result = page.get_by_role("region", name="Try it").locator("[aria-live]")
        for gross, tare, shown in [
            ("250,106.2", "1,5", "250,104.7"),
            ("1988 1/2", "1 1/2", "1987"),
            ("1.987e-7", "0", "1.987e-7"),
            ("1", "abc", "tare has “abc”, which is not a number"),
            ("1", "1,500", "tare has “1,500”, which may mean 1500 or 1.5"),
        ]:
            page.get_by_label(titles[0]).fill(gross)
            page.get_by_label("tare").fill(tare)
            expect(result).to_contain_text(shown)
        page.get_by_label("tare").fill("")
        expect(page.get_by_text("The answer appears as you type.")).to_be_visible()


def test_a_stream_takes_steps_and_starts_again(page, tmp_path):
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [keras.Input(batch_shape=(1, 2, 3), name="x"), keras.layers.GRU(4, stateful=True, name="y")]
    )
    tensorlap("ship", convert(model, tmp_path / "bundle").path, tmp_path / "site")
    chunks = floats(3, 2, 3)
    expected = [model(chunk[None]).numpy().ravel() for chunk in chunks]
    use = """async (chunks) => {
      const model = await (await import("./index.js")).load(), flat = Float32Array.from(chunks[0].flat());
      const answers = chunks.map((chunk) => model.predict(chunk));
      model.reset();
      answers.push(model.predict({x: flat}));
      flat.fill(9);
      return (await Promise.all(answers)).map((outputs) => Object.values(outputs).flatMap(({data}) => [...data]));
    }"""
    with static_site(tmp_path / "site") as address:
        page.goto(address)
        np.testing.assert_allclose(page.evaluate(use, chunks.tolist()), [*expected, expected[0]], atol=1e-5)
        shown = []
        for chunk, again in ((chunks[0], False), (chunks[1], False), (chunks[0], True)):
            page.get_by_label("x").fill(json.dumps(chunk.tolist()))
            if again:
                page.get_by_role("button", name="Start again").click()
            page.get_by_role("button", name="Take a step").click()
            expect(page.locator("p.code")).not_to_have_text(shown[-1] if shown else "")
            shown.append(page.inner_text("p.code"))
        for typed, said in (
            ("1,5 2,5 3,5", "shape [3]"),
            ("1,,2,3,4,5,6", "x has “”"),
            ("1;2;3,500\n4 5 6", "3500 or 3.5"),
        ):
            page.get_by_label("x").fill(typed)
            page.get_by_role("button", name="Take a step").click()
            expect(page.get_by_role("region", name="Try it").locator("[aria-live]")).to_contain_text(said)
    np.testing.assert_allclose(np.float32([text.split() for text in shown]), [*expected[:2], expected[0]], atol=2e-3)


def test_it_holds_no_samples_unless_asked_and_replaces_only_its_own_files(colour_bundle, colour_site, tmp_path):
    pixels = (colour_bundle / "tensorlap/reference.bin").read_bytes()[:256]

    def has_samples(files):
        return [any(mark in content for content in files.values()) for mark in (pixels, b"private-")]

    assert has_samples(contents(colour_site)) == [False, False]
    assert "for anyone who opens it to see" in tensorlap("ship", colour_bundle, tmp_path, "--with-samples").stdout
    assert has_samples(contents(tmp_path)) == [True, True]
    (tmp_path / "CNAME").write_text("mine")
    tensorlap("ship", colour_bundle, tmp_path)
    assert (has_samples(contents(tmp_path)), (tmp_path / "CNAME").exists()) == ([False, False], True)
    (tmp_path / "model" / "notes.txt").write_text("mine")
    assert "holds model/notes.txt, which `ship` did not write" in error_of("ship", colour_bundle, tmp_path)
    assert "holds group1-shard1of1.bin, which `ship` did not write" in error_of("ship", colour_bundle, colour_bundle)
    assert "is converted already" in error_of("ship", colour_bundle, tmp_path / "new", "--quantize", "uint8")


def test_the_models_page_offers_the_same_package(page, colour_bundle, colour_site):
    with serve(colour_bundle) as server:
        page.goto(server.url)
        page.get_by_role("link", name="Try and deploy colours").click()
        expect(page.get_by_text("100% converted, and 100% for the original, on 120 samples")).to_be_visible()
        link = page.get_by_role("link", name="Download it to ship").get_attribute("href")
        archive = zipfile.ZipFile(io.BytesIO(requests.get(server.url + link, timeout=60).content))
    assert archive.read("colours-model/index.js") == (colour_site / "index.js").read_bytes()
    assert len(archive.namelist()) == len(contents(colour_site))
