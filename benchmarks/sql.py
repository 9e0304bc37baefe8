"""What a row costs in SQL: with a blank, and with many categories.

    python -m benchmarks.sql

Each figure is a ratio of two times for a row, on one engine with one thread, less the time to plan
the query. PostgreSQL is timed if PUSU_TEST_POSTGRES names a server.
"""

import os
import time
import warnings

import numpy as np
import polars as pl

import pusu
from benchmarks.frames import mixed_table
from tests.export.engines import Engine

ROWS = 10_000


def seconds_for_a_row(dialect: str, model: pusu.Model, rows: pl.DataFrame) -> float:
    engine = Engine(dialect)
    settings = {"duckdb": "SET threads = 1", "postgres": "SET jit = off"}
    if dialect in settings:
        engine.connection.execute(settings[dialect])

    def seconds(table: str, frame: pl.DataFrame) -> float:
        engine.fill(frame, table)
        query = f"SELECT sum(p_1) FROM ({model.to_sql(table, dialect)}) AS scored"
        start = time.perf_counter()
        engine.run(query)
        return time.perf_counter() - start

    planning = min(seconds("first", rows[:1]), seconds("second", rows[:1]))
    scoring = seconds("every", rows) - planning
    engine.connection.close()
    return scoring / rows.height


def of_categories(count: int) -> tuple[pusu.Model, pl.DataFrame]:
    rng = np.random.default_rng(0)
    shops = pl.DataFrame({"shop": [f"shop {at}" for at in range(count)] * 2})
    table = shops.with_columns(y=rng.integers(0, 2, shops.height))
    model = pusu.train(table, "y", classic=True, columns={"shop": "category"})
    numbers = rng.integers(0, 2 * count, 10 * ROWS)  # so that half are unseen
    return model, pl.DataFrame({"shop": [f"shop {at}" for at in numbers]})


def main() -> None:
    warnings.simplefilter("ignore", pusu.PusuWarning)
    table, y = mixed_table(ROWS)
    whole = pl.from_pandas(table)
    model = pusu.train(whole.with_columns(y=y), "y")
    with_a_blank = whole.with_columns(n0=pl.lit(None, pl.Float64))
    fewer, more = of_categories(1_000), of_categories(10_000)

    print(f"{'':10}{'a blank, over none':>22}{'10,000 categories, over 1,000':>34}")
    dialects = ["duckdb", "sqlite"]
    if "PUSU_TEST_POSTGRES" in os.environ:
        dialects.append("postgres")
    for dialect in dialects:
        blank = seconds_for_a_row(dialect, model, with_a_blank)
        blank /= seconds_for_a_row(dialect, model, whole)
        many = seconds_for_a_row(dialect, *more) / seconds_for_a_row(dialect, *fewer)
        print(f"{dialect:10}{blank:22.1f}{many:34.1f}", flush=True)


if __name__ == "__main__":
    main()
