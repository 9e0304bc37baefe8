"""Seeded tables and texts whose truth is known."""

import warnings
from contextlib import contextmanager

import numpy as np
import pandas as pd

from pusu import PusuWarning


@contextmanager
def without_notices():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PusuWarning)
        yield


def churn(rows, seed=0):
    """Rows with a repeated column, an interaction, gaps and noise, and each row's true chance."""
    rng = np.random.default_rng(seed)
    tenure, charges = rng.gamma(2, 12, rows), rng.normal(70, 20, rows)
    contract = rng.choice(["monthly", "yearly", "two years"], rows, p=[0.5, 0.3, 0.2])
    paperless = rng.random(rows) < 0.6
    log_odds = 0.3 - tenure / 20 + 1.2 * (contract == "monthly")
    log_odds += np.where(paperless, 1, -1) * (charges - 70) / 15
    chance = 1 / (1 + np.exp(-log_odds))
    table = pd.DataFrame(
        {
            "tenure": tenure,
            "tenure_days": tenure * 30 + rng.normal(0, 5, rows),
            "charges": np.where(rng.random(rows) < 0.03, np.nan, charges),
            "contract": contract,
            "paperless": paperless,
            "colour": rng.choice(["red", "green", "blue"], rows),
            "churn": np.where(rng.random(rows) < chance, "yes", "no"),
        }
    )
    return table, chance


def messages(rows, seed=0):
    """Texts and labels. Spam leans to other words, and its words come in pairs."""
    rng = np.random.default_rng(seed)
    spam = rng.random(rows) < 0.3
    common = [f"word{at}" for at in range(150)]
    texts = []
    for is_spam in spam:
        words = list(rng.choice(common, rng.integers(4, 12)))
        for _ in range(rng.poisson(1.5)):
            telling = ["free prize", "免费中奖", "win cash"], ["see you", "明天开会", "at lunch"]
            words.append(rng.choice(telling[int(is_spam == (rng.random() < 0.1))]))
        texts.append(" ".join(words))
    return texts, np.where(spam, "spam", "ham")


def every_kind(rows, seed=0):
    """A column for each distribution, three classes, and gaps everywhere."""
    rng = np.random.default_rng(seed)
    code = rng.integers(0, 3, rows)
    words = np.array(["red fox", "blue sky", "红色 狐狸", "green tree", "fox", "sky tree"])
    table = pd.DataFrame(
        {
            "gaussian": rng.normal(code, 1 + code / 2),
            "lognormal": rng.lognormal(code / 2, 0.7),
            "kernel": rng.normal(code * rng.choice([-2, 2], rows)),
            "poisson": rng.poisson(1 + code).astype(float),
            "bernoulli": (rng.random(rows) < 0.2 + code / 4).astype(float),
            "draws_a": rng.poisson(1 + code).astype(float),
            "draws_b": rng.poisson(3 - code).astype(float),
            "categorical": np.array(list("abcde"), object)[code + rng.integers(0, 3, rows)],
            "words": [" ".join(words[first + rng.integers(0, 4, 3)]) for first in code],
            "word_set": [" ".join(words[first + rng.integers(0, 4, 2)]) for first in code],
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(code * 90 + rng.integers(0, 400, rows), "D"),
        }
    )
    table = table.mask(rng.random(table.shape) < 0.05)
    return table.assign(label=np.array(["x", "y", "z"])[code])


DISTRIBUTIONS = {
    "gaussian": "gaussian",
    "lognormal": "lognormal",
    "kernel": "kernel",
    "poisson": "poisson",
    "bernoulli": "bernoulli",
    "draws_a": "multinomial",
    "draws_b": "multinomial",
    "categorical": "categorical",
    "words": "multinomial",
    "word_set": "bernoulli",
    "day": "date",
}
TEXT_COLUMNS = {"words": "text", "word_set": "text"}
