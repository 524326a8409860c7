"""Proteins and solubility: a line by gradient descent, linear models, then a network.

idp-labels.csv and idp-sequences.txt: simulated DisProt 9.0 proteins (Patel, Borca and Webb, 2022,
doi:10.34770/chzn-mj42). solubility.csv: AqSolDB (Sorkun, Khetan and Er, 2019).
"""

import numpy as np
import polars as pl
from common import row, start, table, text_row
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import KFold, train_test_split

import rownet
from rownet import NetRegressor, plot

SGD = {"preset": "plain", "optimizer": "sgd", "max_epochs": 100, "restore_best": False}
LINE = SGD | {"hidden": (), "learning_rate": 0.1, "batch_size": "full", "validation_fraction": 0}
NETWORK = SGD | {"hidden": (32, 5), "learning_rate": 0.01, "batch_size": 32}


def proteins(run):
    lines = (run.data / "idp-sequences.txt").read_text().splitlines()
    x = pl.DataFrame({"√length": np.sqrt([len(line.split()) for line in lines])})
    y = (rownet.read_table(run.data / "idp-labels.csv")["ROG (A)"] / 10).alias("radius (nm)")

    descent = []
    line = NetRegressor(**LINE, callbacks=[lambda epoch: descent.append(epoch.model())]).fit(x, y)
    table("proteins, a straight line")
    for name, model in [("descent", line), ("least squares", LinearRegression().fit(x, y))]:
        at_0, at_1 = model.predict(pl.DataFrame({"√length": [0.0, 1.0]}))
        row(f"intercept, {name}", "-0.0384", [at_0], digits=4)
        row(f"slope, {name}", "0.2827", [at_1 - at_0], digits=4)

    fitted = rownet.evaluate(line, x, y)
    folds = KFold(10, shuffle=True, random_state=1)
    folded = rownet.cross_validate(NetRegressor(**LINE), x, y, folds=folds, baselines="constant")
    for metric, name, published, error in [
        ("r2", "R²", "0.941", "0.003"),
        ("mse", "MSE", "0.075", "0.006"),
        ("mae", "MAE", "0.152", "0.004"),
    ]:
        row(name, published, [fitted.scores[metric]])
        ours = f"{folded.scores[metric]:.3f} ± {folded.standard_errors[metric]:.3f}"
        text_row(f"{name}, 10 folds ± standard error", f"{published} ± {error}", ours)

    plot.fitted_line(line, x, y, path=run.out / "proteins-line.png")
    plot.learning_curves(line, log_x=True, log_y=True, path=run.out / "proteins-loss.png")
    plot.loss_surface(x, y, descent, path=run.out / "proteins-surface.png")
    plot.loss_contours(x, y, descent, path=run.out / "proteins-contours.png")


def first_look(run, X, y):
    plot.histogram(y, path=run.out / "solubility-histogram.png")
    plot.pairs(X, y, path=run.out / "solubility-pairs.png")
    plot.features_against_target(X, y, top=X.width, path=run.out / "solubility-features.png")
    plot.correlations(X, path=run.out / "solubility-correlations.png")
    kept = rownet.CorrelationFilter(0.8).fit(X).get_feature_names_out()
    print(f"\nNo pair of these {len(kept)} columns reaches |r| 0.8: {', '.join(kept)}.")


def linear_models(run, X, y):
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.8, random_state=1)
    baselines = rownet.fit_and_score(
        NetRegressor(**LINE), X_train, y_train, test=(X_test, y_test), baselines="linear", alpha=0.2
    ).baselines
    table("solubility, trained on a fifth, R²")
    weights = {}
    for name, published in [("least_squares", "0.468"), ("lasso", "0.420"), ("ridge", "0.467")]:
        label = name.replace("_", " ")
        row(label, published, [baselines[name].scores["r2"]])
        weights[label] = baselines[name].coefficients[y.name].standardised
    plot.coefficients(weights, path=run.out / "solubility-coefficients.png")


def networks(run, X, y):
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42)
    # The test rows draw the validation curve. They choose nothing: the last weights are kept.
    models = [
        NetRegressor(**NETWORK, random_state=seed).fit(X_train, y_train, X_val=X_test, y_val=y_test)
        for seed in run.seeds
    ]
    table("solubility, networks")
    for rows, X_part, y_part, r2, mae in [
        ("training rows", X_train, y_train, "0.76", "0.85"),
        ("held-out rows", X_test, y_test, "", ""),
    ]:
        row(f"17-32-5-1, R² on {rows}", r2, [each.score(X_part, y_part) for each in models])
        errors = [mean_absolute_error(y_part, each.predict(X_part)) for each in models]
        row(f"17-32-5-1, MAE on {rows}", mae, errors)
    defaults = (NetRegressor(random_state=seed).fit(X_train, y_train) for seed in run.default_seeds)
    row("default preset, held-out R²", "0.76", [each.score(X_test, y_test) for each in defaults])
    if not run.seeds:
        return

    small = NetRegressor(preset="plain", hidden=(10, 8), activation=("relu", "tanh"), max_epochs=1)
    small.fit(X[:, :4], y)
    for name, published, model in [("17-32-5-1", 747, models[0]), ("4-10-8-1", 147, small)]:
        count = sum(layer.n_parameters for layer in model.model_.layers())
        text_row(f"{name}, parameters", published, count)
    plot.learning_curves(models[0], path=run.out / "solubility-loss.png")

    network = NetRegressor(**NETWORK, validation_fraction=0)
    held = rownet.cross_validate(network, X, y, baselines="constant").predictions
    plot.predicted_against_true(
        y, held.predicted, folds=held.folds, path=run.out / "solubility-folds.png"
    )


if __name__ == "__main__":
    run = start(__doc__)
    molecules = rownet.read_table(run.data / "solubility.csv")
    X, y = molecules[:, "MolWt":], molecules["Solubility"]
    if run.seeds:
        proteins(run)
        first_look(run, X, y)
        linear_models(run, X, y)
    networks(run, X, y)
