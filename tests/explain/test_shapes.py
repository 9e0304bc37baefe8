"""Ratios, triples, special values and grouped levels are ordinary terms."""

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

from pusu import plots
from pusu.cli.group import pusu as command
from pusu.core.grids import Levels
from pusu.explain.profiles import profiles_of
from pusu.report.model import Terms
from tests.by_hand import every_shape, loans, with_grids

TABLE = loans()
RATIO, PAIR, TRIPLE = "debt / income", "(debt / income) × owner", "age × region × owner"


@pytest.fixture(scope="module")
def model():
    return every_shape(TABLE)


def drawn(model, term):
    ax = plots.evidence(model, term, ax=Figure().add_subplot())
    return ax, *([text.get_text() for text in a.get_ticklabels()] for a in (ax.xaxis, ax.yaxis))


def test_every_term_has_a_label_for_each_bin(model):
    profiles = {profile.name: profile for profile in profiles_of(model._fitted)}
    assert set(profiles) == set(model.explain(TABLE[:1]).names) >= {RATIO, PAIR, TRIPLE}
    for profile in profiles.values():
        assert np.prod([len(scale.labels) for scale in profile.scales]) == len(profile.shares)
    assert [scale.labels for scale in profiles[TRIPLE].scales] == [
        ["< 45", "≥ 45", "(missing)", "-999"],
        ["east, north", "south", "west"],
        ["owns", "rents"],
    ]


def test_show_and_the_report_name_them(model, tmp_path):
    model.save(tmp_path / "m.pusu")
    shown = CliRunner().invoke(command, ["show", str(tmp_path / "m.pusu")]).output
    terms = Terms.of(model._fitted, profiles_of(model._fitted))
    assert all(name in shown for name in (RATIO, PAIR, TRIPLE))
    assert RATIO in [card.name for card in terms.columns]
    assert {card.name for card in terms.pairs} == {PAIR, TRIPLE}


@pytest.mark.parametrize("term", [RATIO, ("income", "debt")])
def test_a_ratio_is_a_curve(model, term):
    ax, _, _ = drawn(model, term)
    risk = ax.lines[0].get_ydata()
    assert (ax.get_xlabel(), risk[0] < 0 < risk[-1]) == (RATIO, True)


def test_a_special_value_is_drawn_apart_from_missing(model):
    ax, across, _ = drawn(model, "age")
    _, missing, special, _ = (line.get_ydata()[0] for line in ax.lines)
    assert across[-2:] == ["missing", "-999"]
    assert special > missing + 0.5


def test_a_bin_for_later_dates_holds_no_rows_and_is_not_drawn(model):
    ax, across, _ = drawn(model, "day")
    assert len(ax.lines[0].get_xdata()) == 12
    assert all(tick.startswith("2024-") for tick in across)


@pytest.mark.parametrize("term", [TRIPLE, ("owner", "age", "region")])
def test_a_triple_is_a_heat_map(model, term):
    ax, across, down = drawn(model, term)
    squares = ax.images[0].get_array()
    assert (across, len(down)) == (["owns", "rents"], 12)
    assert (
        squares[down.index("≥ 45 · east, north"), 1] > 0.5 > squares[down.index("< 45 · west"), 1]
    )


def test_a_ratio_within_a_pair(model):
    ax, _, down = drawn(model, (RATIO, "owner"))
    assert (ax.get_ylabel(), down) == (RATIO, ["< 0.3", "0.3 to 0.6", "≥ 0.6", "(missing)"])


def test_a_column_that_is_spelled_like_a_pair_is_told_apart():
    table = TABLE.assign(**{"region × owner": TABLE.owner})
    region, owner, lookalike = (
        Levels(name, tuple(sorted(set(table[name]))))
        for name in ("region", "owner", "region × owner")
    )
    grids = [(region,), (owner,), (lookalike,), (region, owner), (lookalike, region)]
    model = with_grids(table, "risk", grids)
    names = ["region", "owner", "region × owner", "[region × owner]", "(region × owner) × region"]
    assert model.explain(table[:1]).names == names
    assert {profile.name for profile in profiles_of(model._fitted)} == set(names)
    assert not drawn(model, "region × owner")[0].images
    assert drawn(model, ("region", "owner"))[0].images
