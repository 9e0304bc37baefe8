import sys

import pusu
from pusu.kernels import progress
from tests.made_up import churn

TABLE = churn(1500)[0]


def test_progress_moves_through_several_steps_of_tuning():
    shares = {}
    with progress.displaying(lambda stage, share: shares.setdefault(stage, set()).add(share)):
        pusu.train(TABLE, "churn")
    moving = {stage for stage, seen in shares.items() if len(seen) > 2}
    assert len(moving) >= 4
    assert all(0 <= share <= 1 for seen in shares.values() for share in seen)


def test_a_long_fit_shows_a_bar_in_a_notebook_and_none_in_a_script(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    pusu.train(TABLE, "churn")
    assert capsys.readouterr() == ("", "")
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    pusu.NaiveBayes().fit(TABLE[["tenure"]], TABLE["churn"])
    shown = capsys.readouterr().err
    assert "Binning [####################] 100%" in shown
    assert shown.split("\r")[-2].isspace()
