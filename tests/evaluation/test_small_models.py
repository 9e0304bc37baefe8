"""A model with special codes and few columns is evaluated and monitored like any other."""

import numpy as np
import pytest

import pusu


def test_unused_columns_and_special_codes():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 1000))
    table = {"x": np.where(noise > 0.5, -999, x), "noise": random.normal(size=1000)}
    table["y"] = x + random.normal(size=1000) > 0
    model = pusu.train(table, "y", pairs=0, max_columns=1, special={"x": [-999]})
    del table["noise"]
    with pytest.warns(pusu.PusuWarning, match="rows that the model was trained on"):
        assert model.evaluate(table).to_dict()["verdict"]["useful"]
    assert model.monitor(table).to_dict()["columns"][0]["out_of_range"] == 0
