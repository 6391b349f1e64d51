"""One face for the estimators of scikit-learn's kind, and the boosters of XGBoost and LightGBM."""

import json
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.arrays import Array

ENCODE_FIRST = "Encode those with OrdinalEncoder or OneHotEncoder, in a pipeline."


@dataclass(frozen=True)
class Estimator:
    model: Any
    width: int
    titles: list[str] | None  # if it was fitted on a DataFrame
    classes: list[Any] | None

    @property
    def has_probabilities(self) -> bool:
        return self.classes is not None and (hasattr(self.model, "predict_proba") or _is_booster(self.model))

    def as_given(self, frame: pd.DataFrame) -> pd.DataFrame | Array:
        return frame if self.titles else frame.to_numpy()

    def predict(self, frame: pd.DataFrame) -> Array:
        """A row of scores for each row. Without probabilities, the class that it predicts scores 1."""
        given = self.as_given(frame)
        try:
            with warnings.catch_warnings(action="ignore"):  # of unknown categories
                if self.has_probabilities and not _is_booster(self.model):
                    return np.asarray(self.model.predict_proba(given), np.float32)
                found = np.asarray(self.model.predict(given)).reshape(len(frame), -1)
        except Exception as error:  # a step may raise anything at a row that it does not take
            raise ValueError(summary_of(error)) from error
        if self.has_probabilities:
            return np.asarray(np.hstack([1 - found, found]) if found.shape[1] == 1 else found, np.float32)
        return np.asarray(found if self.classes is None else found == np.array(self.classes), np.float32)


def estimator_of(given: Any) -> Estimator:
    model = getattr(given, "best_estimator_", given)  # of a search
    if _is_booster(model) and library_of(model) == "lightgbm":
        return _of_lightgbm(model)
    model = _wrapped_xgboost(model) if _is_booster(model) else model
    try:
        check_is_fitted(model)
    except (NotFittedError, TypeError) as error:
        raise ConversionError(f"The {type(model).__name__} is not fitted. Call its fit first.") from error
    if not (is_classifier(model) or is_regressor(model)) or not hasattr(model, "n_features_in_"):
        raise ConversionError(
            f"The {type(model).__name__} is no classifier or regressor of a table. "
            "Export it with skl2onnx, and give that file."
        )
    if is_classifier(model) and isinstance(model.classes_, list):
        raise ConversionError("The classifier has several targets. Convert a model for each.")
    if library_of(last := last_step(model)) == "lightgbm":
        _of_lightgbm(last.booster_)
    if library_of(last) == "xgboost" and "c" in (last.get_booster().feature_types or ()):
        raise ConversionError(f"The model was fitted on pandas's categorical columns. {ENCODE_FIRST}")
    titles = [str(each) for each in getattr(model, "feature_names_in_", ())]
    classes = model.classes_.tolist() if is_classifier(model) else None
    return Estimator(model, model.n_features_in_, titles or None, classes)


def last_step(model: Any) -> Any:
    return last_step(model[-1]) if isinstance(model, Pipeline) else model


def library_of(model: Any) -> str:
    return str(type(model).__module__.partition(".")[0])


def _is_booster(model: Any) -> bool:
    return type(model).__name__ == "Booster"


def _of_lightgbm(booster: Any) -> Estimator:
    if booster.pandas_categorical:
        raise ConversionError(f"The model was fitted on pandas's categorical columns. {ENCODE_FIRST}")
    described = booster.dump_model(num_iteration=1)
    is_of_classes = described.get("objective", "").startswith(("binary", "multiclass"))
    classes = list(range(max(described["num_class"], 2))) if is_of_classes else None
    return Estimator(booster, booster.num_feature(), booster.feature_name(), classes)


def _wrapped_xgboost(booster: Any) -> Any:
    import xgboost

    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    model = xgboost.XGBClassifier() if objective.startswith(("binary:logistic", "multi:")) else xgboost.XGBRegressor()
    model.load_model(booster.save_raw())
    return model
