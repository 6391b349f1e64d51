"""`generate`, its options, and the pages that try it."""

import json
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import io, signal

from tensorlap.server.benchmarking.headless.locate import find_browser
from tensorlap.server.benchmarking.headless.playwright_browsers import COMMON_FLAGS
from tests.support.answers import answers_of, as_blob
from tests.support.browser import serious_axe_findings
from tests.support.sites import static_site

pytestmark = pytest.mark.pytorch

OPENING = """async (options) => {
  const model = await (await import("./index.js")).load(options);
  const pieces = async (...call) => Array.fromAsync(model.generate(...call));
  const text = async (...call) => (await model.answer(...call)).text;
  const failure = (promise) => promise.then(() => "no failure", (error) => `${error.name}: ${error.message}`);
"""


@pytest.fixture
def js(page, converted):
    """Runs the body of a function in which the small Llama is loaded."""

    def run(body, is_isolated=False, **options):
        with static_site(converted("llama")[1], is_isolated) as address:
            page.goto(address + "package.json")
            return page.evaluate(f"{OPENING}{body}}}", {"backend": "wasm", **options})

    return run


@pytest.mark.parametrize("options", [{}, {"worker": False}, {"threads": 2}])
def test_pieces_are_whole_characters_and_join_to_the_answer(js, writers, options):
    [(story, _, expected), *_] = json.loads((writers / "llama/calls.json").read_text())
    found = js(f"return pieces({json.dumps(story)}, {{ maxNewTokens: 24 }});", is_isolated=True, **options)
    assert ("".join(each["text"] for each in found), len(found)) == (expected["text"], 24)
    assert all(isinstance(each["token"], int) for each in found)


def test_a_seed_repeats_a_text_and_the_draws_follow_the_models_own_odds(js):
    texts, draws, scores = js("""const sampled = (seed) => text("The", { temperature: 1.5, seed, maxNewTokens: 12 });
      const first = async (options) => (await pieces("The", { maxNewTokens: 1, ...options }))[0]?.token ?? 2, draws = [];
      for (let seed = 0; seed < 400; seed++) draws.push(await first({ seed, temperature: 2, topK: 3 }));
      return [[await sampled(1), await sampled(1), await sampled(2)], draws, [...(await model.predict("The")).logits.data]];""")
    assert texts[0] == texts[1] != texts[2]
    best = np.argsort(scores)[-3:]
    odds = np.exp(np.array(scores)[best] / 2)
    assert set(draws) == set(best)
    np.testing.assert_allclose([Counter(draws)[token] / 400 for token in best], odds / odds.sum(), atol=0.08)


def test_a_stop_string_ends_the_text_and_is_never_given_out(js):
    whole, stop, cut = js("""const whole = await text("The", { maxNewTokens: 40 }), stop = whole.slice(9, 12);
      return [whole, stop, await pieces("The", { maxNewTokens: 40, stopStrings: ["never there", stop] })];""")
    assert "".join(each["text"] for each in cut) == whole[: whole.index(stop)]


@pytest.mark.parametrize("worker", [True, False])
def test_a_signal_or_leaving_the_loop_stops_it_and_the_next_call_is_unharmed(js, worker):
    found = js(
        """const before = await text("The", { maxNewTokens: 9 }), stopping = new AbortController();
      let count = 0;
      const aborted = await failure((async () => {
        for await (const _ of model.generate("A", { maxNewTokens: 150, signal: stopping.signal })) if (++count === 3) stopping.abort();
      })());
      for await (const _ of model.generate("B", { maxNewTokens: 150 })) break;
      const after = await text("The", { maxNewTokens: 9 }), late = failure(text("C", { maxNewTokens: 150 }));
      model.dispose();
      return [aborted.split(":")[0], count, after === before, await late];""",
        worker=worker,
    )
    assert found[:3] == ["AbortError", 3, True]
    assert "disposed" in found[3]


def test_a_prompt_past_the_context_is_refused_or_cut_and_bad_input_is_named(js):
    found = js("""const long = "ab ".repeat(70), news = [], onTruncated = () => news.push("cut");
      const turns = Array.from({ length: 21 }, (_, at) => ({ role: at % 2 ? "assistant" : "user", content: `turn ${at}` }));
      return [
        await text(long, { truncate: true, maxNewTokens: 10, onTruncated }) === await text(long.slice(-149), { maxNewTokens: 10 }),
        await text(turns, { truncate: true, maxNewTokens: 80, onTruncated }) === await text(turns.slice(-3), { maxNewTokens: 80 }),
        (await pieces(long.slice(-149), { maxNewTokens: 99, onTruncated })).length, news.length,
        await Promise.all([[long], ["x".repeat(1e7)], [7], [[{ role: "user" }]], ["a", { topP: 2 }], ["a", { max_new_tokens: 2 }]].map((call) => failure(text(...call)))),
      ];""")
    assert found[:4] == [True, True, 11, 3]
    causes = ["has 211 tokens, and the model has room for 160", "far too long", "must be a string", "array of messages", "topP is 2", "no option max_new_tokens"]  # fmt: skip
    assert [cause in message for cause, message in zip(causes, found[4], strict=True)] == [True] * 6, found[4]


def test_a_cut_chat_keeps_what_the_system_said_and_a_begun_answer_is_carried_on(js):
    found = js("""const cut = { truncate: true, maxNewTokens: 20 }, long = "ab ".repeat(99);
      const chat = (...texts) => texts.map((content, at) => ({ role: ["system", "user", "assistant"][at], content }));
      const many = Array.from({ length: 20001 }, (_, at) => ({ role: at % 2 ? "assistant" : "user", content: "x" }));
      await model.generate("The", { maxNewTokens: 150 }).return();
      return [
        await text(chat("Be brief.", long), cut) === await text(chat("Be brief.", long.slice(-106)), cut),
        await text(many, cut) === await text(many.slice(-11), cut),
        await text(chat("a", "b", "It is "), cut) === await text("system: a</s>user: b</s>assistant: It is", cut),
        await failure(text(chat(long, "b"), cut)), await failure(model.predict(long)),
      ];""")
    assert found[:3] == [True] * 3
    assert ("Shorten its other messages" in found[3], "Shorten it, or call answer" in found[4]) == (True, True)


def test_a_next_turn_reuses_the_cache_and_200_turns_take_nothing_more_from_the_gpu(js):
    """Without a worker, the page sees all that the model asks of WebGPU."""
    found = js(
        """const counts = {}, counted = (kind, name) => {
        const own = kind.prototype[name];
        kind.prototype[name] = function (...given) {
          counts[name] = (counts[name] ?? 0) + (name === "mapAsync" ? this.size : 1);
          return own.apply(this, given);
        };
      };
      for (const name of ["createBuffer", "createShaderModule", "createBindGroup"]) counted(GPUDevice, name);
      counted(GPUQueue, "submit");
      counted(GPUBuffer, "mapAsync");
      const during = async (work) => {
        for (const name in counts) delete counts[name];
        return [await work(), { ...counts }];
      };
      const start = "It was a bright cold day in April, and the clocks were striking thirteen. ".repeat(2).slice(0, 131);
      const turn = (at, more) => text(start + "abcdefghi".slice(0, at % 9), { maxNewTokens: 2, ...more });
      for (let at = 0; at < 18; at++) await turn(at);
      const [afresh, whole] = await during(() => turn(3, { reuseCache: false })), [again, shared] = await during(() => turn(3));
      const [, many] = await during(async () => { for (let at = 0; at < 200; at++) await turn(at); });
      return [afresh === again, whole.submit, shared.submit, shared.mapAsync, Object.keys(many).sort()];""",
        backend="webgpu",
        worker=False,
    )
    is_same, whole, shared, bytes_read, asked = found
    assert (is_same, shared, whole > 5) == (True, 2, True)
    assert bytes_read < 259 * 4
    assert asked == ["mapAsync", "submit"]


def test_a_sound_at_another_rate_in_two_channels_gets_the_same_answer(page, writers, converted, tmp_path):
    [_, (_, _, expected)] = json.loads((writers / "whisper_classes/calls.json").read_text())
    _, sound = io.wavfile.read(writers / "whisper_classes/2.5.wav")
    wide = signal.resample_poly(sound / 2**15, 441, 160).astype("float32")
    io.wavfile.write(tmp_path / "wide.wav", 44_100, np.stack([wide * 1.5, wide * 0.5], 1))
    calls = [as_blob((tmp_path / "wide.wav").read_bytes()), {"array": wide.tolist(), "sampling_rate": 44_100}]
    calls += [as_blob(b"no sound"), {"array": [0.1] * 70_000, "sampling_rate": 1000}, "words"]
    found = answers_of(page, converted("whisper_classes")[1], [(each, {}) for each in calls])
    for answer in found[:2]:
        assert [(x["label"], x["score"]) for x in answer] == [
            (x["label"], pytest.approx(x["score"], abs=0.02)) for x in expected
        ]
    causes = ["cannot be read as a sound", "takes up to 60 s", "is no sound"]
    assert [cause in message for cause, message in zip(causes, found[2:], strict=True)] == [True] * 3


def test_the_chat_streams_stops_and_keeps_text_as_text(page, converted):
    with static_site(converted("llama")[1]) as address:
        page.goto(address)
        page.get_by_label("Your message").fill("<img src=x onerror=alert(1)>")
        page.get_by_role("button", name="Send").click()
        expect(page.locator(".took")).to_contain_text("tokens/s")
        expect(page.locator(".chat .user")).to_have_text("<img src=x onerror=alert(1)>")
        assert serious_axe_findings(page) == []
        expect(page.get_by_role("button", name="Send")).to_be_visible()
        page.get_by_label("Your message").fill("More")
        # In one go, since so small a model is done before a second command could arrive.
        page.get_by_role("button", name="Send").evaluate("""async (send) => {
          const actions = send.parentElement;
          send.click();
          await Promise.resolve().then().then();
          actions.querySelector("button").click();
        }""")
        expect(page.locator(".took")).to_contain_text("Stopped")
        page.get_by_role("button", name="New chat").click()
        expect(page.locator(".chat .written")).to_have_count(0)


def test_a_page_writes_from_an_encoder(page, writers, converted):
    with static_site(converted("t5")[1]) as address:
        page.goto(address)
        page.get_by_label("Your text").fill("a")
        page.get_by_role("button", name="Write").click()
        expect(page.locator(".took")).to_contain_text("tokens/s")
        assert serious_axe_findings(page) == []


@contextmanager
def page_with_microphone(playwright):
    flags = [*COMMON_FLAGS, "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with playwright.chromium.launch(executable_path=find_browser("chromium"), args=flags) as browser:
        yield browser.new_page()


@pytest.mark.parametrize("name", ["whisper", "ctc"])
def test_a_page_transcribes_a_recording_and_the_microphone(playwright, writers, converted, name):
    [(given, _, expected), *_] = json.loads((writers / name / "calls.json").read_text())
    with static_site(converted(name)[1]) as address, page_with_microphone(playwright) as page:
        page.goto(address)
        page.locator("input[type=file]").set_input_files(writers / name / given["file"])
        expect(page.locator(".written")).to_have_text(expected["text"])
        assert serious_axe_findings(page) == []
        page.get_by_role("button", name="Use the microphone").click()
        expect(page.get_by_role("button", name="Stop recording")).to_be_visible()
        page.wait_for_timeout(600)  # the recording's length
        page.get_by_role("button", name="Stop recording").click()
        expect(page.get_by_role("heading", name="From the microphone")).to_be_visible()
        expect(page.locator(".took")).to_contain_text("Answered")
