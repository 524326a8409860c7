"""Other libraries at their default settings, behind one face."""

import catboost
import numpy as np
import pandas as pd
from suite import REGRESSIONS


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
