import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from pusu.training.sample import MOST_ROWS


@pytest.fixture(scope="module")
def client():
    """Not the default client, so that only a test that asks for the cluster gets it."""
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def table():
    """More rows than the sample holds, sorted so that most parts lack a class."""
    random, rows = np.random.default_rng(0), MOST_ROWS + 20_000
    y = np.sort(random.choice(3, rows, p=[0.6, 0.38, 0.02]))
    columns = {
        "size": np.where(random.random(rows) < 0.1, np.nan, random.normal(y).round(3)),
        "visits": random.poisson(2 + y),
        "colour": np.array(["red", "green", "blue", "grey"])[random.integers(0, 2, rows) + y],
        "y": np.array(["a", "b", "c"])[y],
    }
    return pd.DataFrame(columns)
