import numpy as np
import pytest
from matplotlib.figure import Figure

import pusu
from pusu import metrics, plots
from pusu.errors import DataError, DataTypeError, quietly
from tests.report.pages import customers

Y, P = ["no", "yes", "no", "yes", "yes"], [0.1, 0.3, 0.4, 0.8, 0.9]


@pytest.fixture(scope="module")
def model():
    with quietly():
        return pusu.train(customers(), "churn")


@pytest.fixture
def ax():
    return Figure().add_subplot()


def names(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def test_reliability_draws_the_curve(ax):
    assert plots.reliability(Y, P, ax=ax) is ax
    curve = metrics.reliability(Y, P)
    np.testing.assert_array_equal(ax.lines[0].get_data(), [curve.stated, curve.observed])
    assert sum(bar.get_height() > 0 for bar in ax.patches) == 5


def test_without_axes_a_figure_is_made():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    figure = plots.reliability(Y, P).figure
    assert pyplot.fignum_exists(figure.number)
    pyplot.close(figure)


def test_decomposition_draws_the_parts(ax):
    parts = metrics.brier_decomposition(Y, P)
    widths = [bar.get_width() for bar in plots.decomposition(Y, P, ax=ax).patches]
    expected = [parts.uncertainty, parts.discrimination, parts.miscalibration, parts.score]
    assert widths == pytest.approx(expected)


def test_cost_is_that_of_each_threshold(ax):
    thresholds, costs = plots.cost(Y, P, costs={"yes": 3}, ax=ax).lines[0].get_data()
    chosen, happened = np.array(P) > thresholds[:, None], np.array(Y) == "yes"
    assert costs == pytest.approx(((chosen & ~happened) + 3 * (~chosen & happened)).mean(axis=1))
    assert ax.lines[1].get_xdata() == [0.25]


def test_confusion_decides_by_cost(ax):
    plots.confusion(Y, P, costs={"yes": 3}, ax=ax)
    assert names(ax) == ["no", "yes"]
    assert [text.get_text().split()[0] for text in ax.texts] == ["1", "1", "0", "3"]


def test_the_evidence_of_a_category_is_the_models_own(model, ax):
    plots.evidence(model, "plan", ax=ax)
    drawn = dict(zip(names(ax), (bar.get_width() for bar in ax.patches), strict=True))
    row = {name: values[:1] for name, values in customers().items()} | {"plan": ["plus"]}
    explanation = model.explain(row)
    left, stayed = explanation.evidence[0, explanation.names.index("plan")]
    assert drawn["plus"] == pytest.approx(left - stayed)
    assert ax.get_xlabel() == "Odds of left"  # the event, though it is the first class


def test_the_evidence_of_a_number_follows_its_effect(model, ax):
    curve = plots.evidence(model, "age", ax=ax).lines[0].get_ydata()
    assert curve[0] < 0 < curve[-1]


def test_a_pair_is_a_heat_map(model, ax):
    cells = plots.evidence(model, ("sex", "area"), ax=ax).images[0].get_array()
    assert np.sign(cells).tolist() == [[1, -1], [-1, 1]]


def test_a_text_shows_its_words(model, ax):
    assert {"awful", "lovely"} <= set(names(plots.evidence(model, "note", ax=ax)))


def test_importance_is_ranked(model, ax):
    widths = [bar.get_width() for bar in plots.importance(model, ax=ax).patches]
    assert widths == sorted(widths, reverse=True)
    assert "age" in names(ax)


def test_reasons_of_a_dict(model, ax):
    plots.reasons(model, {"age": 70, "plan": "basic"}, ax=ax)
    assert {"age = 70", "plan = basic"} <= set(names(ax))
    assert ax.get_xlabel() == "Odds of left"


def test_a_legend_keeps_a_leading_underscore(ax):
    small = pusu.train({"x": list("abab"), "y": ["_a", "_b"] * 2}, "y", classic=True)
    legend = plots.evidence(small, "x", ax=ax).figure.axes[1].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["_a", "_b"]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda model: plots.evidence(model, "agee"), "Did you mean 'age'"),
        (lambda model: plots.evidence(model, "id"), "is ignored"),
        (lambda model: plots.evidence(model, ("age", "id")), "no pair"),
        (lambda model: plots.reasons(model, customers(2)), "got 2 rows"),
        (lambda model: plots.cost([0, 1, 2], np.eye(3)), "two classes"),
    ],
)
def test_mistakes_are_named(model, draw, message):
    with pytest.raises(DataError, match=message):
        draw(model)


def test_a_model_is_needed():
    with pytest.raises(DataTypeError, match="not str"):
        plots.importance("model.pusu")


@pytest.mark.parametrize("classic", [False, True])
def test_a_curves_band_holds_the_true_odds_and_narrows_with_more_rows(classic):
    def band(rows, seed):
        rng = np.random.default_rng(seed)
        y = rng.random(rows) < 0.3
        model = pusu.train({"x": y + rng.normal(size=rows), "y": y}, "y", classic=classic)
        ax = plots.evidence(model, "x", ax=Figure().add_subplot())
        x, ends = ax.collections[0].get_paths()[0].vertices.T
        places = np.unique(x[np.abs(x - 0.5) < 1.5])
        low, high = np.array([[ends[x == at].min(), ends[x == at].max()] for at in places]).T
        true_log_odds = places - 0.5
        return np.mean((low < true_log_odds) & (true_log_odds < high)), np.mean(high - low)

    covered, width = np.mean([band(600, seed) for seed in range(6)], axis=0)
    assert covered > 0.7
    assert band(6000, 0)[1] < 0.6 * width
