"""How often a 90% interval holds the true probability, on simulated tables, and what it costs.

    python benchmarks/intervals.py [KIND...]

docs/details/intervals.md has the results. The tuned model's constants were chosen on `CHOSEN_ON`.
"""

# ruff: noqa: ANN001, ANN201

import sys
import time
import warnings
from functools import partial

import numpy as np
import polars as pl
from scipy import stats
from scipy.special import softmax

import pusu

TABLES = {300: 16, 3000: 8, 30_000: 4}  # how many are drawn, of each number of rows
NEW_ROWS = 1000
fixed = np.random.default_rng  # for a world's own parameters, which no draw changes


def table_of(numbers=(), codes=()):
    columns = {f"x{at}": column for at, column in enumerate(numbers)}
    columns |= {f"c{at}": np.char.add("v", column.astype(str)) for at, column in enumerate(codes)}
    return pl.DataFrame(columns)


def labelled(random, table, scores):
    """Return the table with labels drawn from the scores, and the true probabilities."""
    if scores.ndim == 1:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    truth = softmax(scores, axis=1)
    return table.with_columns(y=(scores + random.gumbel(size=scores.shape)).argmax(axis=1)), truth


def one_number(random, rows):
    x = random.normal(size=(1, rows))
    return labelled(random, table_of(x), 1.2 * x[0])


def numbers(random, rows):
    x = random.normal(size=(4, rows))
    return labelled(random, table_of(x), [1, -0.7, 0.5, 0.3] @ x - 0.5)


def categories(random, rows):
    codes = [random.integers(values, size=rows) for values in (3, 5, 8, 12)]
    effects = fixed(1).normal(0, 0.7, (4, 12))
    return labelled(random, table_of((), codes), sum(map(np.take, effects, codes)) - 0.5)


def noise_columns(random, rows):
    x = random.normal(size=(12, rows))
    codes = random.integers(6, size=(3, rows))
    return labelled(random, table_of(x, codes), x[0] - 0.6 * x[1] + 0.3 * codes[0] - 1.75)


def four_classes(random, rows):
    world = fixed(2)
    x = random.normal(size=(3, rows))
    codes = random.integers(5, size=rows)
    scores = x.T @ world.normal(0, 0.7, (3, 4)) + world.normal(0, 0.6, (5, 4))[codes]
    return labelled(random, table_of(x, [codes]), scores)


def product_of_numbers(random, rows):
    x = random.normal(size=(4, rows))
    return labelled(random, table_of(x), 0.8 * x[0] + 0.8 * x[1] * x[2] - 0.3)


def well_separated(random, rows):
    means = np.array([1.5, 1.2, 1, 1, 0.8])
    x = random.normal(size=(5, rows)) + np.outer(means, random.random(rows) < 0.4)
    return labelled(random, table_of(x), means @ x - means @ means / 2 + np.log(0.4 / 0.6))


def mixed(random, rows):
    x = random.normal(size=(2, rows))
    codes = random.integers(4, size=rows)
    scores = [0.8, -0.5] @ x + np.take([-1.5, -0.7, -0.4, 0.2], codes)
    return labelled(random, table_of(x, [codes]), scores)


def correlated(random, rows):
    x = 0.75 * random.normal(size=rows) + 0.66 * random.normal(size=(6, rows))
    return labelled(random, table_of(x), [0.6, 0.5, 0.4, 0, 0, -0.3] @ x - 1)


def curves(random, rows):
    x = [random.uniform(-3, 3, rows), random.lognormal(size=rows), random.normal(size=rows)]
    x.append(random.poisson(2, rows))
    scores = np.sin(1.3 * x[0]) + 0.6 * np.log(x[1]) + 0.4 * x[2] ** 2 + 0.2 * x[3] - 1.2
    return labelled(random, table_of(x), scores)


def rare_event(random, rows):
    x = random.normal(size=(3, rows))
    codes = random.integers(4, size=rows)
    return labelled(random, table_of(x, [codes]), [0.9, -0.6, 0] @ x + 0.3 * codes - 4)


def rare_categories(random, rows):
    x = random.normal(size=(1, rows))
    codes = random.choice(60, rows, p=softmax(-np.log(np.arange(1, 61))))
    scores = fixed(3).normal(0, 0.8, 60)[codes] + 0.7 * x[0] - 0.5
    return labelled(random, table_of(x, [codes]), scores)


def three_classes(random, rows):
    x = random.normal(size=(2, rows))
    codes = random.integers(4, size=(3, rows))
    effects = fixed(4).normal(0, 0.5, (3, 4, 3))
    scores = sum(effects[at, codes[at]] for at in range(3)) + np.outer(x[0], [0, 0.8, -0.6])
    return labelled(random, table_of(x, codes), scores + np.array([0.5, 0, -0.7]))


def pair_of_categories(random, rows):
    codes = random.integers(4, size=(3, rows))
    scores = fixed(5).normal(0, 0.8, (4, 4))[codes[0], codes[1]] + 0.3 * codes[2] - 0.8
    return labelled(random, table_of((), codes), scores)


def weak_effects(random, rows):
    x = random.normal(size=(10, rows))
    return labelled(random, table_of(x), np.linspace(0.05, 0.3, 10) @ x - 1)


def flags(random, rows):
    codes = (random.random((8, rows)) < np.linspace(0.1, 0.5, 8)[:, None]).astype(int)
    return labelled(random, table_of((), codes), fixed(9).normal(0, 0.8, 8) @ codes - 0.5)


def skewed_numbers(random, rows):
    x = np.array(
        [random.exponential(size=rows), random.uniform(size=rows), random.beta(1, 4, rows)]
    )
    codes = random.integers(6, size=rows)
    scores = [0.7, -1.5, 2.5] @ x + 0.25 * codes - 1.5
    return labelled(random, table_of(x, [codes]), scores)


def thresholds(random, rows):
    x = random.uniform(size=(3, rows))
    return labelled(random, table_of(x), 1.5 * (x[0] > 0.6) - 2 * np.abs(x[1] - 0.5) - 0.3)


def six_classes(random, rows):
    world = fixed(10)
    x = random.normal(size=(2, rows))
    codes = random.integers(3, size=rows)
    scores = x.T @ world.normal(0, 0.8, (2, 6)) + world.normal(0, 0.5, (3, 6))[codes]
    return labelled(random, table_of(x, [codes]), scores)


# In the worlds below, the columns are independent within a class, as the classic model assumes.

SHARES = np.array([0.5, 0.3, 0.2])
LEVELS = fixed(6).uniform(0.5, 1.5, (3, 4))  # classes by columns


def independent(law, random, rows):
    y = random.choice(3, rows, p=SHARES)
    x = law(LEVELS[y]).rvs(random_state=random)
    by_class = law(LEVELS)
    log_density = getattr(by_class, "logpdf", None) or by_class.logpmf
    scores = log_density(x[:, None]).sum(axis=2) + np.log(SHARES)
    return table_of(x.T).with_columns(y=y), softmax(scores, axis=1)


def drawn(outcomes, draws, random, rows):
    """Return each row's class, its counts of the outcomes, and its true probabilities."""
    odds = fixed(7).normal(0, 0.4, (3, outcomes)) - np.log(np.arange(outcomes) + 5)
    shares = softmax(odds, axis=1)
    y = random.choice(3, rows, p=SHARES)
    counts = random.multinomial(draws, shares[y])
    return y, counts, softmax(counts @ np.log(shares).T + np.log(SHARES), axis=1)


def counts_of_draws(random, rows):
    y, counts, truth = drawn(8, 10, random, rows)
    return table_of(counts.T).with_columns(y=y), truth


def texts(random, rows):
    y, counts, truth = drawn(200, 10, random, rows)
    words = ["".join(word) for word in fixed(8).choice(list("abcdefghijklmnop"), (200, 6))]
    lines = [" ".join(random.permutation(np.repeat(words, row))) for row in counts]
    return pl.DataFrame({"x0": lines, "y": y}), truth


def normal(level):
    return stats.norm(2 * level, level)


CHOSEN_ON = [one_number, numbers, categories, noise_columns, four_classes]
CHOSEN_ON += [product_of_numbers, well_separated, mixed, correlated, curves, rare_event]
CHOSEN_ON += [rare_categories, three_classes, pair_of_categories, weak_effects]
HELD_OUT = [flags, skewed_numbers, thresholds, six_classes]
CLASSIC = {
    "gaussian": partial(independent, normal),
    "lognormal": partial(independent, lambda level: stats.lognorm(level, scale=level)),
    "kernel": partial(independent, normal),
    "categorical": partial(independent, lambda level: stats.binom(5, level / 2)),
    "poisson": partial(independent, lambda level: stats.poisson(3 * level)),
    "bernoulli": partial(independent, lambda level: stats.bernoulli(level / 2)),
    "multinomial": counts_of_draws,
}


def seconds(call, table):
    times = []
    for _ in range(3):
        start = time.process_time()
        call(table)
        times.append(time.process_time() - start)
    return min(times)


def measure(name, world, kind=None, classic=False):
    new, truth = world(np.random.default_rng(0), NEW_ROWS)
    columns = kind and dict.fromkeys(new.columns[:-1], kind)
    line = f"| {name} |"
    for rows, tables in TABLES.items():
        covered = []
        for seed in range(tables):
            table, _ = world(np.random.default_rng([rows, seed]), rows)
            model = pusu.train(table, "y", columns=columns, classic=classic, n_jobs=1)
            low, high = model.predict_interval(new)
            covered.append(np.mean((low <= truth) & (truth <= high)))
        line += f" {np.mean(covered):.0%} |"
    ratio = seconds(model.predict_interval, table) / seconds(model.predict_proba, table)
    print(f"{line} {ratio:.1f} |", flush=True)


def main(wanted):
    warnings.simplefilter("ignore")
    cases = {world.__name__: (world,) for world in CHOSEN_ON + HELD_OUT}
    cases["unequal_normals"] = (CLASSIC["gaussian"],)
    cases["text"] = texts, "text"
    cases |= {f"classic_{kind}": (world, kind, True) for kind, world in CLASSIC.items()}
    cases["classic_text"] = texts, "text", True
    print("| kind |", " | ".join(f"{rows:,} rows" for rows in TABLES), "| time ratio |")
    for name, case in cases.items():
        if not wanted or any(name.startswith(start) for start in wanted):
            measure(name, *case)


if __name__ == "__main__":
    main(sys.argv[1:])
