"""The manual's example of a new distribution is a full member of the family."""

import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import pusu
from pusu import plots
from pusu.classic import planning
from pusu.core.family import Family
from pusu.core.records import RECORDS
from pusu.explain.description import describe

MANUAL = Path(__file__).parents[2] / "docs" / "architecture.md"
LATE = np.arange(400) % 2
TABLE = {"wait": np.random.default_rng(0).exponential(1 + 3 * LATE), "late": LATE}


@pytest.fixture
def model(monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    names = {"__name__": "__main__"}
    exec(next(block for block in blocks if "class Exponential" in block), names)
    monkeypatch.setattr(planning, "DISTRIBUTIONS", (*planning.DISTRIBUTIONS, names["Exponential"]))
    yield pusu.train(TABLE, "late", classic=True, alpha=0, columns={"wait": "exponential"})
    del RECORDS["exponential"]


def test_it_saves_explains_and_appears_in_the_overview(model, tmp_path):
    model.save(tmp_path / "model.pusu")
    loaded = pusu.load(tmp_path / "model.pusu")
    assert_allclose(loaded.predict_proba(TABLE), model.predict_proba(TABLE))
    early, late = (stats.expon(scale=TABLE["wait"][code::2].mean()) for code in (0, 1))
    ((reason,),) = loaded.explain({"wait": [6.0]}).reasons()
    assert (reason.fact, reason.odds) == ("wait = 6", pytest.approx(late.pdf(6) / early.pdf(6)))
    facts = describe(loaded._fitted)
    waits = np.linspace(0, 50, 5001)
    moved = np.abs(late.pdf(waits) - early.pdf(waits)).sum() * 0.01 / 4
    assert facts["distributions"] == {"wait": "exponential"}
    assert facts["importance"] == {"wait": pytest.approx(moved, abs=0.005)}
    curve = plots.evidence(loaded, "wait", ax=Figure().add_subplot()).lines[0].get_ydata()
    assert curve[0] < 0 < curve[-1]


def test_a_family_that_cannot_list_its_values_is_not_skipped(model, monkeypatch):
    monkeypatch.setattr(type(model._fitted.families[0]), "tabulate", Family.tabulate)
    with pytest.raises(NotImplementedError, match="cannot list the values of 'wait'"):
        describe(model._fitted)
