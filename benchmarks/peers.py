"""Other libraries at their default settings, behind one face."""

import subprocess
import tempfile
from pathlib import Path

import catboost
import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold
from suite import REGRESSIONS

DEFAULT_TREES = 1000
N_FOLDS = 8
TREES_PER_BAG = 250


def text_columns(X: pd.DataFrame) -> list[str]:
    return list(X.select_dtypes(exclude=["number", "bool"]).columns)


class CatBoost:
    """One model for each target. Blank text becomes a level, as CatBoost requires."""

    def __init__(self, task: str, threads: int = 1):
        self.kind = (
            catboost.CatBoostRegressor if task in REGRESSIONS else catboost.CatBoostClassifier
        )
        self.threads = threads

    def fit(self, X, y):
        self.text = text_columns(X)
        settings = {"thread_count": self.threads, "verbose": 0, "allow_writing_files": False}
        self.models = [
            self.kind(cat_features=self.text, **settings).fit(self.filled(X), target)
            for target in np.reshape(y, (len(y), -1)).T
        ]
        return self

    def filled(self, X):
        return X.fillna(dict.fromkeys(self.text, "(blank)"))

    def predict(self, X):
        each = [model.predict(self.filled(X), thread_count=self.threads) for model in self.models]
        return np.column_stack(each).squeeze()

    def predict_proba(self, X):
        each = [
            model.predict_proba(self.filled(X), thread_count=self.threads) for model in self.models
        ]
        return each[0] if len(each) == 1 else np.column_stack([one[:, 1] for one in each])


class BaggedCatBoost(CatBoost):
    """Two to eight models, each stopped on a fold of its own.

    Together they grow `effort` times the default's trees. CatBoost suits its rate to their number.
    """

    def __init__(self, task: str, effort: float):
        super().__init__(task)
        self.folds = KFold if task in REGRESSIONS else StratifiedKFold
        self.n_bags = int(np.clip(effort * DEFAULT_TREES // TREES_PER_BAG, 2, N_FOLDS))
        self.n_trees = max(1, round(effort * DEFAULT_TREES / self.n_bags))

    def fit(self, X, y):
        self.text = text_columns(X)
        X, splits = self.filled(X), self.folds(N_FOLDS, shuffle=True, random_state=0).split(X, y)
        settings = {"thread_count": self.threads, "verbose": 0, "allow_writing_files": False}
        self.models = [
            self.kind(self.n_trees, cat_features=self.text, **settings).fit(
                X.iloc[train], y[train], eval_set=(X.iloc[held], y[held])
            )
            for train, held in list(splits)[: self.n_bags]
        ]
        return self

    def predict(self, X):
        return np.mean([model.predict(self.filled(X)) for model in self.models], axis=0)

    def predict_proba(self, X):
        return np.mean([model.predict_proba(self.filled(X)) for model in self.models], axis=0)


class AutoGluon:
    """Run by another environment's Python, since it pins libraries that rownet also uses."""

    def __init__(self, task: str, python: Path, time_limit: float):
        self.task, self.python, self.time_limit = task, python, time_limit

    def fit_and_predict(self, X, y, X_test) -> float:
        """Returns the seconds of the fit alone."""
        with tempfile.TemporaryDirectory() as name:
            folder, script = Path(name), Path(__file__).with_name("run_autogluon.py")
            X.to_parquet(folder / "train.parquet")
            X_test.to_parquet(folder / "test.parquet")
            np.save(folder / "target.npy", y)
            command = self.python, "-I", script, folder, self.task, self.time_limit
            subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
            with np.load(folder / "result.npz") as result:
                self.answers = result["answers"]
                return float(result["seconds"])

    def predict(self, X_test):
        return self.answers

    predict_proba = predict
