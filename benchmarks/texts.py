"""Raw messages, in bulk and one at a time."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import pusu
from benchmarks.timing import Call, Result, physical_limit, race, require, traced
from pusu.metrics import brier_score

CHECKED = 20_000  # messages on which the answers are compared


def messages(
    rows: int, vocabulary: int = 50_000, seed: int = 0, words: int = 30
) -> tuple[list[str], np.ndarray]:
    """Of Zipf-distributed words. In one class, some words give way to their neighbours."""
    rng = np.random.default_rng(seed)
    shares, y = np.cumsum(1 / np.arange(1, vocabulary)), rng.integers(0, 2, rows)
    drawn = np.searchsorted(shares / shares[-1], rng.random((rows, words)))
    drawn |= y[:, None] * (rng.random(drawn.shape) < 0.3)
    spellings = np.array([f"w{at}" for at in range(vocabulary + 1)], object)
    return [" ".join(row) for row in spellings[drawn]], y


def bulk() -> Iterator[Result]:
    (texts, y), (later, truth) = messages(200_000), messages(200_000, seed=1)
    limit = physical_limit(sum(map(len, texts)), 0)
    for ours, longest, goal in ((pusu.ClassicNB(), 1, 12), (pusu.NaiveBayes(), 2, 5)):
        peer = make_pipeline(CountVectorizer(ngram_range=(1, longest)), MultinomialNB())
        name = f"{type(ours).__name__} 200k messages, 1- to {longest}-grams"
        fits = [partial(clf.fit, texts, y) for clf in (ours, peer)]
        yield Result(f"{name} fit", *race(*fits), goal, limit, traced(fits[0])[1])
        found, size = traced(partial(ours.predict_proba, later))
        theirs = peer.predict_proba(later[:CHECKED])
        if longest == 1:
            require(np.abs(found[:CHECKED] - theirs).max() < 1e-9, "single words")
        else:
            scores = [brier_score(truth[:CHECKED], each) for each in (found[:CHECKED], theirs)]
            require(scores[0] < scores[1], "the tuned model should score better")
        times = race(*(partial(clf.predict_proba, later) for clf in (ours, peer)))
        yield Result(f"{name} predict_proba", *times, goal, limit, size)


def _learner(make: Any, tokens: int) -> Call:
    """Learns and scores 200 messages, so that the occasional merging of counts is timed too."""
    each = 30 if make is pusu.ClassicNB else 59  # tokens in a message of distinct words
    rows = tokens // each
    texts = [" ".join(f"w{30 * row + at}" for at in range(30)) for row in range(rows)]
    repeats = -(-50_000 // rows)  # past the size at which a model is planned anew as it grows
    model = make().fit(texts * repeats, [row % 2 for row in range(rows)] * repeats).model_
    stream = cycle(zip(*messages(2000), strict=True))

    def learn() -> None:
        for _ in range(200):
            text, label = next(stream)
            model.update([text], [label]).predict_proba([text])

    return learn


def online() -> Iterator[Result]:
    hashing, peer = HashingVectorizer(alternate_sign=False), MultinomialNB()
    (text,), label = messages(1)

    def theirs() -> None:
        peer.partial_fit(hashing.transform([text]), label, classes=[0, 1])
        peer.predict_proba(hashing.transform([text]))

    for make in (pusu.ClassicNB, pusu.NaiveBayes):
        small, large = _learner(make, 10_000), _learner(make, 1_000_000)
        name = f"{make.__name__} learn one, score one, 1M tokens"
        ours, hashed = race(large, theirs)
        yield Result(name, ours / 200, hashed, 5)
        yield Result(f"{name} against 10k", *(time / 200 for time in race(large, small)), 0.7)


def one_text() -> Iterator[Result]:
    """`predict_one` on 300 short texts in turn. fastText takes part if it is installed."""
    texts, y = messages(5000, words=15)
    later, _ = messages(300, seed=1, words=15)
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, y)
    peers = [("scikit-learn", 8.0, lambda text: pipeline.predict_proba([text]))]
    if find_spec("fasttext"):
        peers.append(("fastText", 0.5, _fasttext(texts, y)))
    else:
        print("fastText is not installed, so it is left out.", file=sys.stderr)

    def in_turn(predict: Any) -> Call:
        return lambda: [predict(text) for text in later]

    for classic in (False, True):
        model = pusu.train({"text": texts, "y": y}, "y", classic=classic)
        ours = in_turn(lambda text, model=model: model.predict_one({"text": text}))
        answers = np.array([list(answer.values()) for answer in ours()])
        require(np.abs(answers - model.predict_proba(later)).max() < 1e-9, "one text")
        for peer, goal, predict in peers:
            name = f"{'classic' if classic else 'tuned'} predict_one, a text, against {peer}"
            times = (time / len(later) for time in race(ours, in_turn(predict)))
            yield Result(name, *times, goal)


def _fasttext(texts: list[str], y: np.ndarray) -> Any:
    """Return a function from a text to all its probabilities, by fastText on its defaults."""
    import fasttext

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "train.txt"
        lines = (f"__label__{label} {text}\n" for text, label in zip(texts, y, strict=True))
        path.write_text("".join(lines))
        # With under ten threads, fastText 0.9.3 may fail on a NaN.
        model = fasttext.train_supervised(str(path), thread=12, verbose=0)
    # Its binding is called directly, since the wrapper for one text fails under NumPy 2.
    return lambda text: model.f.predict(text + "\n", -1, 0.0, "strict")
