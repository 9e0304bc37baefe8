"""Each form gives the clean file's model, and the clean file's predictions."""

import numpy as np
import pytest

import pusu
from pusu.io import ReadOptions, open_source
from tests.io.customers import TARGET
from tests.io.forms import FORMS, clean

pytestmark = pytest.mark.filterwarnings("ignore::pusu.errors.PusuWarning")
each_form = pytest.mark.parametrize("form", FORMS, ids=lambda form: form.name)

# Tuning is slow, so it is kept for the forms that could change its sample of rows.
TUNED = {"parquet", "excel", "json_lines", "several_files", "blank_rows", "na_in_the_target"}


def predict(model, data, **options):
    return model.predict_proba(open_source(data, ReadOptions(**options)))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return clean(tmp_path_factory.mktemp("clean"))


@pytest.fixture(scope="module")
def clean_models(path):
    """Each model and its predictions, by whether it is classic."""
    models = {
        classic: pusu.train(path, target=TARGET, classic=classic) for classic in (False, True)
    }
    return {classic: (model, predict(model, path)) for classic, model in models.items()}


def test_the_clean_models_tell_rows_apart(clean_models):
    assert all(np.ptp(expected[:, 0]) > 0.3 for _, expected in clean_models.values())


@each_form
def test_a_form_trains_the_clean_model(form, clean_models, path, tmp_path):
    classic = form.name not in TUNED
    model, expected = clean_models[classic]
    trained = pusu.train(form.write(tmp_path), target=TARGET, classic=classic, **form.options)
    assert list(trained.classes) == list(model.classes)
    np.testing.assert_allclose(predict(trained, path), expected, atol=1e-6)


@each_form
def test_the_clean_model_predicts_a_form_alike(form, clean_models, tmp_path):
    model, expected = clean_models[False]
    found = predict(model, form.write(tmp_path), **form.options)
    np.testing.assert_allclose(found, expected, atol=1e-12)
