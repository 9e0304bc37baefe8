"""Brier scores of pusu and of scikit-learn's classifiers over a folder of tables.

    python benchmarks/quality.py DIR [--peers SCORES.csv] [--only NAME ...] [--holdout]
                                 [--vary CONSTANT=VALUE ...]

Each file is Parquet, or CSV in UTF-8 with a header and empty cells for missing. The last column is
the label, and a file with one other column is text. Folds are StratifiedKFold(5, shuffle=True,
random_state=0), or with --holdout one stratified quarter. The score is that of the out-of-fold
probabilities, summed over classes. The summary against a peer is the geometric mean of
(ours + 0.001) / (peer + 0.001).
"""

import argparse
import time
import warnings
from ast import literal_eval
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

import pusu
from pusu.evaluation.comparison.baselines import logistic_regression
from pusu.kernels.arrays import softmax
from pusu.tuned.constants import varied

Forecaster = Callable[[pd.DataFrame, np.ndarray, pd.DataFrame], np.ndarray]
Folds = Sequence[Sequence[np.ndarray]]  # the training rows and the test rows of each


def numbers_and_categories(table: pd.DataFrame) -> tuple[list[str], list[str]]:
    numbers = list(table.select_dtypes("number"))
    return numbers, [name for name in table if name not in numbers]


def as_strings(table: pd.DataFrame) -> pd.DataFrame:
    """Missing becomes a category of its own."""
    categories = numbers_and_categories(table)[1]
    return table.assign(**{name: table[name].map(str) for name in categories})


def ours(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    return pusu.NaiveBayes().fit(train, y).predict_proba(test)


def mixed_nb(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    (numbers, categories), train, test = (
        numbers_and_categories(train),
        *map(as_strings, (train, test)),
    )
    prior = np.log(np.unique(y, return_counts=True)[1] / len(y))
    scores = np.tile(prior, (len(test), 1))
    if numbers:
        imputer = SimpleImputer(strategy="median").fit(train[numbers])
        gaussian = GaussianNB().fit(imputer.transform(train[numbers]), y)
        scores += gaussian.predict_joint_log_proba(imputer.transform(test[numbers])) - prior
    if categories:
        encoder = OrdinalEncoder().fit(pd.concat([train, test])[categories])
        categorical = CategoricalNB(min_categories=list(map(len, encoder.categories_)))
        categorical.fit(encoder.transform(train[categories]), y)
        scores += categorical.predict_joint_log_proba(encoder.transform(test[categories])) - prior
    return softmax(scores)


def logistic(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    numbers, categories = numbers_and_categories(train)
    scaled = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (scaled, numbers), (OneHotEncoder(handle_unknown="ignore"), categories)
    )
    model = make_pipeline(columns, logistic_regression(1, max_iter=2000))
    return model.fit(as_strings(train), y).predict_proba(as_strings(test))


def boosting(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    numbers, categories = numbers_and_categories(train)
    numbers = [name for name in numbers if train[name].notna().any()]
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, max_categories=250)
    columns = make_column_transformer((codes, categories), ("passthrough", numbers))
    trees = HistGradientBoostingClassifier(
        categorical_features=list(range(len(categories))) or None, random_state=0
    )
    return make_pipeline(columns, trees).fit(as_strings(train), y).predict_proba(as_strings(test))


def on_text(vectorizer: type, longest: int, classifier: Any, **options: Any) -> Forecaster:
    def forecast(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
        texts, later = (rows.iloc[:, 0].fillna("") for rows in (train, test))
        chinese = texts.str.contains("[\u4e00-\u9fff]").mean() > 0.5
        tokens = vectorizer(
            analyzer="char" if chinese else "word", ngram_range=(1, longest), **options
        )
        return make_pipeline(tokens, classifier).fit(texts, y).predict_proba(later)

    return forecast


TABLE_PEERS = {"sklearn_nb": mixed_nb, "logistic": logistic, "boosting": boosting}
TEXT_PEERS = {
    "sklearn_nb": on_text(CountVectorizer, 2, MultinomialNB()),
    "logistic": on_text(
        TfidfVectorizer, 3, logistic_regression(1 / 30, max_iter=2000), sublinear_tf=True
    ),
}


def read_table(path: Path) -> pd.DataFrame:
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def folds_of(y: np.ndarray, holdout: bool) -> Folds:
    rows = np.arange(len(y))
    if holdout:
        return [train_test_split(rows, test_size=0.25, stratify=y, random_state=0)]
    return list(StratifiedKFold(5, shuffle=True, random_state=0).split(rows, y))


def out_of_fold(
    forecast: Forecaster, table: pd.DataFrame, y: np.ndarray, folds: Folds
) -> np.ndarray:
    """Return the probabilities of each fold's test rows, one fold after another."""
    classes, by_fold = np.unique(y), []
    for train, test in folds:
        by_fold.append(np.zeros((len(test), len(classes))))
        seen = np.isin(classes, y[train])
        by_fold[-1][:, seen] = forecast(table.iloc[train], y[train], table.iloc[test])
    return np.vstack(by_fold)


def print_calibration(stated: np.ndarray, happened: np.ndarray) -> None:
    pooled = pd.DataFrame({"stated": stated, "observed": happened})
    tenths = pooled.groupby(np.minimum(stated * 10, 9).astype(int) / 10).mean()
    print("\nPooled over all rows and classes, by tenth of the probability range:")
    print(tenths.round(4).to_string())
    print(f"Largest gap: {(tenths['stated'] - tenths['observed']).abs().max():.4f}")
    if (sure := stated >= 0.99).any():
        print(f"Answers of 99% or more: {sure.sum():,}, of which {happened[sure].mean():.2%} right")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--peers", type=Path, help="scores by name and peer, in place of running them"
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these data sets alone")
    parser.add_argument("--holdout", action="store_true", help="one split, for large tables")
    parser.add_argument(
        "--vary", nargs="+", default=[], metavar="CONSTANT=VALUE", help="of tuned/constants.py"
    )
    arguments = parser.parse_args()
    changes = dict(change.split("=") for change in arguments.vary)
    paths = sorted([*arguments.folder.glob("*.csv"), *arguments.folder.glob("*.parquet")])
    paths = [path for path in paths if path.stem in (arguments.only or [path.stem])]
    if not paths:
        parser.error(f"{arguments.folder} holds no such CSV or Parquet file")
    warnings.simplefilter("ignore")
    scores: dict[str, dict[str, float]] = {}
    stated, happened = [], []
    for path in paths:
        table = read_table(path)
        table, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
        folds = folds_of(y, arguments.holdout)
        outcomes = np.concatenate([y[test] for _, test in folds])[:, None] == np.unique(y)
        is_text = table.shape[1] == 1 and table.select_dtypes("number").empty
        peers = {} if arguments.peers else TEXT_PEERS if is_text else TABLE_PEERS
        briers, line = scores.setdefault(path.stem, {}), f"{path.stem:16}"
        for name, forecast in {"pusu": ours, **peers}.items():
            start = time.perf_counter()
            with varied(**{name: literal_eval(value) for name, value in changes.items()}):
                probabilities = out_of_fold(forecast, table, y, folds)
            seconds = (time.perf_counter() - start) / len(folds)
            briers[name] = ((probabilities - outcomes) ** 2).sum(axis=1).mean()
            line += f"  {name} {briers[name]:.5f} ({seconds:5.2f} s a fold)"
            if name == "pusu":
                stated.append(probabilities.ravel())
                happened.append(outcomes.ravel())
        print(line, flush=True)
    summary = pd.DataFrame(scores).T
    if arguments.peers:
        summary = summary.join(pd.read_csv(arguments.peers, index_col=0)).dropna(axis=1, how="all")
    print()
    for peer in summary.columns[1:]:
        ratios = ((summary["pusu"] + 0.001) / (summary[peer] + 0.001)).dropna()
        mean, worse = np.exp(np.log(ratios).mean()), (ratios > 1).sum()
        worst = f"at most {ratios.max():.2f} ({ratios.idxmax()})"
        print(f"Against {peer:20} {mean:.3f}; worse on {worse} of {len(ratios)}, {worst}")
    print_calibration(np.concatenate(stated), np.concatenate(happened))


if __name__ == "__main__":
    main()
