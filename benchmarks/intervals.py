"""How often the default preset's prediction intervals hold the truth, on the suite's test rows.

python benchmarks/intervals.py DATA_FOLDER
"""

import argparse
import math
from pathlib import Path

from suite import suite

from rownet import NetRegressor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the folder that holds suite/manifest.json")
    parser.add_argument("--coverage", type=float, default=0.9)
    arguments = parser.parse_args()
    asked = arguments.coverage

    print("| table | test rows | coverage | sampling noise | mean width / target's sd |")
    print("|---|--:|--:|--:|--:|")
    for case in suite(arguments.folder):
        if case.task != "regression":
            continue
        model = NetRegressor().fit(case.X_train, case.y_train)
        lower, upper = model.predict_interval(case.X_test, asked)
        covered = ((lower <= case.y_test) & (case.y_test <= upper)).mean()
        # Both the residuals that set the width and the rows that test it are samples.
        noise = 1.96 * math.sqrt(asked * (1 - asked) * (1 / len(case.y_train) + 1 / len(lower)))
        width = (upper - lower).mean() / case.y_test.std()
        print(f"| {case.name} | {len(lower):,} | {covered:.1%} | ±{noise:.1%} | {width:.2f} |")


if __name__ == "__main__":
    main()
