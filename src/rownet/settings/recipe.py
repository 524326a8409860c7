"""The recipe behind the fast, default and best presets: its tuned constants, by table size."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rownet.features.encoders import Style
from rownet.features.targets import Task
from rownet.settings.schedules import Linear

Changes = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What a preset chooses beyond the user's options. It is chosen once for a run."""

    style: Style = "rich"
    """How the table is encoded."""
    frequency: float | None = 1.0
    """The highest starting frequency of the number embeddings. None: no embeddings."""
    loudness: float = 0.3
    """The spread of the weights that mix an embedding's waves, at the start."""
    informed_start: bool = True
    """Start at the constant model, with each input scaled by its association with the target."""
    smallest_scale: float = 0.25
    """An input that shows nothing alone may still matter with others, so it is only turned down."""
    first_layer_rate: float = 1.0
    adam_rate: float = 0.2
    """Multiples of Muon's rate: for the first layer, and for the tensors that AdamW steps."""
    level_dropout: float = 0.3
    """This fraction of look-ups goes to the unknown level, which is how that one is trained."""
    fills_last_batch: bool = True
    """Top up an epoch's last batch with its first rows, since a small batch is a noisy step."""
    tuned_steps: bool = True
    """Average the weights and use the optimisers' tuned constants, instead of PyTorch's."""
    calibrates: bool = True
    """Fit a temperature for classes, and make amounts on a log link add up to their total."""
    reach: float = 0.0
    """How many times the target's training range the members may go beyond that range."""
    follows_trends: bool = True
    """Continue the trends that the rows support. The members themselves level off."""
    log_link_from_skew: float = 0.9
    """A target that is never negative, and more skewed than this, is learned on a log link."""
    epoch_rows: float = math.inf
    """An epoch on a larger table is a sample of this many rows."""

    overrun: float = math.inf
    tolerance: float = 0.0
    """Stop when epoch >= overrun * (best epoch + 1) and loss > best loss * (1 + tolerance)."""
    inverse_temperatures: tuple[float, ...] = (1.0,)
    """The validation loss is taken at the best of these, since calibration mends overconfidence."""
    smoothing: float = 0.0
    max_smoothing: float = 0.025
    """Yes-or-no targets move inwards by this multiple of the rarer answer's share, up to this."""
    prior_rows: float = 10.0
    """A level's target mean is pulled towards the overall mean as if by this many more rows."""

    variants: tuple[Changes, ...] = ({},)
    """Changes to the settings or to this recipe, each of which some members take."""
    trial_folds: int = 0
    """On how many folds each variant is tried."""
    efforts: tuple[tuple[float, float], ...] = ()
    """Pairs of a gain and a fraction of `max_epochs`. A pilot runs for the first fraction. If the
    second half of its run lowers the loss by a later pair's gain, members run for that fraction."""
    prior_picks: int = 2
    """Each variant enters the greedy blend as if it had been picked this often."""
    refit_votes: int = 3
    """A member that saw every row counts for this many that did not."""
    keeps_fold_members: bool = True
    """Whether the members that validated stay in the model beside the refitted ones."""
    linear_scepticism: float = 6.0
    kernel_scepticism: float = 2.0
    """A closed-form member's weight w has the prior (1 - w) to this power; if negative, w."""
    closed_form: tuple[str, ...] = ()
    """The kinds of member that are solved for at once, and join the `n_members` networks."""
    penalties: tuple[float, ...] = (1e5, 1e4, 1e3, 100.0, 10.0, 1.0, 0.1)
    """On the linear member's squared weights. Tried from the strongest, while that helps."""


TEXTBOOK = Recipe(
    style="plain",
    frequency=None,
    informed_start=False,
    fills_last_batch=False,
    tuned_steps=False,
    calibrates=False,
    reach=3.0,
    follows_trends=False,
    log_link_from_skew=math.inf,
)
"""For the plain preset, which follows PyTorch's conventions."""

# Learning rate, momentum and weight decay. Averaged weights bear a high rate, which regularises.
OPTIMIZERS = {
    "sgd": (3e-2, 0.9, 0.0),
    "adagrad": (5e-2, 0.0, 0.0),
    "adam": (1e-2, 0.9, 0.0),
    "adamw": (1e-2, 0.9, 0.3),
    "muon": (8e-2, 0.95, 0.13),
}
LONG_RUN = 3000
"""Beyond this many steps the rate and the weight decay fall in proportion. So many rows need
little regularising, and a high rate would leave the weights too noisy to average well."""
# No one setting suits all tables, so each of these is tried, and weighed on validation rows.
VARIANTS: tuple[Changes, ...] = (
    {"frequency": 1.0, "loudness": 0.6, "level_dropout": 0.1}
    | {"learning_rate": 0.04, "momentum": 0.9, "first_layer_rate": 3.0, "adam_rate": 0.4},
    {"frequency": 0.4, "smallest_scale": 0.1, "level_dropout": 0.1}
    | {"learning_rate": 0.11, "adam_rate": 0.7},
    {"frequency": 5.0, "loudness": 0.6} | {"learning_rate": 0.1, "momentum": 0.9, "adam_rate": 0.4},
)
LARGE_TABLE_VARIANTS: tuple[Changes, ...] = ({"frequency": 2.0}, {"frequency": 0.2})
"""Runs of many steps need no such haste."""

N_FOLDS = 8
SMALL_TABLE = 3000
LARGE_TABLE = 50_000


class Budget(NamedTuple):
    n_variants: int
    trial_folds: int
    n_folds: int
    """Each variant is tried on `trial_folds` of these."""
    n_refits: int


BUDGETS = {
    "fast": (Budget(2, 1, 4, 3), Budget(2, 1, 4, 2), Budget(2, 0, N_FOLDS, 2)),
    "default": (Budget(3, 2, 5, 6), Budget(3, 1, 4, 6), Budget(2, 1, N_FOLDS, 4)),
    "best": (Budget(3, 8, N_FOLDS, 72), Budget(3, 2, N_FOLDS, 58), Budget(2, 1, N_FOLDS, 22)),
}
"""For a small, a middling and a large table."""
HUGE_TABLE = 500_000
BUDGET_FOR_HUGE_TABLES = Budget(2, 1, N_FOLDS, 2)
"""For the default preset. Members that see so many rows differ little, so fewer serve."""
BUDGET_FOR_MANY_COLUMNS = Budget(1, 4, 5, 2)
ROWS_FOR_CLOSED_FORM = 20_000
MANY_COLUMNS = 1000
MAX_FIRST_WEIGHTS = 250_000
ROWS_SEEN_PER_ROOT = {"fast": 2000, "default": 2700, "best": 3000}
"""A member sees at most this many rows for each unit of the square root of the table's rows."""
EFFORTS = {
    "fast": ((0.0, 0.4), (0.08, 0.8)),
    "default": ((0.0, 0.4), (0.02, 0.7), (0.06, 1.0)),
    "best": (),
}
"""Most tables are noisy, and give up all they hold in a few hundred steps."""
MAX_EPOCHS = 150
SEARCH_SECONDS = 120.0
MIN_EPOCHS = 3
MIN_EPOCH_ROWS = 1_000_000


def choose(preset: str, task: Task, n_rows: int, n_columns: int) -> dict[str, Any]:
    """The preset's value for each setting, the `recipe` among them."""
    is_large = n_rows >= LARGE_TABLE
    width = 128 if is_large else 64
    batch_size = min(1024, max(32, 2 ** round(math.log2(2.5 * math.sqrt(n_rows)))))
    rows_seen = ROWS_SEEN_PER_ROOT[preset] * math.sqrt(n_rows)
    # Few rows of yes or no say little, so every sign of overfitting is taken seriously.
    cautious = n_rows < SMALL_TABLE and task in ("binary", "multilabel")
    budget = BUDGETS[preset][(n_rows >= SMALL_TABLE) + is_large]
    if preset == "default" and n_rows >= HUGE_TABLE:
        budget = BUDGET_FOR_HUGE_TABLES
    has_few_rows = n_columns > max(MANY_COLUMNS, n_rows)
    if has_few_rows:  # networks have little to add to the linear member, and would swell the file
        width = 16 if n_columns * 32 > MAX_FIRST_WEIGHTS else 32
        budget = BUDGET_FOR_MANY_COLUMNS
    recipe = Recipe(
        epoch_rows=max(MIN_EPOCH_ROWS, round(rows_seen / MIN_EPOCHS)),
        overrun=4.0 if task == "regression" else 2.5,
        tolerance=0.15 if task == "regression" else 0.005 if cautious else 0.03,
        smoothing=0.3 if task in ("binary", "multilabel") else 0.0,
        variants=(LARGE_TABLE_VARIANTS if is_large else VARIANTS)[: budget.n_variants],
        efforts=() if is_large else EFFORTS[preset],
        trial_folds=budget.trial_folds,
        closed_form=("linear", "kernel") if n_rows < ROWS_FOR_CLOSED_FORM else (),
        keeps_fold_members=preset != "default" or not SMALL_TABLE <= n_rows < LARGE_TABLE,
    )
    if has_few_rows:
        recipe = replace(recipe, smallest_scale=0.03, linear_scepticism=-6.0)
    if task != "regression" and not cautious:
        recipe = replace(recipe, inverse_temperatures=(1.0, 0.75, 0.55, 0.4))
    return {
        "hidden": (width,) * 3,
        "activation": ("silu",),
        "dropout": (0.0,),
        "n_members": budget.n_variants * budget.trial_folds + budget.n_refits,
        "scaling": "robust",
        "schedule": Linear(warmup=0.02),
        "batch_size": batch_size,
        "max_epochs": min(MAX_EPOCHS, max(MIN_EPOCHS, math.ceil(rows_seen / n_rows))),
        "validation_fraction": 1 / budget.n_folds,
        "time_limit": SEARCH_SECONDS if preset == "best" else math.inf,
        "recipe": recipe,
    }
