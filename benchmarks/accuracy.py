"""Error and fit time of rownet's presets and of peers, as multiples of default CatBoost's.

    python benchmarks/accuracy.py FOLDER [--models fast default best bagged AutoGluon] [--splits 3]

FOLDER holds manifest.json and its tables. Each model fits them all in one process on one core,
from an empty compile cache. Compiling is counted, and imports are not. `bagged` is CatBoost,
bagged to the time that `default` took.
"""

import argparse
import json
import multiprocessing
import os
import time
from pathlib import Path
from statistics import fmean, geometric_mean, median
from tempfile import TemporaryDirectory

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

from peers import AutoGluon, BaggedCatBoost, CatBoost
from suite import REGRESSIONS, Case, tables

import rownet.estimators
import rownet.training.compiled

PEER = "CatBoost"
COLOURS = {
    "fast": "#56B4E9",
    "default": "#0072B2",
    "best": "#D55E00",
    "bagged": "#999999",
    "AutoGluon": "#009E73",
}
ERROR, SECONDS = 0, 1


def start_worker(cache: str) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["ROWNET_CACHE"] = cache


def measure(case: Case, name: str, so_far: dict, args: argparse.Namespace) -> tuple[float, float]:
    if name == "AutoGluon":
        model = AutoGluon(case.task, args.autogluon_python, args.time_limit)
        seconds = model.fit_and_predict(case.X_train, case.y_train, case.X_test)
        return case.error(model), seconds
    if name == PEER:
        model = CatBoost(case.task)
    elif name == "bagged":
        model = BaggedCatBoost(case.task, so_far["default"][SECONDS] / so_far[PEER][SECONDS])
    else:
        kind = rownet.NetRegressor if case.task in REGRESSIONS else rownet.NetClassifier
        model = kind(preset=name, time_limit=args.time_limit if name == "best" else None)
    began = time.perf_counter()
    model.fit(case.X_train, case.y_train)
    seconds = time.perf_counter() - began
    return case.error(model), seconds


def ratios(results: dict, name: str) -> tuple[list[float], list[float]]:
    """For each table: the mean error over its splits, and the time of the first, which compiles."""
    errors, times = [], []
    for splits in results.values():
        errors.append(fmean(each[name][ERROR] / each[PEER][ERROR] for each in splits))
        times.append(splits[0][name][SECONDS] / splits[0][PEER][SECONDS])
    return errors, times


def draw(results: dict, names: list[str], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    ax = figure.subplots()
    ax.axhline(1, color="0.6", lw=0.8)
    ax.axvline(1, color="0.6", lw=0.8)
    ax.plot(1, 1, "kD", ms=8, label=PEER)
    for name in names:
        errors, times = ratios(results, name)
        ax.plot(times, errors, "o", ms=4, alpha=0.5, color=COLOURS[name])
        middle = geometric_mean(times), geometric_mean(errors)
        label = f"{PEER}, bagged" if name == "bagged" else name
        ax.plot(*middle, "o", ms=12, mec="black", color=COLOURS[name], label=label)
    ax.set(xscale="log", xlabel="fit time ÷ CatBoost's", ylabel="error ÷ CatBoost's")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set_title("Small dots: one table each. Large dots: geometric means.", fontsize=10)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=110)


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", default=["default"], choices=COLOURS)
    parser.add_argument("--tables", nargs="+", help="only those with these names")
    parser.add_argument("--splits", type=int, default=1)
    parser.add_argument("--time-limit", type=float, default=60, help="for best and AutoGluon")
    parser.add_argument("--autogluon-python", type=Path, help="in an environment that has it")
    parser.add_argument("--several-targets", action="store_true", help="those tables instead")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--results", type=Path, help="a JSON file to keep them in and resume from")
    args = parser.parse_args()
    args.models = [name for name in COLOURS if name in args.models]
    if "bagged" in args.models and "default" not in args.models:
        parser.error("bagged needs default, whose time it is given")
    if "AutoGluon" in args.models and not args.autogluon_python:
        parser.error("AutoGluon needs --autogluon-python")
    return args


def main() -> None:
    args = parse()
    kept = json.loads(args.results.read_text()) if args.results and args.results.exists() else {}
    results: dict[str, list[dict]] = {}
    headings = [f"{name} {what}" for name in args.models for what in ("error", "time")]
    row("table", f"{PEER} error", f"{PEER} s", *headings)
    row("---", *["--:"] * (2 + len(headings)))
    splits = [list(tables(args.folder, seed, args.several_targets)) for seed in range(args.splits)]
    chosen = list(zip(*splits, strict=True))
    if args.tables:
        chosen = [cases for cases in chosen if cases[0].name in args.tables]
    for name in (PEER, *args.models):
        # Forked before anything has been fitted, so each model starts with imports and no more.
        with multiprocessing.get_context("fork").Pool(1) as pool, TemporaryDirectory() as cache:
            pool.apply(start_worker, (cache,))
            for cases in chosen:
                for seed, case in enumerate(cases):
                    measured = kept.setdefault(case.name, {}).setdefault(str(seed), {})
                    if name not in measured:
                        measured[name] = pool.apply(measure, (case, name, measured, args))
                    if args.results:
                        args.results.write_text(json.dumps(kept))
    for first, *_ in chosen:
        results[first.name] = own = [kept[first.name][str(seed)] for seed in range(args.splits)]
        cells = [each[0] for name in args.models for each in ratios({first.name: own}, name)]
        error, seconds = own[0][PEER]
        row(first.name, f"{error:.5g}", f"{seconds:.1f}", *(f"{each:.2f}" for each in cells))
    for label, summary in {
        "geometric mean": geometric_mean,
        "median": median,
        "worst": max,
    }.items():
        cells = [summary(each) for name in args.models for each in ratios(results, name)]
        row(f"**{label}**", "", "", *(f"**{each:.3f}**" for each in cells))
    if args.plot:
        draw(results, args.models, args.plot)


if __name__ == "__main__":
    main()
