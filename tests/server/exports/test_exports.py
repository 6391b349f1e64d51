import csv
import io
import json

import pytest
from markdown_it import MarkdownIt

from tensorlap.common.errors import UserError
from tensorlap.server.exports.formats import export
from tensorlap.server.exports.results_file import read_results_file
from tensorlap.server.storage.store import RunFilter
from tests.support.commands import error_of, tensorlap
from tests.support.runs import DEVICE, stored, trials

HOSTILE = '=HYPERLINK("x") | <img src=x> **b** [a](http://a.example) @team #1 `c` \\'


def exported(store, file_format, **wanted):
    return "".join(export(store, RunFilter(**wanted), file_format))


def test_an_export_imports_whole_and_only_once(store, model, tmp_path):
    for verdict in ("ok", "wrong", "failed", "unavailable", "disturbed"):
        stored(store, model, verdict=verdict, label="Zoë's 📱")
    tensorlap("export", "--out", tmp_path / "first.json")
    elsewhere = ["--data", tmp_path / "elsewhere"]
    assert "Imported 5 runs." in tensorlap("import", tmp_path / "first.json", *elsewhere).stdout
    assert "Imported 0 runs; 5 already stored." in tensorlap("import", tmp_path / "first.json", *elsewhere).stdout
    first, second = (
        json.loads((tmp_path / "first.json").read_bytes()),
        json.loads(tensorlap("export", *elsewhere).stdout),
    )
    assert second["runs"] == first["runs"]
    assert second["models"] == [first["models"][0] | {"runnable": False}]


def test_an_import_that_conflicts_stores_nothing(store, model, tmp_path):
    stored(store, model)
    document = json.loads(exported(store, "json"))
    [known] = document["runs"]
    document["runs"] = [known | {"id": known["benchmark"]}, known | {"label": "changed"}]
    (tmp_path / "r.json").write_text(json.dumps(document))
    assert "A different run" in error_of("import", tmp_path / "r.json")
    assert len(list(store.results(RunFilter()))) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_results_file_as_windows_saves_it(store, model, encoding, tmp_path):
    original = stored(store, model, label="Zoë")
    (tmp_path / "r.json").write_text(exported(store, "json"), encoding=encoding, newline="\r\n")
    assert read_results_file(tmp_path / "r.json").results == [original]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "is empty"),
        (lambda text: text[:300], "cut short"),
        (lambda text: "[]", "not a results file"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "Upgrade tensorlap"),
        (lambda text: text.replace('"steady_ms":[', '"steady_ms":[-'), r"damaged at runs\.0\.outcome"),
        (lambda text: text.partition('"models"')[0] + '"models": []}', "lacks the model"),
    ],
)
def test_a_damaged_results_file(store, model, damage, message, tmp_path):
    stored(store, model)
    (tmp_path / "r.json").write_text(damage(exported(store, "json")))
    with pytest.raises(UserError, match=message):
        read_results_file(tmp_path / "r.json")


def test_csv_holds_figures_as_numbers_and_text_as_text(store, model):
    stored(store, model, label=HOSTILE, engine={"software": True})
    [row] = csv.DictReader(io.StringIO(exported(store, "csv").removeprefix("\ufeff")))
    assert (row["label"], row["software_renderer"], row["p99_ms"]) == (f"'{HOSTILE}", "True", "")
    assert float(row["steady_ms"]) == pytest.approx(10, rel=1e-3)


def test_markdown_shows_text_as_text(store, model):
    stored(store, model, label=HOSTILE)
    text = exported(store, "md")
    cells = [token.children for token in MarkdownIt().enable("table").parse(text) if token.type == "inline"]
    assert {child.type for cell in cells for child in cell} == {"text"}
    assert HOSTILE in ["".join(child.content for child in cell).replace("\u2060", "") for cell in cells]
    assert "@team" not in text


def test_export_names_what_it_cannot_find(store, model):
    assert "The stored models are: halves" in error_of("export", "--model", "other")
    assert "no runs of a model" in error_of("export", "--format", "html")
    assert "not a tensorlap data folder" in error_of("export", "--data", store.folder / "typo")


def test_compare_exits_by_its_finding_and_writes_markdown(store, model, tmp_path):
    for name, options in {
        "base": {},
        "slow": {"taken": trials(13)},
        "other": {"device": DEVICE | {"os": "iOS"}},
    }.items():
        (tmp_path / name).write_text(exported(store, "json", id=stored(store, model, **options).id))
    slower = tensorlap("compare", "base", "slow", "--markdown", "pr.md", status=1, cwd=tmp_path)
    assert "30% slower" in slower.stdout
    assert (
        "| WASM | steady inference | 10 ms | 13 ms | 1.30 (1.28 to 1.32) | 30% slower |"
        in (tmp_path / "pr.md").read_text()
    )
    assert "within the threshold" in tensorlap("compare", "base", "slow", "--threshold", "50%", cwd=tmp_path).stdout
    assert "The devices differ" in tensorlap("compare", "base", "other", cwd=tmp_path).stdout
