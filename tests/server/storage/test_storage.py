import itertools
import json
import random
import shutil
import sqlite3
import subprocess
import sys
import uuid
import zipfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text

from tensorlap.bundle.reading import read_bundle
from tensorlap.common.errors import UserError
from tensorlap.server.conversions.queue import Queue
from tensorlap.server.exports.archive import import_archive
from tensorlap.server.exports.results_file import read_results_file
from tensorlap.server.records.conversions import ConversionRequest
from tensorlap.server.records.recipes import read_recipe
from tensorlap.server.records.runs import Run
from tensorlap.server.storage.store import RunFilter, Store
from tensorlap.server.storage.tables import metadata
from tensorlap.server.storage.tokens import digest_of
from tests.support.apps import database_url  # noqa: F401
from tests.support.commands import error_of, free_port, tensorlap
from tests.support.runs import stored

FIXTURES = Path(__file__).parents[2] / "fixtures"


def test_the_migrations_build_the_schema_that_the_code_uses(store):
    with store.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_newer_release_is_refused_untouched(store, model, database_url):
    def contents():
        return {table.name: store.database.rows(select(table)) for table in metadata.tables.values()}

    with store.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    before = contents()
    with pytest.raises(UserError, match="newer tensorlap") as refusal:
        Store(store.folder, database_url)
    assert "s3cret" not in str(refusal.value)
    assert contents() == before
    assert store.database.rows(text("SELECT version_num FROM alembic_version")) == [("9999",)]


def test_processes_that_start_at_once_migrate_once(tmp_path, database_url):
    script = (
        "import sys, pathlib, alembic.command; from tensorlap.server.storage.store import Store; print(flush=True); input(); "
        f"Store(pathlib.Path(sys.argv[1]), {database_url!r}).tokens.create('x', 'run')"
    )
    command = [sys.executable, "-c", script, tmp_path]
    processes = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.close()
    assert [process.wait() for process in processes] == [0] * 3
    with closing(Store(tmp_path, database_url)) as store:
        assert len(store.tokens.all()) == 3


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("mysql://a:s3cret@localhost/b", "must look like"),
        ("s3cret", "must look like"),
        ("postgresql://a:s3cret@127.0.0.1:{port}/b", "cannot be opened"),
    ],
)
def test_a_bad_database_address_is_named_without_its_password(tmp_path, url, words):
    with pytest.raises(UserError, match=words) as refusal:
        Store(tmp_path, url.format(port=free_port()))
    assert "s3cret" not in str(refusal.value)


def test_an_archive_moves_everything_from_sqlite(bundle, altered_bundle, tmp_path, database_url):
    with closing(Store(tmp_path / "old")) as old:
        model = old.add_bundle(read_bundle(bundle))
        old.add_bundle(read_bundle(altered_bundle))
        results = [stored(old, model, verdict=verdict, label="Mön") for verdict in ("ok", "wrong", "failed")]
        secret = old.tokens.create("ci", "manage")
        queue = Queue(old)
        job = queue.cancel(queue.submit(ConversionRequest(), {}).id)
        models, cells = old.models(), old.latest.of_model("halves")
    done = tensorlap("export", "--data", tmp_path / "old", "--out", tmp_path / "all.zip")
    assert done.stderr == f"Archived {tmp_path / 'old'}: 2 models, 3 runs, 1 token.\n"
    target = ["--data", tmp_path / "new", *(["--database", database_url] if database_url else [])]

    whole = (tmp_path / "all.zip").read_bytes()
    (tmp_path / "cut.zip").write_bytes(whole[: len(whole) // 2])
    assert "cut short" in error_of("import", tmp_path / "cut.zip", *target)
    assert "Imported 3 runs." in tensorlap("import", tmp_path / "all.zip", *target).stdout
    with closing(Store(tmp_path / "new", database_url)) as new:
        assert import_archive(new, tmp_path / "all.zip") == (0, 3)
        assert (new.models(), list(new.results(RunFilter())), new.latest.of_model("halves")) == (models, results, cells)
        assert (new.tokens.kind_of(digest_of(secret)), new.jobs.get(job.id)) == ("manage", job)
        assert stored(new, model)


def test_an_archive_of_the_wrong_place_does_not_pass_for_a_backup(store, database_url, bundle, tmp_path, monkeypatch):
    monkeypatch.setenv("TENSORLAP_DATABASE", database_url or "")
    assert "nothing to archive" in error_of("export", "--out", tmp_path / "all.zip")
    assert not (tmp_path / "all.zip").exists()
    shutil.rmtree(store.bundle_folder(store.add_bundle(read_bundle(bundle)).id))
    assert "has no files of halves" in tensorlap("export", "--out", tmp_path / "all.zip").stderr


def test_token_refuses_a_mistyped_folder_and_the_name_of_the_lan_links(tmp_path):
    assert "not a tensorlap data folder" in error_of("token", "list", "--data", tmp_path / "typo")
    assert not (tmp_path / "typo").exists()
    assert "is kept for" in error_of("token", "create", "lan")


def test_every_mix_of_filters_lists_and_exports_its_runs_in_order(store, model):
    rng, backends, verdicts = random.Random(0), ["webgpu", "wasm", "cpu"], ["ok", "wrong", "failed"]
    runs = [stored(store, model, backend=rng.choice(backends), verdict=rng.choice(verdicts)) for _ in range(30)]
    for name, backend, verdict in itertools.product([None, model.name], [None, *backends], [None, *verdicts]):
        wanted = RunFilter(model=name, backend=backend, verdict=verdict)
        expected = [x for x in runs if backend in (None, x.recipe.backend) and verdict in (None, x.outcome.verdict)]
        first, before = store.page(wanted, 2)
        assert first + (store.page(wanted, 50, before)[0] if before else []) == expected[::-1]
        assert list(store.results(wanted)) == expected


def test_a_data_folder_that_cannot_be_used(tmp_path):
    (tmp_path / "tensorlap.db").write_text("not a database " * 100)
    with pytest.raises(UserError, match="cannot be opened"):
        Store(tmp_path)
    with pytest.raises(UserError, match="cannot be used"):
        Store(tmp_path / "tensorlap.db")


def test_an_altered_bundle_is_another_version_of_the_same_name(store, model, bundle, altered_bundle):
    assert store.add_bundle(read_bundle(bundle)) == model
    altered = store.add_bundle(read_bundle(altered_bundle))
    assert [each.id for each in store.models("halves")] == [altered.id, model.id]


def test_lost_files_are_noticed_and_restored(store, model, bundle):
    shutil.rmtree(store.bundle_folder(model.id))
    assert not store.model(model.id).runnable
    assert store.add_bundle(read_bundle(bundle)).runnable


def holds(found, written):
    """Everything that was written, beside the fields that were added since."""
    if isinstance(written, dict):
        return all(holds(found[key], value) for key, value in written.items())
    if isinstance(written, list):
        return len(found) == len(written) and all(map(holds, found, written))
    return found == written


def restored(fixture, folder, then=""):
    with closing(sqlite3.connect(folder / "tensorlap.db")) as database:
        database.executescript((fixture / "database.sql").read_text(encoding="utf-8") + then)
    return Store(folder)


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("format-*")), ids=lambda folder: folder.name)
def test_what_each_format_stored_still_opens_whole(folder, tmp_path):
    """The fixtures are never regenerated. A later format adds a folder beside them."""
    written = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    with closing(restored(folder, tmp_path)) as store:
        for results in (list(store.results(RunFilter())), read_results_file(folder / "results.json").results):
            for result, run in zip(results, written["runs"], strict=True):
                assert holds(result.model_dump(mode="json"), {key: run[key] for key in ("recipe", "device", "outcome")})
        assert store.latest.of_model(written["runs"][0]["model"])
        model = store.add_bundle(read_bundle(folder / "bundle"))
        assert holds(model.model_dump(mode="json"), {key: written["models"][0][key] for key in ("id", "manifest")})


def test_stored_visits_and_their_key_still_open_whole(tmp_path):
    folder = FIXTURES / "format-12"
    written = json.loads((folder / "visits.json").read_text(encoding="utf-8"))["visits"]
    with closing(restored(folder, tmp_path)) as store:
        for visits in (store.visits.all(), read_results_file(folder / "visits.json").visits):
            assert holds([each.model_dump(mode="json") for each in visits], written)
        assert [(each.model, len(each.origins)) for each in store.visits.find_keys()] == [("sum", 1)]


def test_a_saved_archive_still_opens_whole(store):
    folder = FIXTURES / "format-3"
    written = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    assert import_archive(store, folder / "archive.zip") == (5, 5)
    for result, run in zip(store.results(RunFilter()), written["runs"], strict=True):
        assert holds(result.model_dump(mode="json"), {key: run[key] for key in ("id", "recipe", "outcome", "lab")})
    [split], [kept], [job] = store.models("curve"), store.models("kept"), store.jobs.newest()
    assert len(read_bundle(store.bundle_folder(split.id)).parts) == 2
    assert "tensorlap/intermediates.json" in read_bundle(store.bundle_folder(kept.id)).files
    assert (job.bundle, [token.name for token in store.tokens.all()]) == (kept.id, ["phones"])


def test_an_experiment_that_was_stored_as_a_model_keeps_its_runs_and_is_no_model(store, tmp_path):
    folder = FIXTURES / "format-3"
    import_archive(store, folder / "archive.zip")
    saved = read_results_file(folder / "results.json")
    with closing(restored(folder, tmp_path)) as migrated:
        sides = [(each.models(), list(each.results(RunFilter(model="lab/fusion")))) for each in (store, migrated)]
        assert migrated.delete_run(sides[1][1][0].id)
    for models, runs in [*sides, (saved.models, [run for run in saved.results if run.lab])]:
        assert sorted(model.name for model in models) == ["curve", "kept"]
        assert [(run.model, run.lab.experiment) for run in runs] == [("lab/fusion", "fusion")] * 2


def test_a_saved_tuning_still_opens_from_the_database_and_from_the_archive(store, tmp_path):
    folder = FIXTURES / "format-5"
    with zipfile.ZipFile(folder / "archive.zip") as archive:
        written = json.loads(archive.read("tunings.jsonl"))
    import_archive(store, folder / "archive.zip")
    with closing(restored(folder, tmp_path)) as other:
        for each in (store, other):
            [tuning] = each.tunings.all()
            assert holds(tuning.model_dump(mode="json"), written)


def test_a_stored_run_from_a_clock_that_was_ahead_gives_way_to_the_next(tmp_path):
    ahead = "UPDATE runs SET started_at = '2099-01-01 00:00:00'; UPDATE latest SET started_at = '2099-01-01 00:00:00';"
    with closing(restored(FIXTURES / "format-4", tmp_path, ahead)) as store:
        old = next(store.results(RunFilter()))
        new = Run.model_validate(
            old.model_dump(include=set(Run.model_fields)) | {"id": uuid.uuid4(), "started_at": datetime.now(UTC)}
        )
        store.add_run(new)
        assert store.database.rows(
            text("SELECT count(*) FROM latest JOIN runs USING (position) WHERE id = :id").params(id=str(new.id))
        ) == [(1,)]


def test_a_saved_recipe_still_opens():
    recipe = read_recipe(FIXTURES / "format-2" / "recipe.json")
    assert str(recipe) == "webgl,WEBGL_USE_SHAPES_UNIFORMS:true,precompile,sync"
    assert str(read_recipe(FIXTURES / "format-4" / "recipe.json")) == "tensorlap.webgpu,tiling:hardware"
    assert str(read_recipe(FIXTURES / "format-14" / "recipe.json")) == "tensorlap.webgpu,tiling:staged,half"
