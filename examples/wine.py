"""Red wine: quality as a regression target, on stratified splits.

winequality-red.csv: Cortez, Cerdeira, Almeida, Matos and Reis (2009), from the UCI repository.
"""

from common import row, start, table
from sklearn.metrics import mean_squared_error, r2_score
from sklearn.model_selection import train_test_split

import rownet
from rownet import NetRegressor, plot

RECIPE = {
    "preset": "plain",
    "hidden": (16, 32, 16),
    "scaling": "minmax",
    "scale_target": False,
    "batch_size": 64,
    "max_epochs": 150,
    "restore_best": False,
}

run = start(__doc__)
wines = rownet.read_table(run.data / "winequality-red.csv")
X, y = wines.drop("quality"), wines["quality"]

# These are the published rows. Left to itself, rownet stratifies by tenths of a numeric target.
X_rest, X_test, y_rest, y_test = train_test_split(X, y, test_size=0.2, stratify=y, random_state=69)
X_train, X_val, y_train, y_val = train_test_split(
    X_rest, y_rest, test_size=0.1, stratify=y_rest, random_state=21
)

models = [
    NetRegressor(**RECIPE, random_state=seed).fit(X_train, y_train, X_val=X_val, y_val=y_val)
    for seed in run.seeds
]
# The default preset draws validation rows for each of its members.
defaults = [NetRegressor(random_state=seed).fit(X_rest, y_rest) for seed in run.default_seeds]

table("red wine")
for name, fitted in [("11-16-32-16-1", models), ("default preset", defaults)]:
    predictions = [model.predict(X_test) for model in fitted]
    row(f"{name}, MSE", "0.409", [mean_squared_error(y_test, each) for each in predictions])
    row(f"{name}, R²", "0.367", [r2_score(y_test, each) for each in predictions])

if run.seeds:
    splits = {"training": y_train, "validation": y_val, "test": y_test}
    plot.target_by_split(splits, path=run.out / "wine-splits.png")
    plot.learning_curves(models[0], log_y=True, path=run.out / "wine-loss.png")
