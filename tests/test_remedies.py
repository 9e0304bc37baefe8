"""Each mistake gets advice, and following that advice gives a result without it.

The options of the readers are followed in io/ and preprocessing/.
"""

import bz2
import gzip
import io
import json
import warnings
import zipfile
from datetime import timedelta
from fractions import Fraction
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.sparse import csr_array

import pusu
from pusu import metrics
from pusu.cli.group import pusu as command
from pusu.errors import PusuError
from pusu.naive_bayes import BernoulliNB, MultinomialNB

chance = np.random.default_rng(0)
Y = np.arange(120) % 2
X = (chance.normal(size=120) + Y).round(2)
TABLE = pd.DataFrame({"x": X, "c": chance.choice(["p", "q", "r"], 120), "y": Y})
CSV = TABLE.to_csv(index=False)
INDEXED = TABLE.set_index("c")
LONG = CSV + f"1,{'p' * 40_000},0"
COUNTS = chance.poisson(1 + Y[:, None], (120, 3))
TEXTS = [f"see you at {at} on the {('left', 'right')[y]} side" for at, y in enumerate(Y)]
MONTHS = pd.period_range("2020", periods=120, freq="Q-MAR")


def train(data=TABLE, added=(), **options):
    """Train a classic model on a table with the `added` columns, or on a file's content."""
    if isinstance(data, str | bytes):
        Path("t").write_bytes(data.encode() if isinstance(data, str) else data)
        data = "t"
    return pusu.train(data.assign(**added) if added else data, "y", **{"classic": True} | options)


def tuned(added=(), **options):
    return train(TABLE, added, classic=False, **options)


def run(line, **given):
    """Run a command beside t.csv and its model m.pusu."""
    Path("t.csv").write_text(CSV)
    train().save("m.pusu")
    done = CliRunner().invoke(command, line.split(), catch_exceptions=False, **given)
    if done.exit_code:
        raise PusuError(" ".join(done.stderr.split()))
    return done


def zipped(text):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("t.csv", text)
    return packed.getvalue()


def workbook(**sheets):
    with pd.ExcelWriter(packed := io.BytesIO()) as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, index=False)
    return packed.getvalue()


def saved_as(name, model):
    model.save(name)
    return pusu.load(name)


def written(name, text):
    Path(name).write_text(text)
    return name


def estimator():
    return pusu.ClassicNB().fit(COUNTS, Y)


def sparse_fit(unfitted, dense, sign=1):
    return unfitted.fit(sign * COUNTS if dense else csr_array(sign * COUNTS), Y)


def merged(**options):
    return pusu.merge(train(added={"c": range(120)}, **options), train(**options))


def updated(**options):
    flags = "".join(f" --{name} {value}" for name, value in options.items())
    return run(f"update m.pusu {written('new.csv', CSV + '1,p,unsure')}{flags}")


def forgotten():
    row = TABLE[:1].assign(x=1e12)
    return train(columns={"x": "gaussian"}).update(row).forget(row)


def with_a_late_key(listed_first):
    lines = [{"x": x, "y": int(y)} for x, y in zip(X, Y, strict=True)]
    lines[-1]["c"] = "p"
    lines[0] |= {"c": None} if listed_first else {}
    with mock.patch("pusu.io.files.decoding.BLOCK_BYTES", 1024):
        return pusu.train(written("t.jsonl", "\n".join(map(json.dumps, lines))), "y", classic=True)


def saved_within_a_small_limit(kind):
    names = [f"{at:0500}x" for at in range(120)]
    with mock.patch("pusu.core.limits.MAX_MANIFEST_BYTES", 20_000):
        return saved_as("a.pusu", train(added={"name": names}, columns={"name": kind}))


def sql_within_a_small_limit(dialect):
    with mock.patch("pusu.export.sql.postgres.Postgres.most_columns", 4):
        return train().to_sql("t", dialect)


# By the advice: what is done, given whether the advice is followed.
ADVICE = {
    # Files
    "not a workbook. Unpack it": lambda ok: train(CSV if ok else zipped(CSV)),
    "pack it with gzip": lambda ok: train((gzip if ok else bz2).compress(CSV.encode())),
    "Quote any cell": lambda ok: train(CSV + ('1,"p,q",0' if ok else "1,p,q,0")),
    "double any quote": lambda ok: train(CSV + ('1,"p"" q",0' if ok else '1,"p" q",0')),
    "give --separator.": lambda ok: train(
        "x^c,d^y\n1^p^0\n2^q,r^1\n3^p,r^1\n4^q^0\n5^q,r^1\n", separator="^" if ok else None
    ),
    "its number as --header-row": lambda ok: train("Title\n" + CSV, header_row=2 if ok else None),
    "another --header-row": lambda ok: train(CSV, header_row=1 if ok else 999),
    "Rename one of them": lambda ok: train(CSV if ok else CSV.replace("c", "x")),
    "save the file as UTF-8": lambda ok: train(
        (CSV + "1,\x81,0").encode("utf-8" if ok else "latin-1")
    ),
    "--sheet chooses": lambda ok: train(workbook(a=TABLE, b=TABLE), sheet="b" if ok else None),
    "reset_index()": lambda ok: train((INDEXED.reset_index() if ok else INDEXED).to_parquet()),
    "to_timestamp()": lambda ok: train(
        TABLE.assign(at=MONTHS.to_timestamp() if ok else MONTHS).to_parquet()
    ),
    "real value there, give --missing ''": lambda ok: train(
        CSV + "NA,NA,1", missing="" if ok else None
    ),
    "write them as in 1234.5": lambda ok: train(
        added={"x": X if ok else [f"{at // 60}h {at % 60}m" for at in range(120)]}
    ),
    "--column x=ignore stops": lambda ok: train(
        added={"x": [f"2024-W{at // 7:02}-{at % 7}" for at in range(120)]},
        columns={"x": "ignore"} if ok else {},
    ),
    "--date-order ymd": lambda ok: train(
        added={"at": ["22/01/13", "22/01/14"] * 60}, date_order="ymd" if ok else None
    ),
    "--date-order dmy or mdy": lambda ok: train(
        added={"at": [f"22/01/{at % 30 + 1:02}" for at in range(120)]},
        date_order="dmy" if ok else None,
    ),
    "write them in four": lambda ok: train(
        added={"at": [f"15/03/{'19' * ok}{at % 40 + 40}" for at in range(120)]}
    ),
    "end them in Z": lambda ok: train(added={"at": "2026-01-05 10:00+08:00"}).predict(
        TABLE.assign(at="2026-01-05 02:00" + "Z" * ok)
    ),
    "leave the zone out": lambda ok: train(added={"at": "2026-01-05 10:00"}).predict(
        TABLE.assign(at="2026-01-05 10:00" + "+08:00" * (not ok))
    ),
    'orient="records", lines=True': lambda ok: train(
        TABLE.to_json(orient="records", lines=True) if ok else TABLE.to_json()
    ),
    "give --missing 'unsure'": lambda ok: updated(missing="unsure") if ok else updated(),
    "name its --encoding": lambda ok: train(
        CSV.replace(",", "\0"), separator="\0" if ok else None, encoding="ascii" if ok else None
    ),
    "Its one column is 'x\\x01c": lambda ok: train(
        CSV.replace(",", "\1"), separator="\1" if ok else None
    ),
    "Add it there": with_a_late_key,
    # Tables in Python
    "Put one text in a list": lambda ok: (
        pusu.NaiveBayes().fit(TEXTS, Y).predict(TEXTS[:1] if ok else TEXTS[0])
    ),
    "Put one row in a list": lambda ok: train().predict(
        [{"x": 1, "c": "p"}] if ok else {"x": 1, "c": "p"}
    ),
    "reshape(-1, 1)": lambda ok: pusu.ClassicNB().fit(X.reshape(-1, 1) if ok else X, Y),
    "imaginary parts apart": lambda ok: train(added={"z": (X * 1j).imag if ok else X * 1j}),
    "Convert or drop the column": lambda ok: train(
        added={"z": [str({0: y}) if ok else {0: y} for y in Y]}
    ),
    "data this wide as a NumPy array": lambda ok: pusu.ClassicNB().fit(
        (np.asarray if ok else pd.DataFrame)(np.eye(2, 20_001)), [0, 1]
    ),
    "part of another column. Rename it": lambda ok: train(
        added={"t": TEXTS, "size" if ok else "t (length)": X}
    ),
    # Labels, weights and roles
    "cut this one into ranges": lambda ok: train(added={"y": X > 0 if ok else X}),
    "If it is an amount, cut it": lambda ok: train(
        TABLE.assign(y=np.arange(120) % (4 if ok else 40)).to_csv(index=False)
    ),
    "Convert them to one type": lambda ok: train(added={"y": ["a", "1" if ok else 1] * 60}),
    "Use 0 to leave a row out": lambda ok: train(
        added={"w": [0 if ok else -1, *[1] * 119]}, weight="w"
    ),
    "Rescale them": lambda ok: train(added={"w": 1 if ok else 1e200}, weight="w"),
    "pass the labels as y": lambda ok: estimator().model_.update(COUNTS, Y if ok else None),
    "leave out --group": lambda ok: train(added={"g": "a"}, group=None if ok else "g"),
    "--column at=date": lambda ok: train(
        added={"at": ["20260105", "20260106", "soon"] * 40},
        time="at",
        columns={"at": "date"} if ok else {},
        missing="soon" if ok else None,
    ),
    "Use strings or numbers as labels": lambda ok: saved_as(
        "a.pusu", train(added={"y": [(int if ok else Fraction)(int(y)) for y in Y]})
    ),
    # Kinds of model
    "Use --classic": lambda ok: train(columns={"x": "gaussian"}, classic=ok),
    "Train the parts with --classic": lambda ok: pusu.merge(train(classic=ok), train(classic=ok)),
    "--column c=category": lambda ok: merged(columns={"c": "category"} if ok else {}),
    "`model_`": lambda ok: pusu.merge(estimator().model_ if ok else estimator()),
    "Try gaussian": lambda ok: train(columns={"x": "gaussian" if ok else "lognormal"}),
    "Train anew without it": lambda ok: train(columns={"x": "gaussian"}) if ok else forgotten(),
    "train a classic model": lambda ok: train(classic=ok).likelihood("c", "p"),
    "Set binarize": lambda ok: BernoulliNB(binarize=0 if ok else None).fit(COUNTS, Y),
    "Pass measurements dense": lambda ok: sparse_fit(pusu.NaiveBayes(), ok, -1),
    "To constrain columns": lambda ok: sparse_fit(pusu.NaiveBayes(monotone={"x0": 1}), ok),
    "To give `columns`": lambda ok: sparse_fit(pusu.NaiveBayes(columns={"x0": "category"}), ok),
    "force_alpha=True": lambda ok: MultinomialNB(alpha=0, force_alpha=ok).fit(COUNTS, Y),
    "join classes": lambda ok: tuned({"y": np.arange(120) % (2 if ok else 3)}, monotone={"x": 1}),
    "--column id=number": lambda ok: tuned(
        {"id": range(120)}, monotone={"id": 1}, columns={"id": "number"} if ok else {}
    ),
    # Results
    "validate=True": lambda ok: tuned(validate=ok).predict(TABLE, max_error=0.4),
    "Add reasons=3": lambda ok: tuned().predict_frame(TABLE, toward=1, reasons=3 * ok),
    "a few groups": lambda ok: train().evaluate(
        TABLE.assign(n=np.arange(120) // (40 if ok else 1)), by="n"
    ),
    "Train a tuned model": lambda ok: train(classic=not ok).scorecard(),
    "--column t=ignore.": lambda ok: tuned(
        {"t": TEXTS}, columns={"t": "ignore"} if ok else {}
    ).scorecard(),
    "--column t=ignore, or": lambda ok: train(
        added={"t": TEXTS}, columns={"t": "ignore"} if ok else {}
    ).to_sql("t", "sqlite"),
    "a column of seconds": lambda ok: train(
        added={"x": X if ok else [timedelta(seconds=x) for x in X]}
    ).to_sql("t", "sqlite"),
    "or duckdb": lambda ok: sql_within_a_small_limit("duckdb" if ok else "postgres"),
    "columns with most values": lambda ok: saved_within_a_small_limit(
        "ignore" if ok else "category"
    ),
    "name of an output": lambda ok: train(added={"mark" if ok else "label": X}).to_onnx(),
    "Name both in labels": lambda ok: metrics.brier_score(
        ["a"], [0.3], labels=["a", "b"] if ok else None
    ),
    "Leave out the rows": lambda ok: metrics.brier_score([0, 1, None][: 3 - ok], [0.3] * (3 - ok)),
    # Commands
    "End it in .csv": lambda ok: run(f"predict m.pusu t.csv -o p.{'csv' if ok else 'doc'}"),
    "a name that ends in .pusu": lambda ok: saved_as(
        written("a.pusu" if ok else "a", CSV), train()
    ),
    "or do not keep it": lambda ok: tuned().predict_frame(
        TABLE.assign(p_1=0), keep=["x" if ok else "p_1"]
    ),
    "Write .csv or .parquet": lambda ok: run(
        f"predict m.pusu {written('a', LONG)} --keep c -o p.{'csv' if ok else 'xlsx'}"
    ),
    "--table NAME": lambda ok: run("export m.pusu --sql sqlite" + " --table t" * ok),
    "--scorecard FILE or --onnx": lambda ok: run("export m.pusu" + " --onnx m.onnx" * ok),
    "DATA with --row": lambda ok: run("explain m.pusu" + " t.csv --row 1" * ok),
    "or give --lines": lambda ok: run("predict m.pusu" + " --lines" * ok, input='{"x": 1}'),
}


@pytest.mark.parametrize("advice", ADVICE)
def test_following_the_advice_gives_a_result(advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            ADVICE[advice](False)
        except (PusuError, ValueError) as error:
            warnings.warn(str(error), stacklevel=1)
        assert advice in " ".join(str(warning.message) for warning in said)
        said.clear()
        assert ADVICE[advice](True) is not None
        assert advice not in " ".join(str(warning.message) for warning in said)
