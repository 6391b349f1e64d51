"""A package's worker, and the calls that go to it."""

import pytest
import tensorflow as tf
from PIL import Image

from tests.support.graphs import floats, function_of
from tests.support.packages import evaluate, shipped
from tests.support.pictures import saved
from tests.support.sites import static_site

POLICY = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; worker-src "
in_both_places = pytest.mark.parametrize("worker", [True, False], ids=["in a worker", "in place"])


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    """It gives the sum of all that it has been given."""
    total = tf.Variable([[0.0, 0.0]])
    return shipped(
        function_of(lambda x: total.assign_add(x) * 1.0, floats(1, 2), free=()), tmp_path_factory.mktemp("sum")
    )


@pytest.mark.parametrize(
    ("options", "workers", "expected"),
    [
        ("{}", "'self'", [True, False, []]),
        ("{worker: false}", "'self'", [False, True, []]),
        ("{}", "'none'", [False, True, [["worker", "page", "unavailable"]]]),
    ],
)
def test_it_runs_in_a_worker_unless_it_is_told_or_forbidden_to(browser, counter, options, workers, expected):
    body = f"""const {{Module}} = WebAssembly, fallbacks = [];
      let compilesHere = false;
      WebAssembly.Module = function (bytes) {{ compilesHere = true; return new Module(bytes); }};
      const model = await load({{...{options}, onFallback: ({{from, to, code}}) => fallbacks.push([from, to, code])}});
      return [first(await model.predict([1, 2])), model.isInWorker, compilesHere, fallbacks];"""
    with browser.new_page() as page:
        assert evaluate(page, counter, body, headers={"Content-Security-Policy": POLICY + workers}) == [
            [1, 2],
            *expected,
        ]


def test_inside_a_worker_it_starts_no_other(page, counter):
    body = """const code = `import("${new URL("index.js", location)}").then(({load}) => load())
        .then(async (model) => postMessage([model.isInWorker, Object.values(await model.predict([1, 2]))[0].data[1]]))`;
      const worker = new Worker(URL.createObjectURL(new Blob([code], {type: "text/javascript"})));
      return new Promise((resolve) => worker.onmessage = ({data}) => resolve(data));"""
    assert evaluate(page, counter, body) == [False, 2]


def test_a_package_from_another_origin_has_a_worker_too(page, counter):
    with static_site(counter, headers={"Access-Control-Allow-Origin": "*"}) as other:
        body = """const model = await (await import(given)).load();
          return [model.isInWorker, first(await model.predict([1, 2]))];"""
        assert evaluate(page, counter, body, other + "index.js") == [True, [1, 2]]


def test_its_own_copy_of_an_input_is_transferred_and_the_apps_is_left_alone(page, colour_site):
    body = """const model = await load(), {postMessage} = Worker.prototype, moved = [];
      Worker.prototype.postMessage = function (message, transfer) {
        moved.push(...transfer.map((each) => each.byteLength ?? each.constructor.name));
        postMessage.call(this, message, transfer);
      };
      const canvas = new OffscreenCanvas(8, 8), context = canvas.getContext("2d");
      const paint = (colour) => (context.fillStyle = colour, context.fillRect(0, 0, 8, 8), canvas);
      const bitmap = await createImageBitmap(paint("blue")), frame = new VideoFrame(paint("lime"), {timestamp: 0});
      const pixels = new Float32Array(9000).subarray(0, 768).map((_, at) => (at % 3 ? 0 : 255));
      const calls = [paint("red"), bitmap, frame, context.getImageData(0, 0, 8, 8), pixels].map((each) => model.predict(each));
      paint("blue");
      const kept = [bitmap.width, frame.displayWidth, pixels.length];
      bitmap.close(), frame.close(), pixels.fill(0);
      return [(await Promise.all(calls)).map(({scores}) => scores.label), moved, kept];"""
    assert evaluate(page, colour_site, body) == [
        ["red", "blue", "green", "red", "red"],
        ["ImageBitmap", "ImageBitmap", "VideoFrame", 256, 3072],
        [8, 8, 768],
    ]


@in_both_places
def test_an_aborted_call_rejects_at_once_and_is_skipped(page, counter, worker):
    body = """const model = await load({worker: given}), stop = new AbortController(), {signal} = stop;
      const calls = [model.predict([1, 1]), model.predict([10, 10], {signal}), model.predict([100, 100])];
      stop.abort(Error("no more"));
      const settled = [];
      await Promise.all(calls.map((call) => call.then(first, ({message}) => message).then((x) => settled.push(x))));
      return [settled, await failure(model.predict([1, 1], {signal})), await failure(model.predict([1, 1], {signal: stop}))];"""
    settled, late, wrong = evaluate(page, counter, body, worker)
    assert (settled, late) == (["no more", [1, 1], [101, 101]], "no more")
    assert wrong == "The option signal must be of the type AbortSignal, not AbortController."


@in_both_places
def test_disposing_rejects_the_calls_that_wait(page, counter, worker):
    body = """const model = await load({worker: given}), waiting = model.predict([1, 1]);
      model.dispose();
      return Promise.all([waiting, model.predict([1, 1])].map((call) => call.catch(({code}) => code)));"""
    assert evaluate(page, counter, body, worker) == ["disposed"] * 2


@pytest.mark.parametrize("backend", ["wasm", "webgpu"])
def test_stale_frames_of_a_live_video_are_dropped(page, colour_site, backend):
    body = """const model = await load({backend: given}), {postMessage} = Worker.prototype;
      const canvas = Object.assign(document.createElement("canvas"), {width: 32, height: 32}), context = canvas.getContext("2d");
      context.fillStyle = "red";
      const painting = setInterval(() => context.fillRect(0, 0, 32, 32), 20);
      const video = Object.assign(document.createElement("video"), {srcObject: canvas.captureStream(), muted: true});
      await video.play();
      let sent = 0;
      Worker.prototype.postMessage = function (...all) { sent += all[0].method === "call"; postMessage.apply(this, all); };
      const calls = [model.answer(video)];
      await null;
      for (let count = 0; count < 50; count++) calls.push(model.answer(video));
      const answers = await Promise.all([...calls, model.answer(video, {topK: 1})]);
      clearInterval(painting);
      return [[...new Set(answers.map(([best]) => best.label))], answers.at(-1).length, sent];"""
    labels, kept, sent = evaluate(page, colour_site, body, backend)
    assert (labels, kept, sent <= 3) == (["red"], 1, True)


def test_a_live_frame_that_nobody_waits_for_is_skipped(page, colour_site):
    body = """const model = await load(), stop = new AbortController();
      const video = Object.assign(document.createElement("video"), {srcObject: document.createElement("canvas").captureStream()});
      let taken = 0;
      createImageBitmap = async () => taken++;
      const calls = [1, 2].map(() => failure(model.answer(video, {signal: stop.signal})));
      stop.abort(Error("no more"));
      return [await Promise.all(calls), (await model.answer([])).length, taken];"""
    assert evaluate(page, colour_site, body) == [["no more"] * 2, 0, 0]


@in_both_places
def test_every_item_and_option_is_taken_as_it_was_at_the_call(page, colour_site, worker):
    body = """const model = await load({worker: given}), options = new Proxy({topK: 1}, {});
      const canvases = [1, 2].map(() => new OffscreenCanvas(8, 8).getContext("2d"));
      const paint = (fillStyle) => canvases.map((each) => (Object.assign(each, {fillStyle}).fillRect(0, 0, 8, 8), each.canvas));
      const answers = model.answer(paint("red"), options);
      paint("blue");
      options.topK = 3;
      return [(await answers).flat().map(({label}) => label), await failure(model.answer(canvases[0].canvas, {onProgress() {}}))];"""
    labels, refusal = evaluate(page, colour_site, body, worker)
    assert (labels, refusal) == (["red", "red"], "There is no option onProgress. Choose from topK.")


def test_a_picture_that_is_not_loading_holds_up_no_other_call(page, colour_site):
    page.context.route("**/never.png", lambda route: None)
    page.context.route("**/red.png", lambda route: route.fulfill(body=saved(Image.new("RGB", (8, 8), "red"))))
    body = """const model = await load(), stop = new AbortController();
      const [lazy, never] = ["red.png", "never.png"].map((src) => Object.assign(new Image(), {loading: "lazy", hidden: true, src}));
      document.body.append(lazy);
      const calls = [failure(model.answer(never, {signal: stop.signal})), model.answer(lazy).then(([{label}]) => label)];
      setTimeout(() => stop.abort(Error("no more")));
      const found = await Promise.all(calls), stuck = model.answer(never).catch(({code}) => code);
      model.dispose();
      return [...found, await stuck];"""
    assert evaluate(page, colour_site, body) == ["no more", "red", "disposed"]


def test_what_cannot_go_to_a_worker_is_named(page, colour_site, tmp_path):
    (tmp_path / "red.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="4" height="4"/>')
    with static_site(tmp_path) as other:
        body = """const model = await load(), image = Object.assign(new Image(), {src: given});
          return Promise.all([image, {image: new WeakMap()}, document.createElement("video")].map((x) => failure(model.predict(x))));"""
        foreign, function, empty = evaluate(page, colour_site, body, other + "red.svg")
    assert "is from another site. Give its element the attribute crossorigin" in foreign
    assert "is not plain data" in function
    assert "The input image cannot be read as a picture" in empty
