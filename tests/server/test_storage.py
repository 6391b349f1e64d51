import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tensorlap.converter.bundle import read_bundle
from tensorlap.converter.errors import UserError
from tensorlap.server.exports.results_file import read_results_file
from tensorlap.server.recipes import read_recipe
from tensorlap.server.storage.database import open_database
from tensorlap.server.storage.store import RunFilter, Store
from tensorlap.server.storage.tables import metadata

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_the_migrations_build_the_schema_that_the_code_uses(tmp_path):
    with open_database(tmp_path / "new.db").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_newer_release_is_refused_untouched(tmp_path):
    Store(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "tensorlap.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    before = (tmp_path / "tensorlap.db").read_bytes()
    with pytest.raises(UserError, match="newer tensorlap"):
        Store(tmp_path)
    assert (tmp_path / "tensorlap.db").read_bytes() == before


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


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("format-*")), ids=lambda folder: folder.name)
def test_what_each_format_stored_still_opens_whole(folder, tmp_path):
    """The fixtures are never regenerated. A later format adds a folder beside them."""
    with closing(sqlite3.connect(tmp_path / "tensorlap.db")) as database:
        database.executescript((folder / "database.sql").read_text(encoding="utf-8"))
    written = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    with closing(Store(tmp_path)) as store:
        for results in (list(store.results(RunFilter())), read_results_file(folder / "results.json").results):
            for result, run in zip(results, written["runs"], strict=True):
                assert holds(result.model_dump(mode="json"), {key: run[key] for key in ("recipe", "device", "outcome")})
        model = store.add_bundle(read_bundle(folder / "bundle"))
        assert holds(model.model_dump(mode="json"), {key: written["models"][0][key] for key in ("id", "manifest")})


def test_a_saved_recipe_still_opens():
    recipe = read_recipe(FIXTURES / "format-2" / "recipe.json")
    assert str(recipe) == "webgl,WEBGL_USE_SHAPES_UNIFORMS:true,precompile,sync"
