"""The `plain` preset's whole `fit` beside scikit-learn's MLP and a lean PyTorch loop.

    python benchmarks/engine.py [--cpu-time]

All three take the same Adam steps on the same generated rows, on one thread, without validation.
"""

import argparse
import os
import time
import warnings
from functools import partial
from itertools import pairwise
from statistics import geometric_mean

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PJRT_NPROC"), "1")

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from torch import nn

import rownet.training.compiled

NETWORKS = (  # widths, batch, batches in an epoch, epochs
    ((2, 50, 1), 10, 80, 100),
    ((11, 16, 32, 16, 1), 64, 20, 150),
    ((17, 32, 5, 1), 32, 60, 100),
    ((22, 32, 8), 2048, 8, 200),
    ((96, 128, 128, 1), 256, 32, 50),
    ((128, 256, 256, 256, 1), 256, 16, 40),
)


def generated(widths, n_rows: int):
    """A quantity for a network with one output; otherwise classes."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, widths[0])).astype(np.float32)
    signal = np.tanh(X @ rng.normal(size=(widths[0], widths[-1])) / widths[0] ** 0.5)
    noisy = signal + rng.normal(0, 0.3, signal.shape)
    return X, noisy[:, 0].astype(np.float32) if widths[-1] == 1 else noisy.argmax(axis=1)


def fit_rownet(X, y, widths, batch: int, epochs: int) -> None:
    kind = rownet.NetRegressor if widths[-1] == 1 else rownet.NetClassifier
    steps = {"batch_size": batch, "max_epochs": epochs, "validation_fraction": 0}
    kind(preset="plain", hidden=widths[1:-1], **steps).fit(X, y)


def fit_scikit_learn(X, y, widths, batch: int, epochs: int) -> None:
    kind = MLPRegressor if widths[-1] == 1 else MLPClassifier
    steps = {"batch_size": batch, "max_iter": epochs, "n_iter_no_change": epochs}
    kind(hidden_layer_sizes=widths[1:-1], random_state=0, **steps).fit(X, y)


def fit_pytorch(X, y, widths, batch: int, epochs: int) -> None:
    layers = [part for pair in pairwise(widths) for part in (nn.Linear(*pair), nn.ReLU())]
    network = nn.Sequential(*layers[:-1])
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    loss = nn.MSELoss() if widths[-1] == 1 else nn.CrossEntropyLoss()
    X, y = torch.from_numpy(X), torch.from_numpy(y[:, None] if widths[-1] == 1 else y)
    for _ in range(epochs):
        order = torch.randperm(len(X))
        for rows, encoded_targets in zip(X[order].split(batch), y[order].split(batch), strict=True):
            optimizer.zero_grad()
            loss(network(rows), encoded_targets).backward()
            optimizer.step()


def timed(clock, fit) -> float:
    began = clock()
    fit()
    return clock() - began


def main() -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    clock = time.process_time if parser.parse_args().cpu_time else time.perf_counter
    warnings.simplefilter("ignore", ConvergenceWarning)
    torch.optim.Adam(nn.Linear(1, 1).parameters())  # the first optimiser imports much of PyTorch

    print("Microseconds for a step, and rownet's speed as a multiple of the faster peer's.\n")
    print("| layers, batch | steps | scikit-learn | PyTorch | rownet | compiled | first fit |")
    print("|---|---|---|---|---|---|---|")
    ratios = []
    for widths, batch, n_batches, epochs in NETWORKS:
        job = *generated(widths, batch * n_batches), widths, batch, epochs
        fits = fit_rownet, fit_rownet, fit_scikit_learn, fit_pytorch
        first, again, *peers = (timed(clock, partial(fit, *job)) for fit in fits)
        ratios.append((min(peers) / again, min(peers) / first))
        n_steps = n_batches * epochs
        cells = [f"{'-'.join(map(str, widths))}, {batch}", f"{n_steps:,}"]
        cells += [f"{1e6 * seconds / n_steps:,.1f}" for seconds in (*peers, again)]
        print("|", " | ".join(cells + [f"{ratio:.1f}x" for ratio in ratios[-1]]), "|", flush=True)
    compiled, first = map(geometric_mean, zip(*ratios, strict=True))
    print(f"| geometric mean | | | | | {compiled:.1f}x | {first:.1f}x |")


if __name__ == "__main__":
    main()
