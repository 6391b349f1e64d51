"""From a visitor's browser, on another origin, to the owner's server and its page."""

import json

from playwright.sync_api import expect

from tests.support.browser import serious_axe_findings
from tests.support.commands import error_of, free_port, serve, tensorlap, until
from tests.support.packages import evaluate, visit
from tests.support.sites import static_site

USE = """const model = await load(given ?? {}), red = new Float32Array(768).map((_, at) => (at % 3 ? 0 : 255));
  const answers = [];
  for (let call = 0; call < 3; call++) answers.push((await model.answer(red))[0].label);
  await failure(model.answer("my secret"));
  model.dispose();
  return answers;"""
RED = ["red"] * 3


def test_visits_reach_the_models_page_and_hold_nothing_of_the_visitor(browser, page, colour_bundle, tmp_path):
    def visits():
        return server.get("/api/export?visits=true")["visits"]

    sent = []
    page.context.on("request", lambda request: request.method == "POST" and sent.append(request))
    (site := tmp_path / "site").mkdir()
    with serve() as server, static_site(site) as address, static_site(site) as stranger:
        flags = ["--report-to", server.url, "--report-from", address, "--with-samples"]
        printed = tensorlap("ship", colour_bundle, site, *flags, env={"TENSORLAP_TOKEN": server.token}).stdout
        assert "Reports" in printed
        assert server.token not in (site / "index.js").read_text()

        assert [visit(page, address, USE, {"report": off}) for off in (False, 0)] == [RED, RED]
        assert sent == []
        assert (visit(page, stranger, USE), visit(page, address, USE)) == (RED, RED)
        [report] = until(lambda: [each for each in visits() if each["steady_ms"] is not None])
        assert report["first_ms"] > report["load_ms"] > 0
        described = [report[key] for key in ("browser", "os", "form", "backend", "fallbacks", "errors")]
        assert described == ["Chrome", "Linux", "computer", "wasm", [], []]
        assert not any(word in each.post_data for each in sent for word in ('red"', "secret"))
        assert not any({"cookie", "referer"} & {key for key, value in each.headers.items() if value} for each in sent)

        with browser.new_page(user_agent="Mozilla/5.0 (Linux; Android 14) Chrome/140 Mobile Safari/537") as phone:
            no_workers = "Worker = function () { throw Error('forbidden'); };"
            assert visit(phone, address, no_workers + USE) == RED
            until(lambda: len(visits()) == 2)
            gone = "return failure(load({cache: false, fetch: async () => new Response('', {status: 403})}));"
            assert "403" in visit(phone, address, gone)
            until(lambda: len(visits()) == 3)

        page.goto(f"{server.url}/models/{report['bundle']}")
        card = page.get_by_role("region", name="Visitors")
        expect(card).to_contain_text("Of 3 visits, 33.3% fell back and 33.3% failed.")
        expect(card.get_by_role("rowheader")).to_have_text(["Chrome, Android phone"] * 2 + ["Chrome, Linux computer"])
        expect(card).to_contain_text("1 visit failed because a file did not arrive whole.")
        assert serious_axe_findings(page) == []
        assert server.runs() == []
        assert "private-" not in json.dumps(server.get("/api/models"))
    assert evaluate(page, site, USE) == RED  # with the server gone


def test_without_the_option_a_package_asks_no_other_site(page, colour_site):
    asked = []
    page.context.on("request", lambda request: asked.append((request.method, request.url)))
    with static_site(colour_site) as address:
        assert visit(page, address, USE, {"report": True}) == RED
    assert {(method, url.startswith(address)) for method, url in asked} == {("GET", True)}


def test_what_is_wrong_with_the_options_is_said_before_anything_is_written(colour_bundle, tmp_path):
    def refusal(*flags):
        return error_of("ship", colour_bundle, tmp_path / "site", *flags)

    site = ["--report-from", "https://app.example"]
    with serve() as server:
        assert "Give a token in TENSORLAP_TOKEN" in refusal("--report-to", server.url, *site)
        assert "as in --report-from https://app.example.com" in refusal("--report-to", server.url)
        assert "with no *" in refusal("--report-to", server.url, "--report-from", "https://*.example")
    assert "--report-from needs --report-to" in refusal(*site)
    assert "cannot be reached. Check --report-to" in refusal("--report-to", f"http://127.0.0.1:{free_port()}", *site)
    assert not (tmp_path / "site").exists()
