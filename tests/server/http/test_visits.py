"""What the key in a package may do, and what becomes of the reports."""

import csv
import io
import json
import secrets
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tensorlap.server.exports.archive import archive_chunks, import_archive
from tensorlap.server.exports.results_file import read_results_file
from tensorlap.server.http.routes import visits as routes
from tensorlap.server.limits import VISIT_DAYS
from tensorlap.server.records.visits import ReceivedVisit
from tensorlap.server.storage import visits as storage
from tensorlap.server.storage.store import Store
from tests.support.apps import OWNER, app_of, assert_error, database_url  # noqa: F401
from tests.support.commands import serve, tensorlap

APP = "https://app.example"


@pytest.fixture
def client(store):
    return app_of(store, public_origin="https://localhost").test_client()


def key_for(client, model, origins=(APP,)):
    request = {"model": model.model_dump(mode="json"), "origins": origins}
    return client.post("/api/report-keys", json=request, headers=OWNER).json["key"]


def report(model, **fields):
    device = {"browser": "Safari", "os": "iOS", "form": "phone", "runtime": "tensorlap", "backend": "wasm"}
    return (
        {"id": secrets.token_hex(16), "revision": 0, "bundle": model.id, "fallbacks": [], "errors": []}
        | device
        | fields
    )


def send(client, key, body, origin=APP):
    headers = {"Origin": origin} if origin else {}
    return client.post(f"/api/visits/{key}", data=json.dumps(body), content_type="text/plain", headers=headers)


def test_a_key_adds_only_reports_of_its_model_from_its_origins(client, store, model, monkeypatch):
    key = key_for(client, model)
    other = model.model_copy(update={"id": "0" * 20, "manifest": model.manifest.model_copy(update={"name": "other"})})
    assert key_for(client, other) != key
    added = send(client, key, report(model))
    assert (added.status_code, added.headers["Access-Control-Allow-Origin"]) == (204, APP)

    for origin in ("https://app.example.evil", "null", None):
        assert_error(send(client, key, report(model), origin), 403, "foreign_origin")
    assert_error(send(client, key, report(other)), 403, "other_model")
    assert_error(send(client, "1" * 32, report(model)), 404, "unknown_key")
    for fields in ({"input": "a"}, {"browser": "me@example"}, {"errors": ["my text"]}, {"load_ms": -1}):
        assert_error(send(client, key, report(model, **fields)), 400, "invalid_body")
    assert_error(send(client, key, report(model, padding="x" * 3000)), 413, "too_large")
    assert_error(client.get("/api/models", headers={"Authorization": f"Bearer {key}"}), 401, "no_token")
    assert_error(client.get(f"/api/models/{model.id}/visits", headers=OWNER | {"Origin": APP}), 403, "foreign_origin")
    assert len(list(store.visits.all())) == 1

    assert key_for(client, model, ["https://new.example"]) == key
    assert_error(send(client, key, report(model)), 403, "foreign_origin")
    monkeypatch.setattr(routes, "VISITS_PER_MINUTE", 2)
    statuses = [send(client, key, report(model), "https://new.example").status_code for _ in range(3)]
    assert statuses == [204, 204, 429]
    assert client.delete(f"/api/report-keys/{key}", headers=OWNER).status_code == 204
    assert_error(send(client, key, report(model), "https://new.example"), 404, "unknown_key")


def test_a_load_counts_once_by_its_latest_revision(client, store, model):
    key, first = key_for(client, model), report(model)
    for revision in (0, 2, 1):
        send(client, key, first | {"revision": revision, "steady_ms": 10.0 + revision})
    assert [each.steady_ms for each in store.visits.all()] == [12]


def test_the_summary_has_medians_percentiles_and_shares(client, model):
    key = key_for(client, model)
    lost = [{"source": "webgpu", "target": "webgpu", "code": "lost"}] * 2
    for number in range(1, 41):
        send(client, key, report(model, load_ms=float(number), fallbacks=lost if number <= 10 else []))
    for _ in range(10):
        send(client, key, report(model, runtime=None, backend=None, errors=["memory"]))
    summary = client.get(f"/api/models/{model.id}/visits", headers=OWNER).json
    assert (summary["visits"], summary["fell_back"], summary["failed"]) == (50, 0.2, 0.2)
    assert [(x["device"], x["backend"], x["load"], x["steady"], x["fell_back"]) for x in summary["groups"]] == [
        ("Safari, iOS phone", "wasm", {"median": 20.5, "p95": 38}, None, 0.25),
        ("Safari, iOS phone", None, None, None, 0),
    ]
    assert sorted(list(each.values()) for each in summary["troubles"]) == [["lost", "webgpu", 10], ["memory", None, 10]]
    assert client.get("/api/runs", headers=OWNER).json["runs"] == []


def add_aged(store, model, days):
    aged = [ReceivedVisit(**report(model), received_at=datetime.now(UTC) - timedelta(each)) for each in days]
    with store.database.writing() as connection:
        store.visits.add(connection, aged)
    return aged


def test_old_and_surplus_reports_expire_and_all_go_with_their_model(store, model, monkeypatch):
    aged = add_aged(store, model, [VISIT_DAYS + 1, VISIT_DAYS - 1, 2, 1])
    store.visits.expire()
    assert list(store.visits.all()) == aged[1:]
    monkeypatch.setattr(storage, "VISITS_PER_VERSION", 2)
    store.visits.expire()
    assert list(store.visits.all()) == aged[2:]
    store.delete_model(model.id)
    assert list(store.visits.all()) == []


def test_a_server_expires_them_unasked_and_the_commands_carry_them(model, tmp_path):
    with closing(Store(tmp_path / "data")) as store:
        store.add_all([model], [])
        _, kept = add_aged(store, model, [VISIT_DAYS + 1, 1])
        with serve("--data", tmp_path / "data"):
            assert list(store.visits.all()) == [kept]
    tensorlap("export", "--visits", "--data", tmp_path / "data", "--out", tmp_path / "visits.json")
    assert tensorlap("import", tmp_path / "visits.json", "--data", tmp_path / "other").stdout == "Imported 1 visit.\n"


def test_they_export_as_runs_do(client, store, model, tmp_path):
    def exported(file_format):
        return client.get(f"/api/export?visits=true&model={model.name}&format={file_format}", headers=OWNER)

    key = key_for(client, model)
    send(
        client, key, report(model, load_ms=1200.0, fallbacks=[{"source": "webgpu", "target": "wasm", "code": "shader"}])
    )
    [stored] = store.visits.all()
    [row] = csv.DictReader(io.StringIO(exported("csv").text))
    assert (row["model"], row["load_ms"], row["fallbacks"]) == (model.name, "1200", "webgpu>wasm:shader")
    assert "| Safari, iOS phone | tensorlap wasm | 1 | 1.2 s, 1.2 s |  |  | 100.0% | 0.0% |" in exported("md").text
    assert "Choose json, csv or md" in assert_error(exported("html"), 400, "invalid_query")
    (tmp_path / "visits.json").write_text(exported("json").text)
    assert read_results_file(tmp_path / "visits.json").visits == [stored]

    (tmp_path / "all.zip").write_bytes(b"".join(archive_chunks(store)))
    with closing(Store(tmp_path / "other")) as other:
        import_archive(other, tmp_path / "all.zip")
        assert (list(other.visits.all()), other.visits.find_keys()) == ([stored], store.visits.find_keys())
