"""A text file, or a folder of them with no class, is scored as it is."""

import pytest

import pusu

TEXTS = ['see you, friend,\n"at lunch', "win a prize", "message\tme, now"]


@pytest.fixture
def model():
    rows = {"message": ["see you at lunch", "win a prize now"], "kind": ["ham", "spam"]}
    return pusu.train(rows, "kind", classic=True, columns={"message": "text"})


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    for number, text in enumerate(TEXTS):
        (tmp_path / "inbox" / f"{number}.txt").write_text(text)
    return tmp_path / "inbox"


def test_each_file_of_a_folder_is_a_row(model, inbox):
    assert model.predict_proba(inbox) == pytest.approx(model.predict_proba(TEXTS))
    names = model.predict_frame(inbox, keep="file")["file"].to_list()
    assert names == [str(path) for path in sorted(inbox.iterdir())]


def test_a_file_is_one_text(model, inbox):
    assert model.predict_proba(inbox / "1.txt") == pytest.approx(model.predict_proba(TEXTS[1:2]))
    with pytest.warns(pusu.PusuWarning, match="read as one text.*--lines"):
        assert model.predict_proba(inbox / "0.txt") == pytest.approx(model.predict_proba(TEXTS[:1]))


def test_a_table_stays_a_table_whatever_its_name(model, tmp_path):
    (path := tmp_path / "new.txt").write_text("id\tmessage\n1\twin\n2\tlunch\n")
    assert model.predict(path).tolist() == ["spam", "ham"]
    path.write_text("id\tmesage\n1\twin\n2\tlunch\n")
    with pytest.raises(pusu.PusuError, match="Did you mean 'mesage'"):
        model.predict(path)


def test_a_folder_that_names_no_class_needs_a_label(model, inbox):
    with pytest.raises(pusu.PusuError, match=r"'inbox' is no class.*--label"):
        model.update(inbox)
    assert model.update(inbox, label="other").classes == ["ham", "other", "spam"]
