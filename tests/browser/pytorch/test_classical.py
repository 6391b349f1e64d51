"""scikit-learn, XGBoost and LightGBM, from a DataFrame to their own answers in a shipped page."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from tensorlap.bundle.own_graph import GRAPH_FILE
from tensorlap.converter import convert
from tensorlap.server import bench
from tests.support.answers import answers_of, shipped
from tests.support.browser import serious_axe_findings
from tests.support.commands import error_of, tensorlap
from tests.support.graphs import refusal
from tests.support.sites import static_site

pytestmark = pytest.mark.pytorch

NUMBERS = ["age", "fare (€)", "deck"]


@pytest.fixture(scope="module")
def trips():
    """Rows with gaps and categories, and a class for each."""
    import pandas as pd

    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": np.where(rng.random(300) < 0.2, np.nan, rng.uniform(1, 80, 300).round(1)),
            "home port": np.where(rng.random(300) < 0.15, None, rng.choice(["Åbo", "Cork", "Riga"], 300)),
            "fare (€)": rng.lognormal(3, 1, 300).round(2),
            "deck": rng.integers(1, 4, 300),
            "ticket": [f"T{number}" for number in range(300)],
        }
    )
    risk = frame.age.fillna(70) / 40 + (frame["home port"] == "Cork") - frame["fare (€)"] / 60 + rng.normal(0, 0.3, 300)
    return frame, np.array(["calm", "rough", "sick"])[np.digitize(risk, [0.6, 1.4])]


def pipeline_to(last, imputes_texts=True):
    from sklearn import compose, impute, pipeline, preprocessing

    numbers = pipeline.make_pipeline(impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler())
    filling = [impute.SimpleImputer(strategy="most_frequent")] if imputes_texts else []
    texts = pipeline.make_pipeline(*filling, preprocessing.OneHotEncoder(handle_unknown="ignore"))
    parts = (numbers, NUMBERS[:2]), (texts, ["home port"]), (preprocessing.OneHotEncoder(), ["deck"])
    return pipeline.make_pipeline(compose.make_column_transformer(*parts), last)


def answers_to(page, site, frame, backend="wasm"):
    return answers_of(page, site, [(row, {}) for row in json.loads(frame.to_json(orient="records"))], backend)


def assert_gives_probabilities(page, site, model, frame, backend="wasm"):
    scores = [{each["label"]: each["score"] for each in answer} for answer in answers_to(page, site, frame, backend)]
    found = [[row[str(label)] for label in model.classes_] for row in scores]
    np.testing.assert_allclose(found, model.predict_proba(frame), atol=1e-4)


def test_a_pipeline_with_gaps_and_categories_gives_pythons_probabilities_in_its_page(page, trips, tmp_path):
    from sklearn.ensemble import RandomForestClassifier

    frame, truth = trips
    model = pipeline_to(RandomForestClassifier(20, random_state=0)).fit(frame, truth)
    report = convert(model, tmp_path / "bundle", samples=frame, truth=truth)
    assert report.score.converted == report.score.original == model.score(frame, truth)
    site = shipped(report.path)
    rows = frame[:40].copy()
    rows.loc[0, "home port"] = "Oslo"
    assert_gives_probabilities(page, site, model, rows)
    assert_gives_probabilities(page, site, model, rows[:9], "webgpu")

    row = {"age": None, "home port": "Riga", "fare (€)": 7.5, "deck": 2}
    refused = answers_of(page, site, [(row | each, {}) for each in ({"deck": 9}, {"deck": None}, {"age": "old"})])
    causes = ["takes 1, 2, 3, and was given 9", "takes no missing value", "takes a number"]
    assert [cause in message for cause, message in zip(causes, refused, strict=True)] == [True] * 3, refused

    with static_site(site) as address:
        page.goto(address)
        page.get_by_label("age").fill("")
        page.get_by_label("fare (€)").fill("7,5")
        page.get_by_label("home port").select_option("Riga")
        page.get_by_label("deck").select_option("2")
        scores = model.predict_proba(type(frame)([row | {"age": np.nan}]))[0]
        expect(page.locator(".classes li").first).to_contain_text(
            f"{model.classes_[scores.argmax()]}{100 * scores.max():.0f}"
        )
        assert serious_axe_findings(page) == []


def test_xgboost_gives_its_probabilities_from_memory_and_from_its_own_files(page, trips, tmp_path):
    from xgboost import XGBClassifier

    frame, truth = trips[0][NUMBERS], np.unique(trips[1], return_inverse=True)[1]
    model = XGBClassifier(n_estimators=15, max_depth=4).fit(frame, truth)
    report = convert(model, tmp_path / "bundle", samples=frame)
    assert "FindLeaves" in (report.path / GRAPH_FILE).read_text()
    assert_gives_probabilities(page, shipped(report.path), model, frame[:60])
    assert (results := bench(report.path, runtimes="all", backends="wasm,webgl,webgpu", trials=1)), results

    model = XGBClassifier(n_estimators=30, early_stopping_rounds=2, learning_rate=0.9)
    model.fit(frame[:200], truth[:200] > 0, eval_set=[(frame[200:], truth[200:] > 0)], verbose=False)
    for name in ("model.json", "model.ubj"):
        model.save_model(tmp_path / name)
        site = shipped(convert(tmp_path / name, tmp_path / "bundle").path)
        assert_gives_probabilities(page, site, model, frame[:20])


def test_lightgbm_converts_from_its_file_as_windows_saves_it_with_a_table_that_has_gaps(page, trips, tmp_path):
    from lightgbm import LGBMRegressor

    frame = trips[0][["age", "deck"]]
    model = LGBMRegressor(n_estimators=10, verbose=-1, min_data_per_group=5)
    model.fit(frame, trips[0]["fare (€)"], categorical_feature=["deck"])
    (tmp_path / "model.txt").write_text(model.booster_.model_to_string(), "utf-8-sig", newline="\r\n")
    frame[["deck", "age"]].to_csv(tmp_path / "rows.csv")
    report = convert(tmp_path / "model.txt", tmp_path / "bundle", samples=tmp_path / "rows.csv")
    found = answers_to(page, shipped(report.path), frame[:30])
    np.testing.assert_allclose(np.ravel(found), model.predict(frame[:30]), rtol=1e-5)
    assert convert(model, tmp_path / "bundle", samples=frame).task.cells["age"].may_be_missing

    (tmp_path / "model.txt").write_text(model.booster_.model_to_string()[:900])
    assert "cut short" in refusal(tmp_path / "model.txt", tmp_path)


@pytest.mark.parametrize("name", ["LogisticRegression", "SVC", "SVC with odds", "SVR", "GradientBoostingClassifier", "HistGradientBoostingRegressor", "Ridge"])  # fmt: skip
def test_each_kind_of_estimator_passes_in_a_browser(trips, name, tmp_path):
    from sklearn import ensemble, linear_model, svm

    frame, truth = trips
    last = (vars(ensemble) | vars(linear_model) | vars(svm))[name.split()[0]](
        **({"probability": True} if "odds" in name else {})
    )
    is_regressor = last.__sklearn_tags__().estimator_type == "regressor"
    model = pipeline_to(last, imputes_texts=False).fit(frame, frame.deck + (truth == "sick") if is_regressor else truth)
    assert (results := bench(model, samples=frame[:30], backends="wasm", trials=1)), results


@pytest.mark.parametrize(
    "name", ["XGBRegressor", "LGBMRegressor", "RandomForestRegressor", "HistGradientBoostingRegressor"]
)
def test_trees_behind_a_scaler_turn_as_in_python_at_every_typed_value(page, trips, name, tmp_path):
    """Many of those are a threshold, which scaling in float32 would put on either side."""
    from lightgbm import LGBMRegressor
    from sklearn import ensemble, pipeline, preprocessing
    from xgboost import XGBRegressor

    last = {"XGBRegressor": XGBRegressor, "LGBMRegressor": LGBMRegressor}.get(name) or getattr(ensemble, name)
    frame = trips[0][["age"]].dropna()
    model = pipeline.make_pipeline(preprocessing.StandardScaler(), last())
    model.fit(frame, np.random.default_rng(0).normal(size=len(frame)))
    rows = type(frame)({"age": np.arange(10, 800) / 10})
    found = answers_to(page, shipped(convert(model, tmp_path / "bundle").path), rows)
    np.testing.assert_allclose(np.ravel(found), model.predict(rows), atol=1e-5)


def test_a_pickle_needs_trust_which_bench_takes_too(trips, tmp_path):
    import joblib
    from sklearn.tree import DecisionTreeClassifier

    joblib.dump(DecisionTreeClassifier(max_depth=5).fit(trips[0][NUMBERS], trips[1]), path := tmp_path / "m.joblib", 3)
    assert "add --trust" in error_of("bench", path)
    assert "Python's answers" in tensorlap("bench", path, "--trust", "--backends", "wasm", "--trials", 1).stdout


def test_what_cannot_be_right_is_refused_by_its_cause(trips, tmp_path):
    from sklearn import pipeline, preprocessing
    from xgboost import XGBRegressor

    frame, y = trips[0][["age", "home port"]], trips[0].deck
    assert "is not fitted" in refusal(XGBRegressor(), tmp_path)
    assert "no classifier or regressor" in refusal(preprocessing.StandardScaler().fit(frame[["age"]]), tmp_path)
    native = XGBRegressor(n_estimators=2, enable_categorical=True).fit(frame.astype({"home port": "category"}), y)
    assert "categorical columns" in refusal(native, tmp_path)
    # To XGBoost, a zero that a sparse matrix leaves out is a missing value.
    sparse = pipeline.make_pipeline(preprocessing.OneHotEncoder(), XGBRegressor(n_estimators=5))
    assert "sparse_output=False" in refusal(sparse.fit(frame[["home port"]].fillna("none"), y), tmp_path)


def test_a_gap_or_a_fraction_among_numbered_categories_is_unknown_as_in_python(page, trips, tmp_path):
    from sklearn import linear_model, pipeline, preprocessing

    frame = trips[0][["deck"]] - 1
    encoder = preprocessing.OneHotEncoder(handle_unknown="ignore")
    model = pipeline.make_pipeline(encoder, linear_model.LogisticRegression()).fit(frame, frame.deck > 0)
    site = shipped(convert(model, tmp_path / "bundle", samples=frame).path)
    assert_gives_probabilities(page, site, model, type(frame)({"deck": [0, 2, np.nan, 0.5, 9]}))
    assert "give null" in answers_of(page, site, [({"deck": ""}, {})])[0]


@pytest.mark.parametrize("name", ["RandomForestClassifier", "XGBClassifier"])
def test_trees_take_gaps_and_bools_with_no_step_before_them(page, trips, name, tmp_path):
    from sklearn.ensemble import RandomForestClassifier
    from xgboost import XGBClassifier

    frame = trips[0][NUMBERS].assign(irish=trips[0]["home port"] == "Cork")
    kind = XGBClassifier if name == "XGBClassifier" else RandomForestClassifier
    model = kind(n_estimators=8, random_state=0).fit(frame, trips[1] == "sick")
    report = convert(model, tmp_path / "bundle", samples=frame[:50])
    assert report.task.cells["irish"].categories == [0, 1]
    assert_gives_probabilities(page, shipped(report.path), model, frame[200:])


def test_what_an_exporter_or_float32_would_get_wrong_is_refused_with_a_remedy_that_works(trips, tmp_path):
    from lightgbm import LGBMRegressor
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    frame, y = trips[0], trips[0].deck
    ages, ports, decades = frame[["age"]], frame[["home port"]], frame[["age"]] // 10
    for step, rows, remedy, mended, mended_rows in [
        (SimpleImputer(add_indicator=True), ages, "without that", [SimpleImputer()], ages),
        (OneHotEncoder(), ports.fillna(""), "a word", [OneHotEncoder()], ports.fillna("none")),
        (
            OneHotEncoder(),
            decades,
            "SimpleImputer",
            [SimpleImputer(strategy="most_frequent"), OneHotEncoder()],
            decades,
        ),
    ]:
        assert remedy in refusal(make_pipeline(step, Ridge()).fit(rows, y), tmp_path)
        convert(make_pipeline(*mended, Ridge()).fit(mended_rows, y), tmp_path / "bundle", samples=mended_rows)

    days = type(frame)({"day": np.arange(300) % 28})
    model = LGBMRegressor(n_estimators=3, verbose=-1)
    assert "numbers in day have more digits" in refusal(model.fit(days + 20270101, days.day), tmp_path)
    convert(model.fit(days, days.day), tmp_path / "bundle")
