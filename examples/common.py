"""What the walkthroughs share: their arguments, and tables printed as Markdown."""

import argparse
import statistics
from dataclasses import dataclass
from pathlib import Path

DEFAULT_PRESET_SEEDS = 3


@dataclass(frozen=True)
class Run:
    data: Path
    out: Path
    seeds: range
    """For the published recipes. Empty with `--only default`."""
    default_seeds: range
    """For the default preset. Empty with `--only published`."""


def start(description, needs_data=True):
    """Read the command line, make the output folder and say what is about to run."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "data",
        type=Path,
        nargs=None if needs_data else "?",
        default=Path(),
        help="the folder that holds walkthroughs/" if needs_data else "not read",
    )
    parser.add_argument("out", type=Path, help="the folder for plots and other results")
    parser.add_argument(
        "--seeds",
        type=int,
        default=5,
        help=f"how many to average (default 5; at most {DEFAULT_PRESET_SEEDS} for the preset)",
    )
    parser.add_argument(
        "--only",
        choices=["default", "published"],
        help="run only the default preset, or only the published recipes and their plots",
    )
    given = parser.parse_args()
    if given.seeds < 1:
        parser.error("--seeds must be at least 1")
    given.out.mkdir(parents=True, exist_ok=True)
    print(description)
    seeds = range(given.seeds)
    return Run(
        data=given.data / "walkthroughs",
        out=given.out,
        seeds=range(0) if given.only == "default" else seeds,
        default_seeds=range(0) if given.only == "published" else seeds[:DEFAULT_PRESET_SEEDS],
    )


def table(title):
    print(f"\n| {title} | published | rownet |\n|---|---|---|")


def row(name, published, scores, digits=3):
    """The mean of one score for each seed, ± their standard deviation. No seeds, no row."""
    if len(scores):
        spread = f" ± {statistics.stdev(scores):.{digits}f}" if len(scores) > 1 else ""
        text_row(name, published, f"{statistics.fmean(scores):.{digits}f}{spread}")


def text_row(name, published, ours):
    print(f"| {name} | {published} | {ours} |", flush=True)
