"""Error and fit time of rownet's presets beside default CatBoost, on every table of the suite.

    python benchmarks/accuracy.py DATA_FOLDER [--presets fast default best] [--plot FILE]

Each fit has a fresh process, so compiling is counted every time. Imports are not. All fits are
held to one core, except `best`, which gets two.
"""

import argparse
import json
import multiprocessing
import os
import time
from pathlib import Path
from statistics import geometric_mean

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

from peers import CatBoost
from suite import REGRESSIONS, Case, suite

import rownet.estimators
import rownet.training.compiled

PEER = "CatBoost"
COLOURS = {"fast": "#56B4E9", "default": "#0072B2", "best": "#D55E00"}


def measure(case: Case, name: str, time_limit: float) -> tuple[float, float]:
    n_cores = 2 if name == "best" else 1
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:n_cores])
    kind = rownet.NetRegressor if case.task in REGRESSIONS else rownet.NetClassifier
    limit = time_limit if name == "best" else None
    model = CatBoost(case.task) if name == PEER else kind(preset=name, time_limit=limit)
    began = time.perf_counter()
    model.fit(case.X_train, case.y_train)
    seconds = time.perf_counter() - began
    return case.error(model), seconds


def ratios(results: dict, preset: str) -> tuple[list[float], list[float]]:
    """Each table's error and time, as multiples of the peer's."""
    pairs = [(each[preset], each[PEER]) for each in results.values()]
    return [own[0] / peer[0] for own, peer in pairs], [own[1] / peer[1] for own, peer in pairs]


def draw(results: dict, presets: list[str], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    ax = figure.subplots()
    ax.axhline(1, color="0.6", lw=0.8)
    ax.axvline(1, color="0.6", lw=0.8)
    ax.plot(1, 1, "kD", ms=8, label=PEER)
    for preset in presets:
        errors, times = ratios(results, preset)
        ax.plot(times, errors, "o", ms=4, alpha=0.5, color=COLOURS[preset])
        middle = geometric_mean(times), geometric_mean(errors)
        ax.plot(*middle, "o", ms=12, mec="black", color=COLOURS[preset], label=preset)
    ax.set(xscale="log", xlabel="fit time ÷ CatBoost's", ylabel="error ÷ CatBoost's")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set_title("Small dots: one table each. Large dots: geometric means.", fontsize=10)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=110)


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--presets", nargs="+", default=["fast", "default"], choices=COLOURS)
    parser.add_argument("--seed", type=int, default=0, help="of the split")
    parser.add_argument("--time-limit", type=float, default=120, help="for best")
    parser.add_argument("--several-targets", action="store_true", help="those tables instead")
    parser.add_argument("--plot", type=Path, default=Path("error-against-time.png"))
    parser.add_argument(
        "--results", type=Path, help="a JSON file to keep results in and resume from"
    )
    args = parser.parse_args()
    results = json.loads(args.results.read_text()) if args.results and args.results.exists() else {}
    headings = [f"{preset} {what}" for preset in args.presets for what in ("error", "time")]
    row("table", f"{PEER} error", f"{PEER} s", *headings)
    row("---", *["--:"] * (2 + len(headings)))
    # Forked before anything has been fitted, so each child starts with imports and nothing else.
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for case in suite(args.data, args.seed, args.several_targets):
            measured = results.setdefault(case.name, {})
            for name in (PEER, *args.presets):
                if name not in measured:
                    measured[name] = pool.apply(measure, (case, name, args.time_limit))
            if args.results:
                args.results.write_text(json.dumps(results))
            own = [each[0] for p in args.presets for each in ratios({case.name: measured}, p)]
            peer_error, peer_seconds = measured[PEER]
            row(case.name, f"{peer_error:.5g}", f"{peer_seconds:.1f}", *(f"{r:.2f}" for r in own))
    means = [geometric_mean(each) for preset in args.presets for each in ratios(results, preset)]
    row("**geometric mean**", "", "", *(f"**{mean:.3f}**" for mean in means))
    draw(results, args.presets, args.plot)


if __name__ == "__main__":
    main()
