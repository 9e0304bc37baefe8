import pytest

from pusu.errors import DataError
from tests.io.reading import learn

WESTERN = ["Köln", "São", "it’s", "Málaga", "Größe", "coração", "£5", "été"]
WESTERN += ["20°C", "68 °F", "N°5", "€40", "5\u00a0€", "Öl", "déjà vu", "m²", "Ringtone¡"]
CHINESE = ["北京", "男", "青绿", "乌黑", "非常好", "蜷缩"]


def cities(path, **options):
    found = learn(path, kinds={"city": "text"}, **options)
    return found.features["city"], found.notices


@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize("other", ["1", "delivered to London Road on Monday"])
@pytest.mark.parametrize(
    ("word", "encoding"), [*((w, "cp1252") for w in WESTERN), *((w, "gbk") for w in CHINESE)]
)
def test_one_word_tells_the_encoding(word, encoding, other, rows, saved):
    found, said = cities(saved("x,city\n" + f"{other},{word}\n" * rows, encoding))
    assert found == [word] * rows
    assert ("GB18030" if encoding == "gbk" else "Windows-1252") in said


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("shift", ["", "x"])
def test_wide_text_is_read_wherever_its_head_ends(encoding, shift, saved):
    cells = [shift + "a", *["😀😀😀😀😀 ok"] * 500]
    assert cities(saved("x,city\n" + "".join(f"1,{c}\n" for c in cells), encoding))[0] == cells


@pytest.mark.usefixtures("small_blocks")
def test_one_file_has_one_encoding(saved):
    """The first line alone is sound GB18030."""
    found, said = cities(saved("x,city\n1,pay å£1\n" + "2,Paris\n" * 40_000 + "3,café\n", "cp1252"))
    assert (found[0], found[-1]) == ("pay å£1", "café")
    assert "Windows-1252" in said
    assert "GB18030" not in said


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_damaged_spot_is_not_hidden_by_another_encoding(encoding, saved):
    with pytest.raises(DataError, match="line 1202: the text is not valid"):
        learn(saved(("x,city\n" + "1,北京很好\n" * 1200).encode(encoding) + b"2,\xb1\n"))


def test_early_damage_does_not_make_chinese_western(saved):
    rows = ("1,送餐太慢了，等了两个小时，菜都凉了\n2,味道很好，下次还会再点\n" * 20).encode("gbk")
    with pytest.raises(DataError, match=r"line 2: the text is not valid .* --encoding"):
        learn(saved(b"x,city\n2,\xb1\n" + rows))
