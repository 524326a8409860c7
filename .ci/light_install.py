"""Check that the wheel predicts with only NumPy and safetensors beside it.

python .ci/light_install.py save FOLDER     # in a full environment
python .ci/light_install.py check FOLDER    # in the light one
"""

import sys
from datetime import date, timedelta
from importlib.metadata import distributions
from pathlib import Path

import numpy as np

import rownet

WORDS = ["late", "broken", "fine", "sturdy", "quick", "the", "parcel", "was", "and", "box"]


def orders() -> list[dict]:
    """Rows with every role, and some blanks."""
    rng = np.random.default_rng(0)
    return [
        {
            "weight": None if row % 17 == 0 else rng.normal(),
            "town": f"town {row % 20}",
            "day": str(date(2020, 1, 1) + timedelta(int(rng.integers(900)))),
            "remark": " ".join(rng.choice(WORDS, 8)),
        }
        for row in range(300)
    ]


def answers(folder: Path) -> dict[str, np.ndarray]:
    prices, returns = (rownet.load(folder / f"{name}.rownet") for name in ("prices", "returns"))
    rows = orders()
    return {
        "values": prices.predict(rows),
        "one row": prices.predict(rows[0]),
        "quantiles": prices.predict_quantiles(rows, [0.1, 0.9]),
        "probabilities": returns.predict_proba(rows),
        "representation": returns.transform(rows),
        "contributions": returns.explain(rows[:5]).values,
    }


def save(folder: Path) -> None:
    rows = orders()
    y = np.array([(row["weight"] or 0) + row["remark"].count("late") for row in rows])
    settings = {"preset": "fast", "columns": {"remark": "text"}}
    rownet.NetRegressor(**settings).fit(rows, y).save(folder / "prices.rownet")
    rownet.NetClassifier(**settings).fit(rows, y > 1).save(folder / "returns.rownet")
    np.savez(folder / "answers.npz", **answers(folder))


def check(folder: Path) -> None:
    installed = {each.name for each in distributions()}
    assert installed == {"numpy", "rownet", "safetensors"}, installed
    expected = np.load(folder / "answers.npz")
    for name, found in answers(folder).items():
        np.testing.assert_allclose(found, expected[name], atol=1e-4, err_msg=name)
    print("The light install predicts as the full one does.")


if __name__ == "__main__":
    {"save": save, "check": check}[sys.argv[1]](Path(sys.argv[2]))
