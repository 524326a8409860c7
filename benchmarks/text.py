"""What reading text gains and costs, beside skrub's pipeline and TF-IDF with a linear model.

    python benchmarks/text.py tables FOLDER [--preset default] [--tables NAME ...]
    python benchmarks/text.py reviews [--rows 100000] [--words 100] [--classes 0]
    python benchmarks/text.py cells

`tables` needs skrub, and a FOLDER whose manifest.json lists each table's `text` columns. Its
seconds are those of the processor, on one core, once each program has been compiled. `reviews`
fits generated reviews on all cores. `cells` times ever longer cells.
"""

import argparse
import json
import resource
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, QuantileTransformer
from suite import Case, tables
from threadpoolctl import threadpool_limits

import rownet

VOCABULARY = 30_000


def tf_idf(case: Case, texts: list[str]):
    """Words and pairs, one-hot categories and ranked numbers, with a penalty from three folds."""
    others = case.X_train.drop(columns=texts)
    labels = list(others.select_dtypes(exclude=["number", "datetime"]))
    spelled = FunctionTransformer(lambda cells: cells.fillna("").astype(str))
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    ranks = make_pipeline(SimpleImputer(add_indicator=True), QuantileTransformer(n_quantiles=100))
    features = make_column_transformer(
        *((make_pipeline(spelled, words), name) for name in texts),
        (make_pipeline(spelled, OneHotEncoder(handle_unknown="ignore")), labels),
        (ranks, list(others.select_dtypes("number"))),
    )
    if case.task == "regression":
        return make_pipeline(features, GridSearchCV(Ridge(), {"alpha": [0.1, 0.3, 1, 3]}, cv=3))
    grid, model = {"C": [0.3, 1, 3, 10]}, LogisticRegression(max_iter=500)
    return make_pipeline(features, GridSearchCV(model, grid, cv=3, scoring="neg_log_loss"))


def measure(model, case: Case) -> tuple[float, float]:
    began = time.process_time()
    model.fit(case.X_train, case.y_train)
    seconds = time.process_time() - began
    return case.error(model), seconds


def on_tables(args: argparse.Namespace) -> None:
    from skrub import tabular_pipeline

    manifest = json.loads((args.folder / "manifest.json").read_text())
    texts, results = {each["name"]: each.get("text", []) for each in manifest}, []
    print("| table | error ÷ the better peer's | the same, as categories | added time ÷ skrub's |")
    print("|---|--:|--:|--:|")
    for case in tables(args.folder):
        if args.tables and case.name not in args.tables:
            continue
        regression = case.task == "regression"
        kind = rownet.NetRegressor if regression else rownet.NetClassifier
        skrub, skrub_time = measure(
            tabular_pipeline("regressor" if regression else "classifier"), case
        )
        peer = min(skrub, measure(tf_idf(case, texts[case.name]), case)[0])
        read = [each.name for each in rownet.explore(case.X_train).columns if each.role == "text"]
        runs = []
        for columns in ({}, dict.fromkeys(read, "category")):
            model = kind(preset=args.preset, columns=columns, random_state=0, n_jobs=1)
            runs.append([measure(model, case) for _ in range(2)][-1])
        (error, seconds), (error_without, seconds_without) = runs
        results.append((error / peer, error_without / peer))
        figures = *results[-1], (seconds - seconds_without) / skrub_time
        print(f"| {case.name} |", " | ".join(f"{each:.2f}" for each in figures), "|", flush=True)
    means = [geometric_mean(each) for each in zip(*results, strict=True)]
    print(f"| **geometric mean** | **{means[0]:.3f}** | **{means[1]:.3f}** | |")


def reviews(n_rows: int, n_words: int, seed: int) -> tuple[dict, np.ndarray]:
    """Made-up words with Zipf's frequencies. One in 30 moves the rating. R² can reach 0.8."""
    language, rng = np.random.default_rng(0), np.random.default_rng(seed)
    letters = np.array(list("etaoinshrdlcumwfgypb"))
    words = ["".join(language.choice(letters, n)) for n in language.integers(2, 10, VOCABULARY)]
    chances = 1 / np.arange(3, VOCABULARY + 3)
    chances /= chances.sum()
    effects = language.normal(size=VOCABULARY) * (language.random(VOCABULARY) < 1 / 30)
    effects -= effects @ chances
    effects /= np.sqrt(n_words * effects**2 @ chances)
    cells, ratings = [], []
    for start in range(0, n_rows, 1000):
        drawn = rng.choice(VOCABULARY, (min(1000, n_rows - start), n_words), p=chances)
        cells += [" ".join([words[at] for at in row]) for row in drawn.tolist()]
        ratings.append(effects[drawn].sum(axis=1) + rng.normal(0, 0.5, len(drawn)))
    return {"review": cells, "price": rng.random(n_rows)}, np.concatenate(ratings)


def on_reviews(args: argparse.Namespace) -> None:
    (X, y), (X_new, y_new) = reviews(args.rows, args.words, 1), reviews(5000, args.words, 2)
    model = rownet.NetClassifier() if args.classes else rownet.NetRegressor()
    if args.classes:
        edges = np.quantile(y, np.arange(1, args.classes) / args.classes)
        y, y_new = np.searchsorted(edges, y), np.searchsorted(edges, y_new)
    began, processor = time.perf_counter(), time.process_time()
    model.fit(X, y)
    print(
        f"fit: {time.perf_counter() - began:.0f} s; {time.process_time() - processor:.0f} s of CPU"
    )
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    began = time.process_time()
    score = model.score(X_new, y_new)
    print(f"score: {score:.3f}, at {len(y_new) / (time.process_time() - began):,.0f} rows a second")
    size = sum(each.nbytes for each in model.model_.encoder.texts["review"].tensors.values())
    print(f"the text's part of the model file: {size / 1e6:.2f} MB")


def on_cells(args: argparse.Namespace) -> None:
    model = rownet.NetRegressor(preset="fast").fit(*reviews(1000, 30, 1))
    for n_words in (150, 1500, 15_000, 150_000):
        row, began = reviews(1, n_words, 2)[0], time.process_time()
        model.predict(row)
        print(f"{len(row['review'][0]):,} characters: {(time.process_time() - began) * 1e3:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(required=True)
    job = jobs.add_parser("tables")
    job.add_argument("folder", type=Path)
    job.add_argument("--preset", default="default")
    job.add_argument("--tables", nargs="+", help="only those with these names")
    job.set_defaults(run=threadpool_limits.wrap(limits=1)(on_tables))
    job = jobs.add_parser("reviews")
    job.add_argument("--rows", type=int, default=100_000)
    job.add_argument("--words", type=int, default=100)
    job.add_argument("--classes", type=int, default=0, help="in place of a rating")
    job.set_defaults(run=on_reviews)
    jobs.add_parser("cells").set_defaults(run=on_cells)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
