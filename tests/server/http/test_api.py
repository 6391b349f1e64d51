import io
import json
import shutil
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorlap.bundle.reading import read_bundle
from tests.support.apps import OWNER, app_of, assert_error, database_url  # noqa: F401
from tests.support.runs import DEVICE, run, trial


@pytest.fixture
def app(store):
    return app_of(store)


@pytest.fixture
def client(app):
    return app.test_client()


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


def test_a_bundle_downloads_as_a_zip_under_a_harmless_name(client, store, bundle, tmp_path):
    named = shutil.copytree(bundle, tmp_path / "named")
    manifest = json.loads((named / "tensorlap/manifest.json").read_bytes()) | {"name": 'Mön"; x=\r\n\0../y'}
    (named / "tensorlap/manifest.json").write_text(json.dumps(manifest))
    model = store.add_bundle(read_bundle(named))
    response = client.get(f"/api/models/{model.id}/bundle")
    assert response.headers["Content-Disposition"] == f"attachment; filename=M_n_x_y-{model.id[:8]}.zip"
    zipfile.ZipFile(io.BytesIO(response.data)).extractall(tmp_path / "back")
    assert read_bundle(tmp_path / "back").id == model.id


def test_deleting_a_model_takes_its_runs_and_files_and_nothing_else(client, store, model, altered_bundle):
    other = store.add_bundle(read_bundle(altered_bundle), fingerprint="f" * 64)
    for each in (model, other):
        client.post("/api/runs", json=run(each.id))
    assert client.delete(f"/api/models/{other.id}", headers=OWNER).status_code == 204
    assert [each["bundle"] for each in client.get("/api/runs").json["runs"]] == [model.id]
    assert [path.name for path in (store.folder / "bundles").iterdir()] == [model.id]
    assert_error(client.delete(f"/api/models/{other.id}", headers=OWNER), 404, "not_found")
    assert_error(client.post("/api/runs", json=run(other.id)), 404, "unknown_bundle")


@settings(max_examples=25)
@given(
    steps=st.lists(
        st.tuples(st.sampled_from(["add", "add", "delete"]), st.sampled_from(["wasm", "cpu"]), st.integers(1, 4)),
        max_size=10,
    )
)
def test_the_overview_always_shows_each_cells_latest_run(client, model, steps):
    kept = []

    def delete(each):
        assert client.delete(f"/api/runs/{each['id']}", headers=OWNER).status_code == 204
        kept.remove(each)

    for action, backend, day in steps:
        if action == "add":
            kept.append(run(model.id, backend, started_at=f"2026-01-0{day}T00:00:00Z"))
            client.post("/api/runs", json=kept[-1])
        elif kept:
            delete(kept[day % len(kept)])
        expected = {each["recipe"]["backend"]: each["id"] for each in sorted(kept, key=lambda each: each["started_at"])}
        rows = client.get("/api/page/overview?model=halves").json["environments"]
        assert {cell["backend"]: cell["run"] for row in rows for cell in row["cells"]} == expected
    for each in list(kept):
        delete(each)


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


def test_the_openapi_document_covers_every_api_route(app, client):
    paths = client.get("/api/openapi.json").json["paths"]
    rules = {rule.rule for rule in app.url_map.iter_rules() if rule.endpoint.startswith("api.")}
    assert {path.replace("{", "<").replace("}", ">") for path in paths} == rules


def shown_in_the_matrix(client):
    environments = client.get("/api/page/overview?model=halves").json["environments"]
    return [cell["run"] for environment in environments for cell in environment["cells"]]


def test_a_failed_download_or_a_clock_that_is_ahead_never_hides_a_good_run(client, model):
    def post(started_at=None, **changes):
        document = run(model.id, started_at=started_at or datetime.now(UTC).isoformat(), **changes)
        assert client.post("/api/runs", json=document).status_code == 201
        return [document["id"]]

    dropped = {"verdict": "failed", "cause": "download", "reason": "Failed to fetch"}
    assert post(outcome=dropped) == shown_in_the_matrix(client)
    ahead = post("2999-01-01T00:00:00Z", verdict="wrong")
    good = post()
    post(outcome=dropped)
    assert shown_in_the_matrix(client) == good
    client.delete(f"/api/runs/{good[0]}", headers=OWNER)
    assert shown_in_the_matrix(client) == ahead


def test_devices_that_look_alike_are_told_apart_by_their_tags_or_else_their_labels(client, model):
    for tag, label in [("0a0a", None), ("1b1b", None), ("2c2c", "mine"), ("3d3d", "mine")]:
        client.post("/api/runs", json=run(model.id, device=DEVICE | {"gpu": "Apple GPU", "tag": tag}, label=label))
    environments = client.get("/api/page/overview?model=halves").json["environments"]
    assert [each["device_name"].rpartition(", ")[2] for each in environments] == [
        "device 0a0a",
        "device 1b1b",
        "Apple GPU",
    ]


def test_a_finished_tuning_is_kept_until_its_model_is_deleted(client, model):
    tuning = {"id": str(uuid.uuid4()), "bundle": model.id, "goal": "steady", "backends": ["wasm"], "confirmation": []}
    tuning |= {"budget_seconds": 1, "spent_seconds": 5}
    link = f"/api/page/tunings/{tuning['id']}"
    assert client.post("/api/page/tuning", json=tuning | {"tried": []}).json["step"]
    assert_error(client.get(link), 404, "not_found")
    finished = tuning | {"tried": [run(model.id)]}
    [headline] = {client.post("/api/page/tuning", json=finished).json["outcome"]["headline"] for _ in range(2)}
    assert client.get(link).json["outcome"]["headline"] == headline
    assert client.delete(f"/api/models/{model.id}", headers=OWNER).status_code == 204
    assert_error(client.get(link), 404, "not_found")
