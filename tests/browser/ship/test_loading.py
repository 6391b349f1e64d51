"""How a package's files arrive: with progress, from a cache or a CDN, and after a failure."""

import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

from tensorlap.converter import convert
from tensorlap.server.benchmarking.headless.locate import find_browser
from tensorlap.server.benchmarking.headless.playwright_browsers import COMMON_FLAGS
from tests.support.commands import error_of, tensorlap
from tests.support.graphs import floats, function_of
from tests.support.packages import evaluate, shipped, visit
from tests.support.sites import static_site

FIRST, SECOND, LARGE = floats(16, 64), floats(64, 2), floats(16, 300_000)
RUN = "return first(await (await load(given ?? {})).predict(Array(16).fill(1)));"
KEPT = 'return (await (await caches.open("tensorlap:layers-model")).keys()).length;'
FULL = "Cache.prototype.put = () => Promise.reject(new DOMException('full', 'QuotaExceededError'));"
in_both_places = pytest.mark.parametrize("worker", [True, False], ids=["in a worker", "in place"])


def answer(last=SECOND):
    return pytest.approx(np.tanh(FIRST.sum(0)) @ last, abs=1e-4)


def ship(folder, last=SECOND, *flags):
    """Its first weight fills four shards, and its last is in a fifth."""
    function = function_of(lambda x: tf.tanh(x @ FIRST) @ last, floats(1, 16))
    bundle = convert(function, folder / "bundle", name="layers", shard_bytes=1024).path
    return tensorlap("ship", bundle, folder / "site", *flags)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    ship(folder := tmp_path_factory.mktemp("layers"))
    return folder / "site"


def shards_in(asked):
    return sorted(name.split("-")[1] for name in asked if name.endswith(".bin"))


@in_both_places
def test_progress_rises_to_a_known_total(page, site, worker):
    body = "const seen = []; await load({worker: given, onProgress: (now) => seen.push(now)}); return seen;"
    seen = evaluate(page, site, body, worker)
    files = [path for path in site.glob("model/*") if not path.name.startswith(("benchmark", "reference"))]
    total, loaded = sum(path.stat().st_size for path in files), [each["loaded"] for each in seen]
    assert ({each["total"] for each in seen}, loaded[0], loaded[-1]) == ({total}, 0, total)
    assert (loaded == sorted(set(loaded)), len(loaded) > len(files)) == (True, True)


@in_both_places
def test_an_aborted_load_stops_its_downloads(page, site, worker):
    body = """const stop = new AbortController(), signals = [];
      const fetch = (url, init) => {
        if (!url.includes("shard")) return window.fetch(url, init);
        signals.push(init.signal);
        stop.abort();
        return new Promise(() => {});
      };
      const name = await load({worker: given, fetch, signal: stop.signal}).catch(({name}) => name);
      await new Promise(setTimeout);
      return [name, signals.every(({aborted}) => aborted), await load({signal: stop.signal}).catch(({name}) => name)];"""
    assert evaluate(page, site, body, worker) == ["AbortError", True, "AbortError"]


@in_both_places
def test_a_second_visit_fetches_no_weights_and_works_offline(page, site, worker):
    asked = []
    with static_site(site, headers={"Cache-Control": "max-age=600"}, asked=asked) as address:
        assert visit(page, address, RUN, {"worker": worker}) == answer()
    assert len(shards_in(asked)) == 5
    # The server has gone. The page and its code come from the HTTP cache, which the model's files now go past.
    no_network = f"const given = {{worker: {json.dumps(worker)}, fetch: () => Promise.reject(Error('offline'))}};"
    assert visit(page, address, f"{{ {no_network} {RUN} }}") == answer()


def test_a_new_version_is_higher_fetches_only_what_changed_and_evicts_the_rest(page, tmp_path):
    def version():
        return tuple(map(int, json.loads((tmp_path / "site/package.json").read_text())["version"].split(".")))

    ship(tmp_path)
    asked, before = [], version()
    with static_site(tmp_path / "site", asked=asked) as address:
        assert (visit(page, address, RUN), visit(page, address, KEPT)) == (answer(), 7)
        tensorlap("ship", tmp_path / "bundle", tmp_path / "site")
        assert version() == before
        ship(tmp_path, SECOND * 2)
        asked.clear()
        assert (visit(page, address, RUN), visit(page, address, KEPT)) == (answer(SECOND * 2), 7)
    assert (shards_in(asked), version() > before) == (["shard5of5"], True)


def test_the_name_and_the_version_can_be_chosen(site, tmp_path):
    def shipped_as(*flags):
        done = tensorlap("ship", site.with_name("bundle"), tmp_path, *flags)
        document = json.loads((tmp_path / "package.json").read_text())
        return document["name"], document["version"], "npm may keep the old one" in done.stderr

    assert shipped_as("--package-name", "@acme/net", "--package-version", "2.1.0") == ("@acme/net", "2.1.0", False)
    assert 'from "@acme/net"' in (tmp_path / "README.md").read_text()
    assert shipped_as("--package-version", "2.1.0") == ("layers-model", "2.1.0", True)
    assert shipped_as("--package-name", "net") == ("net", "2.1.1", False)
    assert [shipped_as("--package-version", "0.3.0")[1], shipped_as("--package-name", "net")[1]] == ["0.3.0", "0.3.1"]
    assert "npm does not allow the name 'My Net'" in error_of("ship", site, tmp_path, "--package-name", "My Net")
    assert "'1.0.0+a' is no version for npm" in error_of("ship", site, tmp_path, "--package-version", "1.0.0+a")


@pytest.mark.parametrize(
    "trouble",
    [
        FULL,
        "Object.defineProperty(window, 'caches', {get() { throw new DOMException('no', 'SecurityError'); }});",
    ],
    ids=["full", "forbidden"],
)
def test_a_cache_that_cannot_be_used_is_no_error(page, site, trouble):
    assert evaluate(page, site, trouble + RUN, {"worker": False}) == answer()


@pytest.fixture(scope="module")
def large_site(tmp_path_factory):
    return shipped(function_of(lambda x: (x @ LARGE)[:, -2:], floats(1, 16)), tmp_path_factory.mktemp("large"))


@pytest.mark.parametrize("is_full", [False, True])
def test_a_large_model_goes_through_the_cache_or_past_a_full_one(page, large_site, is_full):
    asked, trouble = [], FULL if is_full else ""
    with static_site(large_site, asked=asked) as address:
        found = visit(page, address, trouble + RUN, {"worker": not is_full})
    assert (found, len(shards_in(asked))) == (pytest.approx(LARGE.sum(0)[-2:], abs=1e-4), 5)


def test_a_garbage_collection_does_not_stop_a_load(playwright, large_site):
    body = """setInterval(gc);
      const stuck = new Promise((resolve) => setTimeout(resolve, 30_000, "stuck"));
      for (let count = 0; count < 4; count++) {
        const model = await Promise.race([load({worker: false}), stuck]);
        if (model === "stuck") return model;
        model.dispose();
      }
      return "loaded";"""
    flags = [*COMMON_FLAGS, "--js-flags=--expose-gc"]
    with playwright.chromium.launch(executable_path=find_browser("chromium"), args=flags) as browser:
        assert evaluate(browser.new_page(), large_site, body) == "loaded"


def test_the_cache_can_be_turned_off_and_a_damaged_one_is_filled_again(page, site):
    damage = """const cache = await caches.open("tensorlap:layers-model");
      for (const key of await cache.keys()) await cache.put(key, new Response("junk"));"""
    with static_site(site) as address:
        assert (visit(page, address, RUN, {"cache": False}), visit(page, address, KEPT)) == (answer(), 0)
        assert (visit(page, address, RUN), visit(page, address, damage + RUN)) == (answer(), answer())
        assert visit(page, address, KEPT) == 7


def test_a_failed_download_is_tried_again_and_loses_nothing_that_arrived(page, site):
    body = """const tries = {}, cutShort = () => new Response(new ReadableStream({pull: (stream) => stream.error(Error("reset"))}));
      const faults = {2: () => new Response("", {status: 503}), 3: () => Promise.reject(Error("offline")), 4: cutShort};
      let isGone = true;
      const fetch = async (url, init) => {
        const shard = /shard(\\d)/.exec(url)?.[1];
        tries[shard] = (tries[shard] ?? 0) + 1;
        if (shard === "5" && isGone) return new Response("", {status: 404});
        return tries[shard] === 1 && faults[shard] ? faults[shard]() : window.fetch(url, init);
      };
      const refusal = await failure(load({fetch}));
      isGone = false;
      return [refusal, first(await (await load({fetch})).predict(Array(16).fill(1))), [1, 2, 3, 4, 5].map((n) => tries[n])];"""
    refusal, found, tries = evaluate(page, site, body)
    assert ("answered 404" in refusal, found, tries) == (True, answer(), [1, 2, 2, 2, 2])


def test_the_models_files_may_be_on_a_cdn(page, site, tmp_path):
    shutil.move(shutil.copytree(site, tmp_path / "app") / "model", tmp_path / "cdn")
    with static_site(tmp_path / "cdn", headers={"Access-Control-Allow-Origin": "*"}) as cdn:
        assert evaluate(page, tmp_path / "app", RUN, {"baseUrl": cdn.rstrip("/") + "?signature=1"}) == answer()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"onprogress": 1}, "There is no option onprogress. Choose from backend,"),
        ({"report": 10}, "The option report is 10. Give a share from 0 to 1, or false."),
        ({"threads": 0}, "The option threads is 0."),
    ],
)
def test_a_wrong_option_is_named(page, site, options, cause):
    assert cause in evaluate(page, site, "return failure(load(given));", options)
