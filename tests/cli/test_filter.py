"""`pusu filter` never loses or alters a mail, and corrections lose nothing."""

import email
import email.policy
import json
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pusu
from pusu.core.limits import MAX_MAIL_BYTES
from tests.kernels.twinning import needs_compiled
from tests.mails import ENVELOPE, EXAMPLES, mail, mutations, nested

NEW = (EXAMPLES / "new.eml").read_bytes()
HEADER = re.compile(rb"X-Pusu: (ham|spam); probability=([01]\.\d{3})\r?\n")
PUSU = [sys.executable, "-m", "pusu"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("mail") / "mail.pusu"
    pusu.train([EXAMPLES / "ham.mbox", EXAMPLES / "spam.mbox"], "kind").save(path)
    return str(path)


def test_the_header_has_the_answer_of_predict(run, model):
    label, probability = HEADER.match(run("filter", model, stdin=NEW).stdout_bytes).groups()
    expected = pusu.load(model).predict_proba(EXAMPLES / "new.eml")[0, 1]
    assert (label, float(probability)) == (b"spam", round(expected, 3))
    assert run("predict", model, "-", stdin=NEW).stdout.splitlines()[1].startswith("spam,")
    careful = run("filter --cost ham=1e12", model, stdin=NEW).stdout_bytes
    assert HEADER.match(careful)[1] == b"ham"


@pytest.mark.parametrize("before", [b"", ENVELOPE])
@pytest.mark.parametrize(
    "raw",
    [
        NEW,
        NEW.replace(b"\n", b"\r\n"),
        NEW + b"\nX-Pusu: in the body\n\0\xff\r no end of line",
        b"Subject: no body\n",
        b"Content-Type: text/plain; charset=klingon\n\n\xfe\xff",
        nested(1000),
        NEW + b"x" * 2 * MAX_MAIL_BYTES,
        b"Subject: " + b"x" * 1000 + b"\n" + b" x\n" * MAX_MAIL_BYTES + b"\nbody",
    ],
    ids=range(8),
)
def test_a_mail_is_copied_byte_for_byte(before, raw, run, model):
    output = run("filter", model, stdin=before + raw).stdout_bytes
    header = HEADER.match(output, len(before))[0]
    assert output == before + header + raw
    assert header.endswith(b"\r\n") == (b"\r\n" in raw)


@pytest.mark.parametrize("padding", [0, MAX_MAIL_BYTES - 33, MAX_MAIL_BYTES])
def test_a_header_that_came_with_the_mail_is_replaced(padding, run, model):
    first = b"To: me@example.com\nX-Pad: " + b"x" * padding + b"\n"
    forged = b"x-pusu : ham;\n\tprobability=1\nX-Pusu: ham\n"
    rest = b"X-Pusu-Like: stays\n" + NEW
    output = run("filter", model, stdin=first + forged + rest).stdout_bytes
    assert output == HEADER.match(output)[0] + first + rest


def test_damaged_mails_lose_nothing(run, model):
    for raw in mutations(random.Random(1), 40):
        output = run("filter", model, stdin=b"To: me@example.com\n" + raw).stdout_bytes
        assert output == HEADER.match(output)[0] + b"To: me@example.com\n" + raw


def test_a_mail_that_cannot_be_judged_is_copied_unchanged(run, model):
    raw = b"X-Pusu: ham\n" + NEW + b"x" * MAX_MAIL_BYTES
    Path("cut.pusu").write_bytes(Path(model).read_bytes()[:500])
    run("train churn.csv --target Churn --classic -o churn.pusu")
    for line, status, cause in [
        ("filter absent.pusu", 1, "no model file"),
        ("filter cut.pusu", 1, "damaged"),
        ("filter churn.pusu", 1, "no model of mail"),
        (f"filter {model} --cost hum=9", 1, "hum"),
        ("filter", 2, "MODEL"),
    ]:
        done = run(line, stdin=raw, status=status)
        assert done.stdout_bytes == raw
        assert cause in done.stderr
    for no_mail in b"", b" folded\n" + NEW, b"Subject: unfinished":
        assert run("filter", model, stdin=no_mail, status=1).stdout_bytes == no_mail


@pytest.mark.parametrize("label", ["垃圾", "two\nBcc: lines"])
def test_any_class_makes_one_valid_header(label, run):
    rows = {"subject": ["free cash", "lunch"], "kind": [label, "ham"]}
    pusu.train(rows, "kind", classic=True, columns={"subject": "text"}).save("odd.pusu")
    output = run("filter odd.pusu", stdin=NEW).stdout_bytes
    assert output.partition(b"\n")[2] == NEW
    assert email.message_from_bytes(output, policy=email.policy.default)["X-Pusu"].startswith(label)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_an_error(model):
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([*PUSU, "filter", model], input=NEW, stdout=full, stderr=-1)
    assert done.returncode == 1
    assert b"No space left" in done.stderr


@needs_compiled  # the NumPy twins multiply sparse matrices with SciPy
def test_judging_and_learning_a_mail_import_no_large_library(model, tmp_path):
    copy = shutil.copy(model, tmp_path)
    for command in ["filter", copy], ["update", copy, "-", "--label", "spam"]:
        line = [sys.executable, "-X", "importtime", "-m", "pusu", *command]
        done = subprocess.run(line, input=NEW, capture_output=True, check=True)
        assert not re.findall(rb"\| +(polars|scipy|rich|matplotlib|sklearn)\n", done.stderr)


def test_deliveries_and_corrections_at_once_lose_nothing(run, model):
    shutil.copy(model, "shared.pusu")
    processes = []
    for number in range(3):
        Path(f"{number}.eml").write_bytes(mail(f"offer {number}").as_bytes())
        for command in ["update", "shared.pusu", "-", "--label", "spam"], ["filter", "shared.pusu"]:
            with Path(f"{number}.eml").open("rb") as stream:
                processes.append(subprocess.Popen([*PUSU, *command], stdin=stream, stdout=-1))
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * 6
    assert all(map(HEADER.match, outputs[1::2]))
    assert json.loads(run("show shared.pusu --json").stdout)["rows"] == 43


@pytest.mark.parametrize("raw", [NEW, ENVELOPE + NEW])
def test_a_mail_that_is_piped_to_lines_is_sent_to_filter(raw, run, model):
    done = run("predict --lines", model, stdin=raw, status=1)
    assert done.stdout == ""
    assert "pusu filter" in done.stderr


def test_a_new_process_finds_the_records_of_a_classic_model(tmp_path):
    mailboxes = [EXAMPLES / "ham.mbox", EXAMPLES / "spam.mbox"]
    pusu.train(mailboxes, "kind", classic=True).save(tmp_path / "a.pusu")
    done = subprocess.run([*PUSU, "filter", tmp_path / "a.pusu"], input=NEW, capture_output=True)
    assert done.stdout.startswith(b"X-Pusu: spam"), done.stderr
