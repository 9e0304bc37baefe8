import re
from datetime import date

import pytest

from pusu.core.spelling import category_key
from pusu.errors import DataError
from tests.io.customers import CLEAN, KINDS, TARGET
from tests.io.forms import BROKEN, FORMS, clean
from tests.io.reading import learn, reread

each_form = pytest.mark.parametrize("form", FORMS, ids=lambda form: form.name)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return learn(clean(tmp_path_factory.mktemp("clean")), TARGET)


def by_key(features):
    return {
        name.lower(): [category_key(v) if isinstance(v, str) else v for v in values]
        for name, values in features.items()
    }


def test_the_clean_file_holds_what_was_written(expected):
    parse = {
        "number": float,
        "category": str,
        "date": lambda cell: (date.fromisoformat(cell) - date(1970, 1, 1)).days,
    }
    assert expected.kinds == KINDS
    for name, kind in KINDS.items():
        assert expected.features[name] == [parse[kind](r[name]) if r[name] else None for r in CLEAN]
    assert expected.labels == [row[TARGET] or None for row in CLEAN]
    assert re.fullmatch("Read as categories.*'postcode'.*", expected.notices)


@each_form
def test_a_form_is_learned_as_the_clean_file_is(form, expected, tmp_path):
    found = learn(form.write(tmp_path), TARGET, **form.options)
    assert by_key(found.features) == by_key(expected.features)
    assert found.labels == expected.labels
    said = [line for line in found.notices.splitlines() if "leading zeros" not in line]
    assert len(said) == bool(form.message)
    assert all(re.search(form.message, line) for line in said)


@each_form
@pytest.mark.usefixtures("small_blocks")
def test_a_form_is_read_alike_with_the_clean_schema(form, expected, tmp_path):
    found = reread(form.write(tmp_path), expected.schema, **form.options)
    assert by_key(found.features) == by_key(expected.features)


@pytest.mark.parametrize("form", BROKEN, ids=lambda form: form.name)
def test_a_broken_form_is_refused_with_its_cause(form, tmp_path):
    with pytest.raises(DataError, match=form.message):
        learn(form.write(tmp_path), TARGET, **form.options)
