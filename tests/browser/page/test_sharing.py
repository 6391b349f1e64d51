"""A server that a team shares: uploads, tokens and deletion on the page, `bench --server`, and the documented proxy."""

import base64
import json
import os
import re
import shlex
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest
import requests
from playwright.sync_api import expect

from tensorlap.bundle.reading import read_bundle
from tensorlap.server.hosting.certificates import self_signed
from tensorlap.server.storage.store import RunFilter, Store
from tests.support.browser import finished, serious_axe_findings
from tests.support.commands import COMMAND, ROOT, error_of, free_port, tensorlap
from tests.support.services import program, redis, running
from tests.support.stalling import STALL_SECONDS, stalled_posts

NAME = "<b onclick=x>mine.keras"


def drop(page, target, name, content):
    script = "([name, text]) => { const d = new DataTransfer(); d.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name)); return d; }"
    transfer = page.evaluate_handle(script, [name, base64.b64encode(content).decode()])
    page.get_by_text(target).dispatch_event("drop", {"dataTransfer": transfer})


def test_from_a_dropped_keras_file_to_a_stored_run(page, server, trained_file, tmp_path):
    page.goto(f"{server.url}/upload")
    expect(page.get_by_role("heading", name="That needs a token that manages")).to_be_visible()
    page.goto(re.search(r"until it stops: (\S+)", server.output)[1])
    assert "token" not in page.url

    drop(page, "Add your own", "broken.keras", trained_file.read_bytes()[:2000])
    page.get_by_role("button", name="Convert").click()
    expect(page.get_by_text("broken.keras is cut short or damaged")).to_be_visible()

    drop(page, "2 kB", NAME, trained_file.read_bytes())
    page.get_by_role("combobox", name="Quantisation").select_option("quantize=float16")
    page.get_by_role("combobox", name="Task").select_option("image-classification")
    page.get_by_role("combobox", name="Activation").select_option("sigmoid")
    page.get_by_role("combobox", name="on photos").select_option("0,1")
    page.get_by_role("button", name="Convert").click()
    card = page.get_by_role("region", name=f"Conversion of {NAME}")
    expect(card).to_contain_text("Starting TensorFlow")
    expect(card).to_contain_text("tensorlap, float16")
    assert serious_axe_findings(page) == []
    with page.expect_download() as download:
        card.get_by_role("link", name="Download the bundle").click()
    zipfile.ZipFile(download.value.path()).extractall(tmp_path / "web")
    task = read_bundle(tmp_path / "web").manifest.task
    assert (task.name, task.activation) == ("image-classification", "sigmoid")

    card.get_by_role("link", name="Benchmark it").click()
    page.goto(f"{page.url}&runtimes=tfjs&backends=wasm&trials=1")
    page.get_by_role("button", name="Run").click()
    finished(page)
    [run] = server.runs()
    assert (run["model"], run["bundle"], run["outcome"]["verdict"]) == (
        "<b onclick=x>mine",
        read_bundle(tmp_path / "web").id,
        "ok",
    )

    page.on("dialog", lambda dialog: dialog.accept())
    for path, landmark in ((f"/runs/{run['id']}", "No runs yet"), (f"/models/{run['bundle']}", "Add your own")):
        page.goto(server.url + path)
        page.get_by_role("button", name="Delete").click()
        expect(page.get_by_text(landmark)).to_be_visible()
    assert [model["name"] for model in server.get("/api/models")["models"]] == ["halves"]


@pytest.mark.thorough
def test_bench_converts_on_a_server_and_stores_its_runs_there(server, bundle, trained_file, tmp_path):
    options = ["--backends", "wasm", "--trials", 1, "--server", server.url]
    elsewhere = {"TENSORLAP_DATA": str(tmp_path / "unused")}
    assert "needs a token that manages" in error_of("bench", trained_file, *options, env=elsewhere)
    assert "does not exist" in error_of("bench", "absent", *options, env=elsewhere)
    owner = elsewhere | {"TENSORLAP_TOKEN": server.token}
    done = tensorlap("bench", trained_file, "--quantize", "uint8", *options, env=owner)
    assert "halves.keras: Starting TensorFlow" in done.stderr
    # A bundle that the server has, and a model by its name, need no uploading.
    tensorlap("bench", bundle, "halves", *options, env=elsewhere)
    runs = server.runs()
    assert f"{server.url}/benchmarks/{runs[0]['benchmark']}" in done.stdout
    assert [run["summary"]["worst_check"]["against"] for run in runs] == ["quantised", "python", "quantised"]
    assert not (tmp_path / "unused").exists()


@pytest.mark.services
def test_the_documented_gunicorn_and_nginx_set_up(page, postgresql_url, bundle, tmp_path):
    guide = (ROOT / "docs/team.md").read_text(encoding="utf-8")
    inner, outer = free_port(), free_port()
    self_signed(tmp_path, ["127.0.0.1"])
    [site] = re.findall(r"```nginx\n(.*?)```", guide, re.S)
    site = (
        re.sub(r"/etc/ssl/\S+\.pem", str(tmp_path / "certificate.pem"), site)
        .replace("8642", str(inner))
        .replace("listen 443", f"listen 127.0.0.1:{outer}")
    )
    folders = "".join(
        f"{kind}_temp_path {tmp_path}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ {folders} {site} }}"
    )
    [gunicorn] = re.findall(r"^gunicorn (.*)", guide, re.M)
    url = f"https://127.0.0.1:{outer}"
    with redis() as queue, (tmp_path / "log").open("w") as log:
        settings = {"TENSORLAP_DATABASE": postgresql_url, "TENSORLAP_QUEUE": queue, "TENSORLAP_PUBLIC_URL": url}
        options = {"env": os.environ | settings, "stderr": log, "stdout": subprocess.DEVNULL, "cwd": tmp_path}
        with (
            running(
                [sys.executable, "-m", "gunicorn", *shlex.split(gunicorn.replace("8642", str(inner)))], inner, **options
            ) as web,
            running([*COMMAND, "worker"], **options),
            running([program("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"], outer, **options),
        ):
            manager = tensorlap("token", "create", "ci", "--manage", env=settings).stdout.strip()
            reader = tensorlap("token", "create", "phones", env=settings).stdout.strip()
            client = {"TENSORLAP_TOKEN": manager, "REQUESTS_CA_BUNDLE": str(tmp_path / "certificate.pem")}
            tensorlap("bench", bundle, "--backends", "cpu", "--trials", 1, "--server", url, env=client)

            trusted = tmp_path / "certificate.pem"
            with stalled_posts(outer, "/api/runs", 40, trusted), stalled_posts(outer, "/api/conversions", 40, trusted):
                assert requests.get(f"{url}/healthz", verify=trusted, timeout=STALL_SECONDS).ok

            page.goto(url)
            expect(page.get_by_role("heading", name="This server needs a token")).to_be_visible()
            page.goto(f"{url}/#token=tlap_mistyped")
            expect(page.get_by_role("alert")).to_contain_text("The link's token was refused")
            page.goto(f"{url}/?runtimes=tfjs&backends=wasm&trials=1&start#token={reader}")
            finished(page)
            assert page.evaluate("crossOriginIsolated")
            assert "token" not in page.url
        assert web.returncode == 0

    with closing(Store(tmp_path / "data", postgresql_url)) as store:
        assert [(run.recipe.backend, run.outcome.verdict) for run in store.results(RunFilter())] == [
            ("cpu", "ok"),
            ("wasm", "ok"),
        ]
    logged = (tmp_path / "log").read_text()
    assert "conversion_ended" in {json.loads(line)["event"] for line in logged.splitlines() if line.startswith("{")}
    assert not re.search("tlap_|s3cret", logged)
