"""Nothing that was acknowledged is lost, in real processes."""

import os
import random
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psutil
import pytest
import requests

from tensorlap.common.errors import UserError
from tensorlap.server.storage.store import RunFilter, opened
from tests.support.apps import app_of, assert_error
from tests.support.commands import error_of, free_port, serve, until
from tests.support.runs import run, stored

KILLS, CLIENTS = 20, 16


def is_whole(store):
    with closing(sqlite3.connect(store.folder / "tensorlap.db")) as database:
        return database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.thorough
def test_killed_twenty_times_while_sixteen_clients_post(store, model, bundle):
    port, rng = free_port(), random.Random(0)
    acknowledged, is_up, is_over = [], threading.Event(), threading.Event()

    def post():
        """Like the page, it sends a run again until the server has it."""
        pending = run(model.id)
        while is_up.wait() and not is_over.is_set():
            with suppress(requests.RequestException):
                assert requests.post(f"http://127.0.0.1:{port}/api/runs", json=pending, timeout=30).status_code in (
                    200,
                    201,
                )
                acknowledged.append(pending["id"])
                pending = run(model.id)
        return pending["id"]

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(post) for _ in range(CLIENTS)]
        try:
            for _ in range(KILLS):
                with serve(bundle, port=port) as server:
                    wanted = len(acknowledged) + CLIENTS
                    is_up.set()
                    until(lambda wanted=wanted: len(acknowledged) >= wanted)
                    time.sleep(rng.uniform(0, 0.1))
                    is_up.clear()
                    server.process.kill()
                    server.process.join()
        finally:
            is_over.set()
            is_up.set()
    unanswered = {client.result() for client in clients}

    kept = [str(result.id) for result in store.results(RunFilter())]
    assert sorted(each for each in kept if each not in unanswered) == sorted(acknowledged)
    assert is_whole(store)


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="Only Linux limits the files of another process")
def test_a_full_disk_gives_an_error_and_harms_nothing(store, model, bundle):
    with serve(bundle) as server:
        # Past this size every write of the server's fails, as it does on a full disk.
        process = psutil.Process(server.process.pid)
        process.rlimit(psutil.RLIMIT_FSIZE, (2**19, psutil.RLIM_INFINITY))
        acknowledged = []
        while (answer := server.ask("POST", "/api/runs", json=(posted := run(model.id)))).status_code == 201:
            acknowledged.append(posted["id"])
        assert acknowledged
        assert (answer.status_code, answer.json()["error"]["code"]) == (503, "storage")
        assert server.ask("POST", "/api/conversions", data=bytes(2**20)).json()["error"]["code"] == "disk_full"
        assert server.get("/api/runs?limit=1")["runs"][0]["id"] == acknowledged[-1]

        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
        assert server.ask("POST", "/api/runs", json=posted).status_code == 201
    assert [str(result.id) for result in store.results(RunFilter())] == [*acknowledged, posted["id"]]
    assert (list(store.folder.glob("uploads/*")), list(store.folder.glob("scratch-*"))) == ([], [])
    assert is_whole(store)


def test_a_command_on_a_full_disk_names_the_cause(store):
    def fill_it():
        with opened(store.folder, None) as same, same.database.writing() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 1")
            connection.exec_driver_sql("CREATE TABLE filler AS SELECT zeroblob(1000000)")

    with pytest.raises(UserError, match=r"disk is full.*has room"):
        fill_it()
    assert is_whole(store)


@pytest.mark.skipif(os.name == "nt", reason="Windows does not delete an open file")
def test_nothing_is_acknowledged_once_the_data_folder_is_deleted(store, model):
    client = app_of(store).test_client()
    assert client.post("/api/runs", json=run(model.id)).status_code == 201
    shutil.rmtree(store.folder)
    for answer in (client.post("/api/runs", json=run(model.id)), client.get("/healthz")):
        assert "deleted or replaced" in assert_error(answer, 503, "storage")


def test_damage_in_the_middle_of_the_database_is_named(store, model, tmp_path):
    for _ in range(3):
        stored(store, model)
    store.close()
    with closing(sqlite3.connect(store.folder / "tensorlap.db")) as database:
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'runs'")
        [(page_bytes,)] = database.execute("PRAGMA page_size")
    with (store.folder / "tensorlap.db").open("r+b") as file:
        file.seek((page - 1) * page_bytes)
        file.write(b"\xff" * page_bytes)
    assert "is damaged. Restore it from a copy" in error_of("export", "--out", tmp_path / "runs.json")
    assert not (tmp_path / "runs.json").exists()
    assert "is damaged" in assert_error(app_of(store).test_client().get("/api/runs"), 503, "storage")
