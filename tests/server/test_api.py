import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorlap.server.demos import Demos
from tensorlap.server.http.app import create_app
from tensorlap.server.http.context import Context
from tensorlap.server.lan import Invitation
from tests.support.runs import DEVICE, run, trial


@pytest.fixture
def app(store):
    return create_app(Context(store, Demos(store)))


@pytest.fixture
def client(app):
    return app.test_client()


def assert_error(response, status, code):
    assert response.status_code == status, response.text
    assert list(response.json) == ["error"]
    assert response.json["error"]["code"] == code
    assert list(response.json["error"]) == ["code", "message"]
    return response.json["error"]["message"]


def test_a_run_comes_back_with_its_raw_samples(client, model):
    posted = run(model.id, taken=[trial([1.5, 2.25, 9.0])], label="Mön's <b>phone</b>")
    assert client.post("/api/runs", json=posted).status_code == 201
    [listed] = client.get("/api/runs").json["runs"]
    assert listed == client.get(f"/api/runs/{posted['id']}").json
    assert listed["outcome"]["trials"][0]["steady_ms"] == [1.5, 2.25, 9.0]
    assert (listed["model"], listed["label"], listed["summary"]["steady"]["value"]) == ("halves", posted["label"], 2.25)
    assert client.post("/api/runs", json=listed).status_code == 200


def test_a_run_posted_many_times_at_once_is_stored_once(app, model):
    posted = run(model.id)
    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(lambda _: app.test_client().post("/api/runs", json=posted).status_code, range(16)))
    assert sorted(statuses) == [200] * 15 + [201]
    assert len(app.test_client().get("/api/runs").json["runs"]) == 1


def test_another_run_under_a_stored_id_is_refused(client, model):
    posted = run(model.id)
    client.post("/api/runs", json=posted)
    assert_error(client.post("/api/runs", json=posted | {"label": "changed"}), 409, "conflict")


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"taken": [trial([-1.0])]}, "steady_ms"),
        ({"taken": [trial([float("nan")])]}, "steady_ms"),
        ({"taken": [trial([])]}, "steady_ms"),
        ({"taken": [trial(["3"])]}, "steady_ms"),
        ({"taken": [trial([1.0] * 5001)]}, "at most 5000"),
        ({"taken": [trial(error=0.5)]}, "if, and only if, a check failed"),
        ({"taken": [trial(visit="repeat")]}, "first visit"),
        ({"backend": "cuda"}, "recipe.backend"),
        ({"format": 2}, "format"),
        ({"label": "a\nb"}, "label"),
        ({"started_at": "0001-01-01T00:00:00+05:00"}, "started_at"),
    ],
)
def test_an_invalid_run_is_refused_by_field(client, model, changes, named):
    assert named in assert_error(client.post("/api/runs", json=run(model.id, **changes)), 400, "invalid_body")
    assert client.get("/api/runs").json["runs"] == []


@settings(max_examples=60)
@given(samples=st.lists(st.lists(st.floats(0, 1e7), min_size=1, max_size=12), min_size=1, max_size=4), label=st.text())
def test_no_run_causes_a_server_error(client, model, samples, label):
    posted = run(model.id, taken=[trial(each, first=each[0]) for each in samples], label=label)
    response = client.post("/api/runs", json=posted)
    assert response.status_code in (201, 400)
    if response.status_code == 201:
        assert response.json["label"] == label
        assert client.get(f"/api/page/benchmarks/{posted['benchmark']}").status_code == 200


def test_every_error_has_one_shape(client, model):
    assert_error(client.get("/nothing"), 404, "not_found")
    assert_error(client.get("/api/runs/not-an-id"), 404, "not_found")
    assert_error(client.delete("/api/runs"), 405, "method_not_allowed")
    assert_error(client.get("/api/runs?limit=0"), 400, "invalid_query")
    assert_error(client.post("/api/runs", data="{", content_type="application/json"), 400, "invalid_body")
    assert_error(client.post("/api/runs", data=json.dumps(run(model.id))), 415, "not_json")
    assert_error(client.post("/api/runs", json={"a": "x" * 5_000_000}), 413, "too_large")
    assert_error(client.post("/api/runs", json=run()), 404, "unknown_bundle")


def test_filters_and_paging(client, model):
    posted = [run(model.id, backend, verdict=v) for backend in ("wasm", "cpu") for v in ("ok", "failed", "ok")]
    for each in posted:
        client.post("/api/runs", json=each)
    seen, query = [], "limit=4"
    while query:
        page = client.get(f"/api/runs?{query}").json
        seen += [each["id"] for each in page["runs"]]
        query = page["next"] and f"limit=4&before={page['next']}"
    assert seen == [each["id"] for each in reversed(posted)]
    [only] = client.get("/api/runs?backend=cpu&verdict=failed&model=halves").json["runs"]
    assert only["id"] == posted[4]["id"]
    assert client.get("/api/runs", query_string={"model": "' OR 1=1 --"}).json["runs"] == []


def test_the_overview_keeps_unlike_environments_apart_and_shows_the_latest(client, model):
    latest = run(model.id, started_at="2026-02-01T00:00:00Z")
    unlike = [
        run(model.id, device=DEVICE | {"gpu": "Other"}),
        run(model.id, device=DEVICE | {"browser_version": "141"}),
        run(model.id, label="on battery"),
        run(model.id, recipe={"backend": "wasm", "flags": {"WASM_HAS_SIMD_SUPPORT": False}}),
    ]
    for each in [latest, run(model.id), *unlike]:
        client.post("/api/runs", json=each)
    environments = client.get("/api/page/overview?model=halves").json["environments"]
    assert [[cell["run"] for cell in each["cells"]] for each in environments] == [[r["id"]] for r in [latest, *unlike]]


def test_models_and_their_immutable_files(client, model, bundle):
    [listed] = client.get("/api/models").json["models"]
    assert (listed["id"], listed["name"]) == (model.id, "halves")
    assert 0 < listed["gzip_bytes"] < listed["download_bytes"]
    assert listed["mobile_ms"] == pytest.approx(200 + listed["gzip_bytes"] / 1250)
    response = client.get(f"/bundles/{model.id}/model.json")
    assert response.data == (bundle / "model.json").read_bytes()
    assert "immutable" in response.headers["Cache-Control"]
    for path in ("../tensorlap.db", f"{model.id}/../../tensorlap.db", f"{model.id}/%2e%2e/%2e%2e/tensorlap.db"):
        assert_error(client.get(f"/bundles/{path}"), 404, "not_found")


def test_the_page_is_isolated_under_a_strict_policy(client):
    headers = client.get("/").headers
    assert headers["Cross-Origin-Opener-Policy"] == "same-origin"
    assert headers["Cross-Origin-Embedder-Policy"] == "require-corp"
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "'unsafe-" not in headers["Content-Security-Policy"]


@pytest.mark.parametrize("host", ["evil.example", "localhost.evil.example:80", "127.0.0.1.evil.example"])
def test_a_foreign_host_is_refused(client, host):
    assert_error(client.get("/api/models", headers={"Host": host}), 403, "foreign_host")


@pytest.mark.parametrize("origin", ["https://evil.example", "null", "http://localhost:9999"])
def test_a_foreign_origin_is_refused(client, model, origin):
    assert_error(client.post("/api/runs", json=run(model.id), headers={"Origin": origin}), 403, "foreign_origin")
    assert client.post("/api/runs", json=run(model.id), headers={"Origin": "http://localhost"}).status_code == 201


def test_a_guests_token_reads_and_adds_runs_and_nothing_else(store, model):
    invitation = Invitation("secret", frozenset(), ["localhost"], 443)
    guest = create_app(Context(store, Demos(store), invitation, for_guests=True)).test_client()
    readable = ["/api/models", "/api/runs", "/api/export", f"/bundles/{model.id}/model.json", "/api/page/status"]
    guest.get("/?token=wröng")
    for path in readable:
        assert_error(guest.get(path), 401, "no_token")
    assert_error(guest.post("/api/runs", json=run(model.id)), 401, "no_token")
    assert guest.get("/api/models", headers={"Authorization": "Bearer secret"}).status_code == 200

    assert guest.get("/?token=secret&start=1").location == "/?start=1"
    assert [guest.get(path).status_code for path in readable] == [200] * len(readable)
    assert guest.post("/api/runs", json=run(model.id)).status_code == 201
    assert_error(guest.post("/api/page/demos/shapes"), 403, "guest")
    assert guest.get("/api/page/status").json["lan_link"] is None


def test_the_openapi_document_covers_every_api_route(app, client):
    paths = client.get("/api/openapi.json").json["paths"]
    rules = {rule.rule for rule in app.url_map.iter_rules() if rule.endpoint.startswith("api.")}
    assert {path.replace("{", "<").replace("}", ">") for path in paths} == rules


@pytest.mark.parametrize(
    ("imported", "absent"),
    [
        ("tensorlap.server.cli", ["tensorflow", "numpy", "flask", "pydantic", "sqlalchemy", "playwright"]),
        ("tensorlap.server.serving, tensorlap.server.headless.driver, tensorlap.server.gate", ["tensorflow", "keras"]),
        ("tensorlap.converter.commands, tensorlap.converter.child", ["tensorflow", "tensorlap.server"]),
    ],
)
def test_heavy_imports_come_late_and_point_one_way(imported, absent):
    script = f"import sys, {imported}; print([name for name in {absent} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
