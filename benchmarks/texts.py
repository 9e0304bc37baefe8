"""Raw messages, in bulk and one at a time."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import pusu
from benchmarks.timing import Call, Result, physical_limit, race, require, traced
from pusu.metrics import brier_score

CHECKED = 20_000  # messages on which the answers are compared


def messages(rows: int, vocabulary: int = 50_000, seed: int = 0) -> tuple[list[str], np.ndarray]:
    """Of 30 Zipf words each. In one class, some words give way to their neighbours."""
    rng = np.random.default_rng(seed)
    shares, y = np.cumsum(1 / np.arange(1, vocabulary)), rng.integers(0, 2, rows)
    drawn = np.searchsorted(shares / shares[-1], rng.random((rows, 30)))
    drawn |= y[:, None] * (rng.random(drawn.shape) < 0.3)
    words = np.array([f"w{at}" for at in range(vocabulary + 1)], object)
    return [" ".join(row) for row in words[drawn]], y


def bulk() -> Iterator[Result]:
    (texts, y), (later, truth) = messages(200_000), messages(200_000, seed=1)
    limit = physical_limit(sum(map(len, texts)), 0)
    for ours, longest, goal in ((pusu.ClassicNB(), 1, 12), (pusu.NaiveBayes(), 3, 5)):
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
    each = 30 if make is pusu.ClassicNB else 87  # tokens in a message of distinct words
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
