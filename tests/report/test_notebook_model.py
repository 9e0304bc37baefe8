import re

import numpy as np
import pytest

import pusu
from tests.by_hand import every_shape, loans
from tests.made_up import without_notices

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_model_and_an_explanation_show_what_matters():
    table = loans()
    model = every_shape(table)
    assert "A tuned model of risk, from 3,000 rows" in model._repr_html_()
    assert "<bdi>debt / income</bdi>" in model._repr_html_()
    explanation = model.explain(table[:8])
    page = explanation._repr_html_()
    assert all(reason.fact in page for reason in explanation.reasons(3)[4])
    assert f"{model.predict_proba(table[:1]).max():.1%}" in page
    assert "And 3 more rows" in page


@pytest.mark.parametrize("classic", [False, True])
def test_users_text_stays_text(classic):
    labels = np.array([MARKUP, "</table>"] * 30)
    table = {MARKUP: labels, "<b>": [f"{label} some words" for label in labels], "<i>": labels}
    with without_notices():
        model = pusu.train(table, "<i>", classic=classic, columns={"<b>": "text"})
    for page in model._repr_html_(), model.explain(table)._repr_html_():
        assert "&lt;img src=x" in page
        assert not re.search("<img|<i>", page)
        assert page.count("<table") == page.count("</table>")
