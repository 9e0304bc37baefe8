import numpy as np
import pytest

import pusu
from pusu.errors import DataError, PusuWarning
from tests.io.reading import learn, reread

SENTENCES = {
    "cp1252": (
        "Windows-1252",
        ["La livraison était très rapide", "Die Größe paßt überhaupt nicht"],
    ),
    "cp1250": ("Windows-1250", ["Przesyłka dotarła późno", "Dziękuję za szybką obsługę"]),
    "cp1251": ("Windows-1251", ["Доставка была быстрой", "Товар пришёл повреждённым"]),
    "gbk": ("GB18030", ["送餐太慢了，菜都凉了", "味道很好，下次还会再点"]),
    "big5": ("Big5", ["送貨速度很快，謝謝", "這個產品的品質不好"]),
    "cp932": ("Shift JIS", ["お支払いが遅れています", "カードを再発行しました"]),
    "cp949": ("CP949", ["배송이 정말 빨랐습니다", "제품이 마음에 들지 않아요"]),
}


def table(cells):
    return "y,note\n" + "".join(f"{'ab'[at % 2]},{cell}\n" for at, cell in enumerate(cells))


def notes(path, **options):
    found = learn(path, "y", {"note": "text"}, **options)
    return found.features["note"], found.notices


@pytest.mark.parametrize("encoding", SENTENCES)
def test_a_code_page_is_read_and_announced(encoding, saved):
    name, cells = SENTENCES[encoding]
    found, said = notes(saved(table(cells * 10), encoding))
    assert found == cells * 10
    assert name in said
    assert "--encoding" in said


@pytest.mark.parametrize(
    "word",
    ["20°C", "€40", "5\u00a0€", "déjà vu", "乌黑", "男", "😀", "\x1b[0m", "<meta charset=big5>"],
)
def test_one_odd_word_of_utf8_is_no_other_encoding(word, saved):
    cells = ["London"] * 50 + [word]
    assert notes(saved(table(cells))) == (cells, "")


@pytest.mark.parametrize(("word", "encoding"), [("£5", "cp1252"), ("男", "gbk"), ("ż", "cp1250")])
def test_too_little_to_guess_from_is_left_to_the_option(word, encoding, saved):
    path = saved(table([word] * 30), encoding)
    assert "give --encoding" in notes(path)[1]
    assert notes(path, encoding=encoding) == ([word] * 30, "")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "utf-16-le", "utf-16-be"])
def test_wide_text_is_read(encoding, saved):
    cells = ["a", *["😀😀 ok then"] * 500]
    assert notes(saved(table(cells), encoding)) == (cells, "")


def test_a_first_accent_may_come_late(saved, monkeypatch):
    cells = ["Paris"] * 40_000 + ["un café très fort"]
    path = saved(table(cells), "cp1252")
    assert notes(path)[0] == cells
    monkeypatch.setattr("pusu.io.files.decoding._EVIDENCE_BYTES", 1000)
    with pytest.raises(DataError, match=r"line 40002: the text is not valid UTF-8.*--encoding"):
        notes(path)
    schema = learn(path, "y", {"note": "text"}, encoding="cp1252").schema
    assert reread(path, schema).features["note"] == cells


def test_the_encoding_that_was_given_is_remembered(saved, tmp_path):
    path = saved(table(["男", "女"] * 20), "gbk")
    pusu.train(path, "y", classic=True, encoding="gbk").save(tmp_path / "m.pusu")
    model = pusu.load(tmp_path / "m.pusu")
    for later in (path, saved(table(["男", "女"]), name="utf8.csv")):
        assert model.predict(later)[:2].tolist() == ["a", "b"]


def test_the_encoding_that_was_guessed_serves_a_file_too_short_to_tell(saved):
    cells = ["男", "女"] * 9 + SENTENCES["gbk"][1] * 9
    with pytest.warns(PusuWarning, match="GB18030"):
        model = pusu.train(saved(table(cells), "gbk"), "y", columns={"note": "category"})
    with pytest.warns(PusuWarning, match="GB18030 .GBK., which gives '男'"):
        found = model.predict_proba(saved(table(["男"] * 30), "gbk"))
    np.testing.assert_array_equal(found, model.predict_proba({"note": ["男"] * 30}))
