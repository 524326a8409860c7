"""rownet beside skorch on the obesity table: the same network, rows and epochs, on one thread.

    python benchmarks/torch_modules.py DATA_FOLDER [--epochs 500] [--cpu-time]

DATA_FOLDER holds walkthroughs/obesity.csv. Compiling and encoding count; imports do not.
"""

import argparse
import os
import time
from pathlib import Path

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PJRT_NPROC"), "1")

import numpy as np
import pandas as pd
import skorch
import torch
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from skorch.callbacks import EarlyStopping, EpochScoring, LRScheduler
from torch import nn

import rownet.training.compiled
from rownet.torch import TorchClassifier

TARGET = "NObeyesdad"
SMALL_BATCH_EPOCHS = 15


def network(n_inputs: int, n_outputs: int) -> nn.Module:
    first = nn.Linear(n_inputs, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Dropout(0.2)
    return nn.Sequential(*first, nn.Linear(32, 16), nn.ReLU(), nn.Linear(16, n_outputs))


def skorch_recipe(n_inputs: int, n_classes: int, batch_size: int, epochs: int):
    """It scores F1 on the validation rows alone; rownet scores the training rows too."""
    plateau = {"factor": 0.5, "patience": 25, "threshold": 1e-4, "min_lr": 1e-6}
    return skorch.NeuralNetClassifier(
        network(n_inputs, n_classes),
        criterion=nn.CrossEntropyLoss,
        optimizer=torch.optim.AdamW,
        lr=1e-3,
        batch_size=batch_size,
        max_epochs=epochs,
        iterator_train__shuffle=True,
        callbacks=[
            EpochScoring("f1_weighted", lower_is_better=False, name="f1"),
            LRScheduler("ReduceLROnPlateau", monitor="f1", mode="max", **plateau),
            EarlyStopping("f1", patience=epochs, lower_is_better=False, load_best=True),
        ],
        verbose=0,
    )


def contenders(n_inputs: int, n_classes: int, batch_size: int, epochs: int) -> dict:
    """No one stops early, so that all run the same epochs."""
    recipe = {
        "scaling": "none",
        "optimizer": "adamw",
        "learning_rate": 1e-3,
        "batch_size": batch_size,
        "max_epochs": epochs,
        "monitor": "f1_weighted",
        "schedule": rownet.Plateau(factor=0.5, patience=25, threshold=1e-4, min_rate=1e-6),
    }
    layers = {"hidden": (32, 16), "batch_norm": (True, False), "dropout": (0.2, 0)}
    return {
        "skorch": skorch_recipe(n_inputs, n_classes, batch_size, epochs),
        "`TorchClassifier`": TorchClassifier(network, **recipe),
        "`plain`, compiling counted": rownet.NetClassifier(preset="plain", **layers, **recipe),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--epochs", type=int, default=500, help="at batch 2048")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    table = pd.read_csv(arguments.data / "walkthroughs" / "obesity.csv").drop(columns="id")
    y, classes = pd.factorize(table.pop(TARGET), sort=True)
    matrix = pd.get_dummies(table, drop_first=True).to_numpy(np.float32)
    train, test = train_test_split(np.arange(len(y)), test_size=0.2, random_state=42)
    torch.manual_seed(0)
    torch.optim.AdamW(network(1, 1).parameters())  # the first optimiser imports much of PyTorch

    print("| batch | epochs | trained by | seconds | times faster than skorch | test F1 |")
    print("|---|---|---|---|---|---|")
    for batch_size, epochs in ((2048, arguments.epochs), (64, SMALL_BATCH_EPOCHS)):
        seconds = {}
        for name, model in contenders(matrix.shape[1], len(classes), batch_size, epochs).items():
            X = matrix if name == "skorch" else table
            began = clock()
            model.fit(X.take(train, axis=0), y[train])
            seconds[name] = clock() - began
            f1 = f1_score(y[test], model.predict(X.take(test, axis=0)), average="weighted")
            figures = f"{seconds[name]:.2f} | {seconds['skorch'] / seconds[name]:.1f} | {f1:.3f}"
            print(f"| {batch_size} | {epochs} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
