"""What Safari on a phone does, imitated in Chromium."""

import itertools

import pytest
from playwright.sync_api import expect

from tests.support.browser import benchmark, finished, patch_workers
from tests.support.commands import until

pytestmark = pytest.mark.thorough

NO_SHARED_MEMORY = """WebAssembly.Memory = new Proxy(WebAssembly.Memory, {
  construct(Memory, [limits]) { if (limits.shared) throw RangeError("Out of memory"); return new Memory(limits); },
})"""
LOCK_NEEDS_A_TAP = """{
  let isTapped = false;
  addEventListener("click", () => { isTapped = true; }, true);
  window.locks = 0;
  navigator.wakeLock.request = async () => {
    if (!isTapped) throw new DOMException("Permission was denied", "NotAllowedError");
    locks++;
    return { release() { locks--; } };
  };
}"""
APPLE_GPU = """{
  const gl = WebGL2RenderingContext.prototype, get = gl.getParameter;
  gl.getParameter = function (name) { return name === 0x9246 ? "Apple GPU" : get.call(this, name); };
}"""


@pytest.mark.parametrize("good_trials", [0, 2])
def test_threads_that_run_out_of_memory_keep_their_good_trials_and_are_left_out_of_a_second_run(
    page, server, good_trials
):
    starts = itertools.count()
    patch_workers(page, lambda: NO_SHARED_MEMORY if next(starts) >= good_trials else "")
    benchmark(page, server, "backends=wasm&trials=3")
    threaded, plain = server.runs()
    if good_trials:
        assert (threaded["outcome"]["verdict"], len(threaded["outcome"]["trials"])) == ("ok", 2)
        expect(page.get_by_text("It ended early, after 2 good trials. Memory ran out")).to_be_visible()
    else:
        assert threaded["outcome"]["cause"] == "memory"
    assert plain["recipe"]["flags"] == {"WASM_HAS_MULTITHREAD_SUPPORT": False}
    assert (plain["outcome"]["verdict"], len(plain["outcome"]["trials"])) == ("ok", 3)


def test_a_link_that_starts_by_itself_asks_for_the_tap_that_keeps_the_screen_awake(page, server):
    page.add_init_script(LOCK_NEEDS_A_TAP)
    page.goto(f"{server.url}/?start&backends=cpu&trials=1&sustain=600")
    page.get_by_role("button", name="Keep it awake").click()
    expect(page.get_by_text("The screen may go to sleep")).to_be_hidden()
    assert page.evaluate("locks") == 1
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("Stopped")).to_be_visible()
    until(lambda: page.evaluate("locks") == 0, seconds=10)  # effects run after the next paint


def test_two_phones_that_hide_their_gpus_have_a_row_each(browser, server):
    for _ in range(2):
        with browser.new_page() as phone:
            phone.add_init_script(APPLE_GPU)
            for _ in range(2):
                benchmark(phone, server, "backends=cpu&trials=1")
    first, again, second, _ = (run["environment_id"] for run in server.runs())
    assert first == again != second


def test_the_label_is_remembered_in_other_views_until_it_is_cleared(page, server):
    benchmark(page, server, "backends=cpu&trials=1&label=Mön's phone")
    page.goto(f"{server.url}/lab/fusion?small&start&backends=wasm")
    finished(page)
    assert [run["label"] for run in server.runs()] == ["Mön's phone"] * 3
    page.get_by_role("link", name="Benchmark").click()
    page.get_by_text("More options").click()
    label = page.get_by_label("Label for this device")
    expect(label).to_have_value("Mön's phone")
    label.fill("")
    assert benchmark(page, server, "backends=cpu&trials=1")["cpu"]["label"] is None
