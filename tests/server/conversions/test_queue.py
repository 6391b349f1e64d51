"""Conversions in the background, in real child processes."""

import io
import json
import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing
from datetime import timedelta

import psutil
import pytest
from sqlalchemy import update

from tensorlap.bundle.reading import read_bundle
from tensorlap.server.conversions.demos import demos, prepare_first_demo
from tensorlap.server.conversions.queue import SILENCE_SECONDS, UPLOAD_FILE, Queue
from tensorlap.server.conversions.worker import Worker
from tensorlap.server.limits import Limits
from tensorlap.server.records.conversions import UNFINISHED, ConversionRequest
from tensorlap.server.storage.database import to_column
from tensorlap.server.storage.store import Store
from tensorlap.server.storage.tables import jobs
from tests.support.apps import OWNER, app_of
from tests.support.commands import COMMAND, error_of, free_port, serve, until
from tests.support.services import redis, running


@pytest.fixture
def queue(store):
    return Queue(store)


def submit(queue, path, **options):
    return queue.submit(ConversionRequest(filename=path.name, **options), {UPLOAD_FILE: io.BytesIO(path.read_bytes())})


def ended(store, job):
    return until(lambda: (now := store.jobs.get(job.id)).state not in UNFINISHED and now)


def converters(parent=None):
    return [each for each in psutil.Process(parent).children() if "tensorlap.converter.child" in each.cmdline()]


def let_time_pass(store):
    with store.database.writing() as connection:
        connection.execute(update(jobs).values(touched_at=to_column() - timedelta(seconds=SILENCE_SECONDS + 1)))


def test_zips_of_a_bundle_and_of_a_tfjs_model_are_taken_and_a_failure_is_explained(queue, store, bundle, tmp_path):
    shutil.copytree(bundle, tmp_path / "web", ignore=shutil.ignore_patterns("tensorlap"))
    shutil.make_archive(tmp_path / "whole", "zip", bundle.parent, bundle.name)
    shutil.make_archive(tmp_path / "my web", "zip", tmp_path, "web")
    (tmp_path / "notes.keras").write_text("some notes")
    submitted = [submit(queue, tmp_path / name) for name in ("whole.zip", "my web.zip", "notes.keras")]
    with Worker(queue, Limits()).running():
        whole, web, notes = (ended(store, job) for job in submitted)
    assert (whole.state, whole.bundle) == ("done", read_bundle(bundle).id)
    assert store.model(web.bundle).name == "my web"
    assert (notes.state, notes.message[:47]) == ("failed", "notes.keras is not a model that tensorlap reads")
    assert list(store.folder.glob("uploads/*")) == []


@pytest.mark.parametrize(
    ("limits", "words"), [(Limits(job_seconds=1), "limit of 1 s"), (Limits(job_mib=120), "120 MiB of memory")]
)
def test_a_conversion_is_stopped_at_its_limits(queue, store, trained_file, limits, words):
    with Worker(queue, limits).running():
        job = ended(store, submit(queue, trained_file))
    assert job.state == "failed"
    assert words in job.message
    assert (converters(), store.models()) == ([], [])


def test_cancelling_ends_the_child_and_a_waiting_job_never_starts(queue, store, trained_file):
    first, second = submit(queue, trained_file), submit(queue, trained_file)
    with Worker(queue, Limits()).running():
        [child] = until(converters)
        assert [queue.cancel(job.id).state for job in (second, first)] == ["cancelled"] * 2
        until(lambda: not child.is_running())
    assert [store.jobs.get(job.id).attempts for job in (first, second)] == [1, 0]
    assert (store.models(), list(store.folder.glob("uploads/*"))) == ([], [])


def test_a_clean_stop_puts_the_job_back(queue, store, trained_file):
    job = submit(queue, trained_file)
    with Worker(queue, Limits()).running():
        until(converters)
    assert (converters(), store.jobs.get(job.id)) == ([], job)
    assert queue.take().id == job.id


def test_a_job_that_an_earlier_release_queued_is_taken(queue, store, trained_file, monkeypatch):
    job = submit(queue, trained_file)
    with closing(sqlite3.connect(store.folder / "queue.db")) as connection, connection:
        [(message,)] = connection.execute("SELECT data FROM task")
        earlier = json.loads(message) | {"name": "tensorlap.server.jobs.queue.conversion"}
        connection.execute("UPDATE task SET data = ?", [json.dumps(earlier).encode()])
    assert queue.take() is None
    monkeypatch.setattr("tensorlap.server.conversions.queue.SILENCE_SECONDS", 0)
    queue.recover()
    assert queue.take().id == job.id


def test_a_job_that_keeps_killing_its_worker_is_marked_failed(queue, store, trained_file):
    job = submit(queue, trained_file)
    for attempt in (1, 2):
        dropped = queue.take()
        queue.recover()
        assert (dropped.attempts, queue.take()) == (attempt, None)
        let_time_pass(store)
        queue.recover()
        assert store.jobs.change(dropped, state="done") is None  # its old worker has no more say
    assert "stopped twice" in ended(store, job).message


@pytest.mark.thorough
def test_a_job_cut_off_by_a_kill_runs_again(store, bundle, trained_file):
    with serve(bundle) as server:
        job = server.ask(
            "POST",
            "/api/conversions?filename=again.keras&quantize=float16&shape=1,12,12,1",
            data=trained_file.read_bytes(),
        ).json()
        [child] = until(lambda: converters(server.process.pid))
        server.process.kill()
        until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE, 20)
    let_time_pass(store)
    with serve(bundle) as server:
        done = until(
            lambda: (
                (now := server.ask("GET", f"/api/conversions/{job['id']}").json())["state"] not in UNFINISHED and now
            )
        )
        assert (done["state"], done["attempts"]) == ("done", 2)
        model = server.get(f"/api/models/{done['bundle']}")
    assert (model["name"], model["making"], model["manifest"]["inputs"][0]["shape"]) == (
        "again",
        "tensorlap, float16",
        [1, 12, 12, 1],
    )


@pytest.mark.services
def test_a_worker_of_its_own_takes_jobs_from_redis_even_if_redis_forgets_them(postgresql_url, trained_file, tmp_path):
    from redis import Redis

    assert "cannot be reached" in error_of("worker", "--queue", f"redis://127.0.0.1:{free_port()}")
    with redis() as url:
        store = Store(tmp_path / "data", postgresql_url)
        job = submit(Queue(store, url), trained_file)
        assert Redis.from_url(url).dbsize() == 1
        Redis.from_url(url).flushall()
        let_time_pass(store)
        with running(
            [*COMMAND, "worker", "--queue", url, "--database", postgresql_url], stdout=subprocess.DEVNULL
        ) as worker:
            assert store.model(ended(store, job).bundle).runnable
        assert worker.returncode == 0
    assert not (tmp_path / "data/queue.db").exists()
    store.close()


@pytest.mark.parametrize("framing", ["Content-Length: 5000\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\n1388\r\n"])
def test_an_upload_that_is_cut_short_is_not_queued(store, bundle, framing):
    with serve(bundle) as server, socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        head = f"POST /api/conversions HTTP/1.1\r\nHost: 127.0.0.1:{server.port}\r\nAuthorization: Bearer {server.token}\r\n"
        connection.sendall(f"{head}{framing}{'x' * 100}".encode())
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(100).split()[1] == b"400"
        assert server.ask("GET", "/api/conversions").json()["conversions"] == []
    assert list(store.folder.glob("uploads/*")) == []


def test_a_deleted_demo_is_not_built_again_unasked(queue, store, bundle):
    prepare_first_demo(queue)
    job = queue.take()
    model = store.add_bundle(read_bundle(bundle), demo=job.demo)
    queue.end(job, state="done", bundle=model.id)
    store.delete_model(model.id)
    prepare_first_demo(queue)
    assert demos(store)["shapes"].state == "absent"


@pytest.mark.parametrize(
    ("name", "content", "found"),
    [
        ("classes.txt", "top\r\nbóttom\r\n".encode("utf-8-sig"), ["top", "bóttom"]),
        ("CLASSES.JSON", b'{"bottom": 1, "top": 0}', ["top", "bottom"]),
        ("classes.json", b"3", "The file of labels is not a list of class names"),
    ],
)
def test_a_form_brings_labels(queue, store, bundle, tmp_path, name, content, found):
    shutil.copytree(bundle, tmp_path / "web", ignore=shutil.ignore_patterns("tensorlap"))
    with open(shutil.make_archive(tmp_path / "web", "zip", tmp_path, "web"), "rb") as model:  # noqa: PTH123
        form = {"model": (model, "web.zip"), "labels": (io.BytesIO(content), name)}
        answer = app_of(store).test_client().post("/api/conversions?image_range=-1,1", data=form, headers=OWNER)
    assert answer.status_code == 202
    with Worker(queue, Limits()).running():
        job = ended(store, store.jobs.newest()[0])
    if isinstance(found, str):
        assert job.message.startswith(found)
    else:
        manifest = store.model(job.bundle).manifest
        assert (manifest.labels, manifest.image.range) == (found, "-1,1")
