"""Fit AutoGluon's medium preset on the table in a folder. `peers.AutoGluon` runs this."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

METRICS = {"regression": "root_mean_squared_error", "binary": "roc_auc", "multiclass": "log_loss"}
TARGET = "__target__"


def main(folder: Path, task: str, time_limit: float) -> None:
    train, test = (pd.read_parquet(folder / f"{part}.parquet") for part in ("train", "test"))
    train[TARGET] = np.load(folder / "target.npy")
    predictor = TabularPredictor(TARGET, task, METRICS[task], str(folder / "models"), verbosity=0)
    began = time.perf_counter()
    predictor.fit(train, presets="medium", time_limit=time_limit, num_cpus=1)
    seconds = time.perf_counter() - began
    answers = predictor.predict(test) if task == "regression" else predictor.predict_proba(test)
    np.savez(folder / "result.npz", answers=answers.to_numpy(float), seconds=seconds)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]))
