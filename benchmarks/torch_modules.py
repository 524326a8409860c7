"""rownet beside skorch: the same module, rows and epochs, on one thread.

    python benchmarks/torch_modules.py DATA_FOLDER [--only dense|embeddings] [--cpu-time]

DATA_FOLDER holds walkthroughs/obesity.csv and suite/amazon-access.csv.gz. Compiling and encoding
count; imports do not.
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
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import OrdinalEncoder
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


def dense(data: Path, large_batch_epochs: int, clock) -> None:
    table = pd.read_csv(data / "walkthroughs" / "obesity.csv").drop(columns="id")
    y, classes = pd.factorize(table.pop(TARGET), sort=True)
    matrix = pd.get_dummies(table, drop_first=True).to_numpy(np.float32)
    train, test = train_test_split(np.arange(len(y)), test_size=0.2, random_state=42)
    torch.manual_seed(0)
    print("| batch | epochs | trained by | seconds | times faster than skorch | test F1 |")
    print("|---|---|---|---|---|---|")
    for batch_size, epochs in ((2048, large_batch_epochs), (64, SMALL_BATCH_EPOCHS)):
        seconds = {}
        for name, model in contenders(matrix.shape[1], len(classes), batch_size, epochs).items():
            X = matrix if name == "skorch" else table
            began = clock()
            model.fit(X.take(train, axis=0), y[train])
            seconds[name] = clock() - began
            f1 = f1_score(y[test], model.predict(X.take(test, axis=0)), average="weighted")
            figures = f"{seconds[name]:.2f} | {seconds['skorch'] / seconds[name]:.1f} | {f1:.3f}"
            print(f"| {batch_size} | {epochs} | {name} | {figures} |", flush=True)


class Embedding(nn.Module):
    def __init__(self, n_num: int, cardinalities: list[int], n_outputs: int, width: int = 8):
        super().__init__()
        self.tables = nn.ModuleList(nn.Embedding(count, width) for count in cardinalities)
        first = nn.Linear(n_num + width * len(cardinalities), 64)
        self.layers = nn.Sequential(first, nn.ReLU(), nn.Dropout(0.2), nn.Linear(64, n_outputs))

    def forward(self, x_num, x_cat):
        embedded = [table(x_cat[:, at]) for at, table in enumerate(self.tables)]
        return self.layers(torch.cat([x_num, *embedded], dim=1))


def skorch_with_embeddings(train, y, test, seed: int, epochs: int, **recipe):
    """As in rownet, a fifth of the rows validate and the best epoch is kept."""
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1).fit(train)

    def inputs(table):
        codes = encoder.transform(table).astype(np.int64) + 1
        return {"x_num": np.empty((len(table), 0), np.float32), "x_cat": codes}

    torch.manual_seed(seed)
    module = Embedding(0, [len(each) + 1 for each in encoder.categories_], 2)
    net = skorch.NeuralNetClassifier(
        module,
        criterion=nn.CrossEntropyLoss,
        optimizer=torch.optim.Adam,
        max_epochs=epochs,
        iterator_train__shuffle=True,
        callbacks=[EarlyStopping(patience=epochs, load_best=True)],
        verbose=0,
        **recipe,
    )
    return net.fit(inputs(train), y).predict_proba(inputs(test))


def rownet_with_embeddings(train, y, test, seed: int, epochs: int, lr: float, batch_size: int):
    model = TorchClassifier(
        Embedding,
        columns=dict.fromkeys(train, "category"),
        learning_rate=lr,
        batch_size=batch_size,
        max_epochs=epochs,
        random_state=seed,
    )
    return model.fit(train, y).predict_proba(test)


def embeddings(data: Path, n_seeds: int, clock) -> None:
    table = pd.read_csv(data / "suite" / "amazon-access.csv.gz")
    y = table.pop("ACTION").to_numpy()
    trainers = {"skorch": skorch_with_embeddings, "`TorchClassifier`": rownet_with_embeddings}
    print("| batch | rate | epochs | trained by | seconds | times faster | test AUC, by seed |")
    print("|---|---|---|---|---|---|---|")
    for batch_size, rate, epochs in ((128, 1e-3, 20), (256, 1e-2, 10)):
        seconds = {}
        for name, trainer in trainers.items():
            began, scores = clock(), []
            for seed in range(n_seeds):
                split = train_test_split(table, y, test_size=0.3, stratify=y, random_state=seed)
                train, test, y_train, y_test = split
                chances = trainer(
                    train, y_train, test, seed, epochs, lr=rate, batch_size=batch_size
                )
                scores.append(f"{roc_auc_score(y_test, chances[:, 1]):.3f}")
            seconds[name] = (clock() - began) / n_seeds
            times = f"{seconds[name]:.2f} | {seconds['skorch'] / seconds[name]:.1f}"
            row = f"{batch_size} | {rate} | {epochs} | {name} | {times} | {', '.join(scores)}"
            print(f"| {row} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=("dense", "embeddings"))
    parser.add_argument(
        "--epochs", type=int, default=500, help="of the dense network at batch 2048"
    )
    parser.add_argument("--seeds", type=int, default=3, help="of the network with embeddings")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    torch.optim.AdamW(network(1, 1).parameters())  # the first optimiser imports much of PyTorch
    if arguments.only != "embeddings":
        dense(arguments.data, arguments.epochs, clock)
    if arguments.only != "dense":
        embeddings(arguments.data, arguments.seeds, clock)


if __name__ == "__main__":
    main()
