"""Drive the production page."""

from playwright.sync_api import expect

from tensorlap.server.http.guards import HEADERS
from tensorlap.server.page_files import PAGE_FOLDER
from tensorlap.server.records.runs import Recipe
from tests.support.commands import ROOT

expect.set_options(timeout=60_000)

# Most tests ask what a trial finds, and not how precise its times are. This cuts the budgets in each request to a realm.
MEASURE_BRIEFLY = """{
  const post = MessagePort.prototype.postMessage;
  const brief = { windowCount: 3, windowMs: 0, warmupCapMs: 200, minSamples: 5, minSamplingMs: 0 };
  MessagePort.prototype.postMessage = function (request, ...rest) {
    if (request?.argument?.method) request.argument.method = { ...request.argument.method, ...brief };
    post.call(this, request, ...rest);
  };
}"""


def patch_realm(page, script, last_script="tf-converter"):
    """Runs `script` in every trial's realm, once TF.js is loaded as `tf` and before its backend starts."""
    [library] = PAGE_FOLDER.glob(f"assets/{last_script}*")
    body = f"{library.read_text(encoding='utf-8')}\n;{script}"
    page.context.route(
        f"**/assets/{library.name}", lambda route: route.fulfill(body=body, content_type="text/javascript")
    )


def patch_workers(page, script):
    """Runs `script` first in every trial's realm, whatever its runtime. It may be a function that gives the script."""
    for worker in PAGE_FOLDER.glob("assets/worker-*.js"):

        def patched(route, _request, worker=worker):
            body = f"{script() if callable(script) else script};\n{worker.read_text(encoding='utf-8')}"
            route.fulfill(body=body, content_type="text/javascript", headers=HEADERS)

        page.context.route(f"**/assets/{worker.name}", patched)


def on_inference(number, script):
    """For `patch_realm`: runs `script` during one inference."""
    return f"""{{
      const execute = tf.GraphModel.prototype.execute;
      let count = 0;
      tf.GraphModel.prototype.execute = function (...given) {{
        let outputs = execute.apply(this, given);
        if (++count === {number} || {number} === 0) {{ {script} }}
        return outputs;
      }};
    }}"""


def finished(page):
    expect(page.get_by_role("link", name="Permanent link")).to_be_visible()
    # The report is fetched after the link appears, and a test may stop the server as soon as this returns.
    expect(page.locator("article .verdict").first).to_be_visible()


def benchmark(page, server, settings):
    """Opens a link that starts by itself, on TF.js unless `settings` name runtimes.

    Returns the stored runs, by names like "wasm" and "tensorlap.webgpu".
    """
    page.add_init_script(MEASURE_BRIEFLY)
    page.goto(f"{server.url}/?start&runtimes=tfjs&{settings}")
    finished(page)
    return {str(Recipe(**run["recipe"]).pair): run for run in server.runs()}


def serious_axe_findings(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate((ROOT / "node_modules/axe-core/axe.min.js").read_text(encoding="utf-8"))
    violations = page.evaluate("axe.run()")["violations"]
    return [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")]
