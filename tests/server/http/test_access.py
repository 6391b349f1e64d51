"""Tokens, limits and logs."""

import json
import socket

import pytest
import requests

from tensorlap.common.errors import UserError
from tensorlap.server.http.context import origin_of
from tensorlap.server.http.lan import Invitation, new_lan_token
from tensorlap.server.http.routes import api
from tensorlap.server.limits import BAD_TOKENS_PER_MINUTE, WAITING_JOBS, Limits
from tensorlap.server.storage.tokens import digest_of
from tests.support.apps import OWNER, app_of, assert_error, database_url  # noqa: F401
from tests.support.commands import STOPPED, error_of, serve, tensorlap
from tests.support.runs import run
from tests.support.stalling import STALL_SECONDS, stalled_posts

PUBLIC = "https://models.example"
EXPOSED = {
    "public URL": ({"public_origin": PUBLIC}, {}),
    "LAN": ({"invitation": Invitation("", frozenset(), ["localhost"], 443), "for_guests": True}, {}),
    "unannounced proxy": ({}, {"X-Forwarded-For": "x"}),
}
MANAGING = {"/api/conversions", "/api/report-keys", "/api/page/demos/{name}"}


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def every_request():
    """With whether it manages, judged without the routes' own word for it."""
    for route in api.routes:
        manages = route.method == "DELETE" or route.path.startswith(tuple(MANAGING))
        yield route.method, route.path.replace("{", "").replace("}", ""), manages
    yield "GET", f"/bundles/{'0' * 20}/model.json", False


@pytest.mark.parametrize("way", EXPOSED)
def test_away_from_plain_loopback_everything_needs_a_token(store, way):
    settings, headers = EXPOSED[way]
    client = app_of(store, **settings).test_client()
    reader = store.tokens.create("phones", "run")
    for method, path, manages in every_request():
        statuses = [
            client.open(path, method=method, headers=headers | given).status_code
            for given in ({}, bearer(reader), OWNER)
        ]
        assert (statuses[0] == 401) == (path not in ("/healthz", "/api/visits/key")), path
        assert (statuses[1] in (401, 403)) == manages, path
        assert statuses[2] not in (401, 403), path
        client.delete_cookie("tensorlap-443")


def test_on_plain_loopback_only_managing_needs_a_token(store):
    client = app_of(store).test_client()
    for method, path, manages in every_request():
        assert (client.open(path, method=method).status_code == 401) == manages, path
    assert "revoked" in assert_error(client.get("/api/models", headers=bearer("stale")), 401, "no_token")


def test_a_links_token_moves_to_a_cookie_and_revoking_ends_it(store, model):
    client = app_of(store, public_origin=PUBLIC).test_client()
    secret = store.tokens.create("phones", "run")
    assert "Set-Cookie" not in client.get("/?token=wröng", base_url=PUBLIC).headers
    response = client.get(f"/results?token={secret}&start=1", base_url=PUBLIC)
    assert response.location == "/results?start=1"
    assert {"Secure", "HttpOnly"} <= set(response.headers["Set-Cookie"].split("; "))
    # A proxy ends the TLS, so the request arrives as plain HTTP.
    post = {"json": run(model.id), "base_url": PUBLIC.replace("https", "http")}
    assert client.post("/api/runs", **post, headers={"Origin": PUBLIC}).status_code == 201
    assert_error(client.post("/api/runs", **post, headers={"Origin": "https://evil.example"}), 403, "foreign_origin")
    assert client.get("/api/page/status", base_url=PUBLIC).json["lan_link"] is None
    store.tokens.revoke("phones")
    assert_error(client.get("/api/models", base_url=PUBLIC), 401, "no_token")


def test_an_earlier_releases_lan_token_stays_good_and_is_then_only_a_hash(store):
    (store.folder / "lan").mkdir()
    (store.folder / "lan/token").write_text("from-before")
    new = new_lan_token(store)
    assert [store.tokens.kind_of(digest_of(secret)) for secret in ("from-before", new)] == ["run", "run"]
    assert not (store.folder / "lan/token").exists()


def test_each_token_has_its_own_rate_and_guessing_locks_no_one_out(store):
    client = app_of(store, public_origin=PUBLIC, limits=Limits(requests_per_minute=3)).test_client()
    busy, quiet = (bearer(store.tokens.create(name, "run")) for name in ("busy", "quiet"))
    assert [client.get("/api/runs", headers=busy).status_code for _ in range(4)] == [200, 200, 200, 429]
    assert 1 <= int(client.get("/api/runs", headers=busy).headers["Retry-After"]) <= 60
    guesses = [client.get("/api/runs", headers=bearer(guess)).status_code for guess in range(BAD_TOKENS_PER_MINUTE + 1)]
    assert guesses[-2:] == [401, 429]
    assert client.get("/api/runs", headers=quiet).status_code == 200


def test_uploads_past_a_limit_or_with_bad_options_leave_nothing_behind(store):
    client = app_of(store, limits=Limits(upload_mib=1)).test_client()

    def upload(query="", data=b"x", **options):
        return client.post(f"/api/conversions?{query}", data=data, headers=OWNER, **options)

    assert "1 MiB" in assert_error(upload(data=bytes(2**20 + 1)), 413, "too_large")
    assert "--shape" in assert_error(upload("shape=x=wide"), 400, "invalid_query")
    assert "quantize" in assert_error(upload("quantize=int2"), 400, "invalid_query")
    assert "quantise" in assert_error(upload("quantise=uint8"), 400, "invalid_query")
    assert "is empty" in assert_error(upload(data=b""), 400, "invalid_body")
    assert_error(upload(content_type="multipart/form-data"), 415, "not_a_file")
    assert (list(store.folder.glob("uploads/*")), store.jobs.newest()) == ([], [])
    assert [upload().status_code for _ in range(WAITING_JOBS + 1)] == [202] * WAITING_JOBS + [429]


@pytest.mark.parametrize(
    "url", ["models.example", "http://models.example", "https://models.example/lap", "https://a:b@c", "https://x:y"]
)
def test_a_public_url_that_cannot_work_is_refused(url):
    with pytest.raises(UserError, match="must look like"):
        origin_of(url)


def test_a_real_server_refuses_before_reading_and_keeps_secrets_out_of_logs_and_files(bundle, tmp_path):
    secret = tensorlap("token", "create", "Mön's CI", "--manage").stdout.strip()
    assert "already" in error_of("token", "create", "Mön's CI")
    with serve(bundle, "--public-url", "HTTPS://Models.Example:443/", "--log-level", "info") as server:
        for token, status in ((secret, b"413"), ("wrong", b"401")):
            with socket.create_connection(("127.0.0.1", server.port), timeout=5) as connection:
                connection.sendall(
                    f"POST /api/conversions HTTP/1.1\r\nHost: models.example\r\nAuthorization: Bearer {token}\r\nContent-Length: {2**40}\r\n\r\n".encode()
                )
                assert connection.recv(100).split()[1] == status
        assert server.ask("GET", f"/?token={secret}", secret).status_code == 200
        [model] = server.ask("GET", "/api/models", secret).json()["models"]
        assert server.ask("POST", "/api/runs", secret, json=run(model["id"])).status_code == 201
        assert "Mön's CI" in tensorlap("token", "list").stdout
        tensorlap("token", "revoke", "Mön's CI")
        assert server.ask("GET", "/api/models", secret).status_code == 401
        assert server.stop() == STOPPED
        logged, printed_later = server.command.stderr, server.command.stdout.partition("Ctrl-C")[2]
        assert "tlap_" not in server.output
    events = [json.loads(line) for line in logged.splitlines()]
    assert {"event": "request", "method": "POST", "route": "/api/runs", "status": 201}.items() <= events[-2].items()
    assert "127.0.0.1" not in logged + printed_later
    stored = b"".join(path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file())
    assert secret.encode() not in stored
    assert b"127.0.0.1" not in stored


def test_a_revoked_link_is_no_longer_offered(store):
    invitation = Invitation(new_lan_token(store), frozenset(), ["phone.example"], 8642)
    client = app_of(store, invitation=invitation).test_client()
    assert client.get("/api/page/status").json["lan_link"] == invitation.links[0]
    store.tokens.revoke("lan")
    status = client.get("/api/page/status").json
    assert (status["lan_link"], status["lan_link_revoked"]) == (None, True)
    assert_error(client.get("/api/page/qr.svg"), 404, "not_found")


def test_slow_request_bodies_hold_up_no_one_else(bundle):
    with serve(bundle) as server, stalled_posts(server.port, "/api/runs", 40):
        assert requests.get(f"{server.url}/healthz", timeout=STALL_SECONDS).ok
