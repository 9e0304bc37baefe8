"""Damaged files give a result or a `PusuError`. PUSU_FUZZ_ROUNDS makes the run longer."""

import io
import os
import random
import zipfile
from contextlib import suppress

import pytest

from pusu.errors import PusuError
from tests.io import forms
from tests.io.customers import TARGET
from tests.io.reading import learn, reread

ROUNDS = int(os.environ.get("PUSU_FUZZ_ROUNDS", "20"))
PIECES = [
    *(bytes([byte]) for byte in b'",;\t|\n\r \0\xff\x81{}[]:<>/-9'),
    *(b'""', b"\n\n", b"\xef\xbb\xbf", b"\xff\xfe", b"sep=", b"Total", b"1e999", b"\\ud800"),
    *(b"9" * 5000, b"31/02/2026", "²".encode(), "٣".encode(), b"column 2", b"NaN"),
    *(b'="', b'\\"', b'" ', b"churn", b"age", b'{"a": {"b": 1}}', b"22/01/31", b" kg"),
]
OPTIONS = [
    *[{}] * 5,
    *({"header_row": row} for row in (0, 1, 3)),
    *({"separator": mark} for mark in " ;"),
    *({"encoding": name} for name in ("utf-8", "utf-16", "gbk")),
    {"no_quotes": True},
]


def damaged(data, chance):
    for _ in range(chance.choice([1, 2, 8])):
        at = chance.randrange(min(len(data), chance.choice([8, 200, 10**6])) + 1)
        at = len(data) - at if chance.random() < 0.2 else at
        data = data[:at] + chance.choice(PIECES) + data[at + chance.choice([0, 0, 1, 30, 9999]) :]
    return data


def damaged_text(data, chance):
    return damaged(b"".join(data.splitlines(True)[: chance.choice([1, 2, 40])]), chance)


def damaged_workbook(data, chance):
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(copy := io.BytesIO(), "w") as new,
    ):
        chosen = chance.choice([n for n in old.namelist() if "workbook" in n or "sheets/s" in n])
        for name in old.namelist():
            new.writestr(
                name, damaged(old.read(name), chance) if name == chosen else old.read(name)
            )
    return damaged(data, chance) if chance.random() < 0.3 else copy.getvalue()


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("write", "damage"),
    [
        (forms.clean, damaged_text),
        (forms.all_quoted, damaged_text),
        (forms.padded_title_rows, damaged_text),
        (forms.decimal_commas, damaged_text),
        (forms.json_lines, damaged_text),
        (forms.utf16, damaged),
        (forms.gzipped, damaged),
        (forms.excel, damaged_workbook),
        (forms.excel_with_a_title_on_its_second_sheet, damaged_workbook),
    ],
)
def test_a_damaged_file_is_read_or_refused(write, damage, tmp_path):
    path = write(tmp_path)
    sound, schema, chance = path.read_bytes(), learn(path, TARGET).schema, random.Random(0)
    for _ in range(ROUNDS):
        path.write_bytes(damage(sound, chance))
        options = chance.choice(OPTIONS)
        with suppress(PusuError):
            features = learn(path, chance.choice([None, TARGET]), **options).features
            assert len({len(cells) for cells in features.values()}) <= 1
        with suppress(PusuError):
            reread(path, schema, **options)
