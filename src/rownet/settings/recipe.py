"""The recipe behind the fast, default and best presets, as rules on a table's size."""

import math
from collections.abc import Mapping
from typing import Any

from rownet.features.targets import Task
from rownet.settings.schedules import Linear

Changes = Mapping[str, Any]

# Learning rate, momentum and weight decay. Averaged weights bear a high rate, which regularises.
OPTIMIZERS = {
    "sgd": (3e-2, 0.9, 0.0),
    "adagrad": (5e-2, 0.0, 0.0),
    "adam": (1e-2, 0.9, 0.0),
    "adamw": (1e-2, 0.9, 0.3),
    "muon": (8e-2, 0.95, 0.15),
}
# No one setting suits all tables, so each of these is tried, and weighed on validation rows.
VARIANTS: tuple[Changes, ...] = (
    {"frequency": 2.0},
    {"frequency": 0.2},
    {"frequency": 4.0, "dropout": (0.1,), "learning_rate": 0.05, "weight_decay": 0.05},
)
CAUTIOUS_VARIANTS: tuple[Changes, ...] = (
    {"frequency": 1.0},
    {"frequency": 0.4, "dropout": (0.25,), "learning_rate": 0.025},
    {"frequency": 2.0, "dropout": (0.15,), "learning_rate": 0.03},
)

N_FOLDS = 8
SMALL_TABLE = 3000
LARGE_TABLE = 50_000
# Variants, folds for each, and further members: for a small, a middling and a large table.
ENSEMBLE_SIZES = {
    "fast": ((2, 2, 2), (2, 1, 2), (2, 0, 2)),
    "default": ((3, 4, 6), (3, 2, 6), (2, 1, 4)),
    "best": ((3, 8, 72), (3, 2, 58), (2, 1, 22)),
}
ROWS_SEEN_PER_ROOT = {"fast": 2000, "default": 2700, "best": 3000}
"""A member sees at most this many rows for each unit of the square root of the table's rows."""
MAX_EPOCHS = 150
SEARCH_SECONDS = 120.0


def recipe(preset: str, task: Task, n_rows: int) -> dict[str, Any]:
    width = 64 if n_rows < LARGE_TABLE else 128
    batch_size = min(1024, max(32, 2 ** round(math.log2(2.5 * math.sqrt(n_rows)))))
    epochs = min(MAX_EPOCHS, max(3, math.ceil(ROWS_SEEN_PER_ROOT[preset] / math.sqrt(n_rows))))
    # Few rows of yes or no say little, so every sign of overfitting is taken seriously.
    cautious = n_rows < SMALL_TABLE and task in ("binary", "multilabel")
    n_variants, n_folds, n_refits = ENSEMBLE_SIZES[preset][
        (n_rows >= SMALL_TABLE) + (n_rows >= LARGE_TABLE)
    ]
    return {
        "hidden": (width,) * 3,
        "activation": ("silu",),
        "dropout": (0.0,),
        "n_members": n_variants * n_folds + n_refits,
        "scaling": "robust",
        "schedule": Linear(warmup=0.02),
        "batch_size": batch_size,
        "max_epochs": epochs,
        "validation_fraction": 1 / N_FOLDS,
        "time_limit": SEARCH_SECONDS if preset == "best" else math.inf,
        "frequency": 1.0,
        "overrun": 4.0 if task == "regression" else 2.5,
        "tolerance": 0.15 if task == "regression" else 0.005 if cautious else 0.03,
        "temperature_scaled_loss": not cautious,
        "smoothing": 0.3 if task in ("binary", "multilabel") else 0.0,
        "variants": (CAUTIOUS_VARIANTS if cautious else VARIANTS)[:n_variants],
        "trial_folds": n_folds,
        "linear_member": n_rows < SMALL_TABLE,
    }
