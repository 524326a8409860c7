"""The benchmark tables, their split and their error measure."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split

TRAIN_SHARE = 0.7
MAX_TRAINING_ROWS = 10_000
REGRESSIONS = ("regression", "multioutput")


@dataclass(frozen=True)
class Case:
    name: str
    task: str
    X_train: pd.DataFrame
    X_test: pd.DataFrame
    y_train: np.ndarray
    y_test: np.ndarray

    def error(self, model) -> float:
        """RMSE, 1 - AUC or log loss, by task; the mean over the targets if there are several."""
        if self.task in REGRESSIONS:
            return root_mean_squared_error(self.y_test, model.predict(self.X_test))
        chances = np.asarray(model.predict_proba(self.X_test), float)
        if self.task == "multiclass":
            chances /= chances.sum(axis=1, keepdims=True)
            return log_loss(self.y_test, chances, labels=np.unique(self.y_train))
        return 1 - roc_auc_score(self.y_test, chances[:, 1] if self.task == "binary" else chances)


def make_case(name: str, task: str, X: pd.DataFrame, y, seed: int = 0) -> Case:
    one_label = task in ("binary", "multiclass")
    y = pd.factorize(y, sort=True)[0] if one_label else np.asarray(y, float)
    n_train = min(MAX_TRAINING_ROWS, int(TRAIN_SHARE * len(y)))
    parts = train_test_split(
        X, y, train_size=n_train, stratify=y if one_label else None, random_state=seed
    )
    return Case(name, task, *parts)


def tables(folder: Path, seed: int = 0, several_targets: bool = False) -> Iterator[Case]:
    """The tables that `folder`/manifest.json lists: those with one target, or the others."""
    for entry in json.loads((folder / "manifest.json").read_text()):
        target = entry["target"]
        if isinstance(target, list) == several_targets:
            table = read(folder / entry["file"], entry.get("categorical_codes", ()))
            table = table.dropna(subset=target)
            X = table.drop(columns=target)
            yield make_case(entry["name"], entry["task"], X, table[target], seed)


def suite(data: Path, seed: int = 0, several_targets: bool = False) -> Iterator[Case]:
    return tables(Path(data) / "suite", seed, several_targets)


def read(path: Path, codes: Iterable[str]) -> pd.DataFrame:
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    return pd.read_csv(path, dtype=dict.fromkeys(codes, str), keep_default_na=False, na_values=[""])
