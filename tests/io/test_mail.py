"""Mail as rows: what each message gives, and the files and folders that hold it."""

import base64
import email
import gzip
import mailbox
import random
import tracemalloc
from datetime import datetime

import pytest

import pusu
from pusu.io.mail.message import mail_row
from tests.mails import ENVELOPE, EXAMPLES, mail, mutations, nested

MAILBOXES = [EXAMPLES / "ham.mbox", EXAMPLES / "spam.mbox"]


@pytest.fixture(scope="module")
def model():
    return pusu.train(MAILBOXES, "kind")


def cells(model, source, *names):
    return model.predict_frame(source, keep=names).select(names).rows()


@pytest.mark.parametrize("transfer", ["base64", "quoted-printable", "8bit"])
def test_each_part_is_read_in_its_own_charset(transfer):
    texts = {"gb2312": "代开发票", "big5": "會議記錄", "koi8-r": "Привет", "iso-8859-1": "café"}
    message = mail(text="naïve")
    for charset, text in texts.items():
        message.add_attachment(text, charset=charset, cte=transfer)
    assert mail_row(message.as_bytes())["text"].split() == ["naïve", *texts.values()]


@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [
        ("text/plain; charset=gb2312", "朱镕基".encode("gbk"), "朱镕基"),
        ("text/plain; charset=x-gbk", "你好".encode("gbk"), "你好"),
        ("text/plain; charset=ks_c_5601-1987", "안녕".encode("cp949"), "안녕"),
        ("text/plain; charset=iso-2022-jp", "会議".encode("iso-2022-jp"), "会議"),
        ("text/plain; charset=us-ascii", "café".encode(), "café"),
        ("text/plain; charset=nonsense", "café".encode("cp1252"), "café"),
        ("text/html", '<meta charset="gbk">你好'.encode("gbk"), "你好"),
        ("multipart/mixed; boundary=absent", b"hello", "hello"),
    ],
)
def test_a_mislabelled_body_is_read(content_type, body, expected):
    assert mail_row(f"Content-Type: {content_type}\n\n".encode() + body)["text"] == expected


GBK = "周四开会".encode("gbk")


@pytest.mark.parametrize(
    "subject",
    [
        GBK,
        "周四开会".encode(),
        b"=?GB2312?B?%s?=" % base64.b64encode(GBK),
        b"=?gbk?B?%s?=\n =?gbk?B?%s?=" % (base64.b64encode(GBK[:3]), base64.b64encode(GBK[3:])),
    ],
)
def test_a_chinese_subject_is_read(subject):
    raw = b"Subject: Re:%s now\nContent-Type: text/plain; charset=gb2312\n\n" % subject
    assert mail_row(raw)["subject"] == "Re:周四开会 now"


def test_html_is_its_visible_words_and_its_links():
    html = (
        "<style>p {color: red}</style><script>run()</script>" + "<div>" * 500 + "<p>Ch<b>ea</b>p"
        "<!-- x --> &amp; fast</p>now<a href='http://shop.example/buy'></a>"
    )
    row = mail_row(mail(text=html, subtype="html").as_bytes())
    assert row["text"] == "Cheap & fast now http://shop.example/buy"


def test_an_attachment_is_its_type_and_its_name():
    message = mail()
    message.add_attachment(b"secret words", "application", "zip", filename="发票.zip")
    assert mail_row(message.as_bytes())["text"] == "See you at noon. application/zip 发票.zip"


def test_the_route_has_no_dates_or_serial_numbers():
    raw = b"Received: from a.example\n by b.example id X7 for <me>; 2 Mar 2026 10:00 +0000\n"
    assert mail_row(raw)["route"] == "from a.example by b.example for <me>"


def test_the_date_is_that_of_arrival():
    raw = b"Date: 1 Jan 1999 00:00 +0000\n"
    assert mail_row(ENVELOPE + raw + mail(day=5).as_bytes())["date"] == datetime(2026, 3, 5, 9)
    assert mail_row(ENVELOPE + raw)["date"] == datetime(2026, 3, 2, 9)
    assert mail_row(raw)["date"] == datetime(1999, 1, 1)
    assert mail_row(b"Date: soon\n")["date"] is None


@pytest.mark.parametrize("tag", ["[SPAM] ", "***SPAM*** ", "{Spam?} ", "SPAM: ", "【垃圾邮件】"])
def test_the_verdicts_of_filters_are_no_evidence(tag):
    verdicts = (
        b"X-Pusu: spam; probability=0.998\nX-Spam-Status: Yes,\n score=9\nX-Bogosity: Spam\n"
        b"X-Gmail-Labels: Spam\nX-Some-New-Filter: junk\n"
    )
    assert mail_row(verdicts + mail(tag + "Lunch").as_bytes()) == mail_row(mail().as_bytes())
    assert mail_row(mail("[Spambayes] Lunch").as_bytes())["subject"] == "[Spambayes] Lunch"


def test_a_mail_is_taken_out_of_spamassassins_report():
    report = mail(text="Spam detection software has identified this as spam.")
    report.add_attachment(mail(), params={"x-spam-type": "original"})
    assert "detection" in mail_row(report.as_bytes())["text"]
    report["X-Spam-Flag"] = "YES"
    assert mail_row(report.as_bytes()) == mail_row(mail().as_bytes())


def test_any_bytes_give_a_row():
    for raw in mutations(random.Random(0), 1500):
        row = mail_row(raw)
        for name in row.keys() - {"date"}:
            assert row[name].encode().decode() == row[name], raw


@pytest.mark.parametrize("content_type", ["multipart/mixed", "message/rfc822"])
def test_parts_a_thousand_deep_give_a_row(content_type):
    assert mail_row(nested(1000, content_type))["subject"] == "deep"
    assert mail_row(nested(10, content_type))["text"] == "hello"


def test_a_part_that_the_parser_gives_up_on_is_empty():
    headers = (
        b"Content-Transfer-Encoding: base64\nContent-Type: multipart/mixed; boundary*=idna''%ff"
    )
    assert mail_row(b"Subject: a\n" + headers + b"\n\nx")["subject"] == "a"


def test_a_huge_mail_in_an_mbox_takes_little_memory(model, tmp_path):
    with (path := tmp_path / "inbox").open("wb") as stream:
        stream.write(ENVELOPE + mail("huge").as_bytes() + b"x" * (40 << 20) + b"\n\n")
        stream.write(ENVELOPE + mail("next").as_bytes())
    cells(model, MAILBOXES[0], "subject")  # so that imports are not measured
    tracemalloc.start()
    subjects = cells(model, path, "subject")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert subjects == [("huge",), ("next",)]
    assert peak < 15 << 20


def write_mboxes(root, mails, extension=".mbox"):
    for label, messages in mails.items():
        box = mailbox.mbox(root / f"{label}{extension}")
        for message in messages:
            box.add(message)
        box.close()
    return sorted(root.iterdir())


def write_packed_mboxes(root, mails):
    for path in write_mboxes(root, mails):
        path.with_suffix(".mbox.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    return root


def write_maildirs(root, mails):
    for label, messages in mails.items():
        box = mailbox.Maildir(root / label)
        for message in messages:
            box.add(message)
        (root / label / "tmp" / "unfinished").write_bytes(mail().as_bytes())
        (root / label / "dovecot-uidlist").write_text("3 V1 N1\n")
    return root


def write_maildir_with_a_folder(root, mails):
    inbox = mailbox.Maildir(root / "ham")
    for box, label in (inbox, "ham"), (inbox.add_folder("spam"), "spam"):
        for message in mails[label]:
            box.add(message)
    return [root / "ham", root / "ham" / ".spam"]


def write_files(root, mails, name="{}.eml", start=b""):
    for label, messages in mails.items():
        (root / label).mkdir()
        for number, message in enumerate(messages):
            (root / label / name.format(number)).write_bytes(start + message.as_bytes())
    return root


LAYOUTS = {
    "mboxes": write_mboxes,
    "mboxes without an extension": lambda root, mails: write_mboxes(root, mails, ""),
    "a folder of packed mboxes": write_packed_mboxes,
    "a folder of Maildirs": write_maildirs,
    "a Maildir and its folder": write_maildir_with_a_folder,
    "a folder of folders": write_files,
    "folders": lambda root, mails: list(write_files(root, mails, "{}.a1", ENVELOPE).iterdir()),
    "a pattern": lambda root, mails: str(write_files(root, mails) / "*" / "*.eml"),
}


@pytest.mark.parametrize("write", LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout_gives_the_same_rows(write, model, tmp_path):
    mails = {
        "ham": [mail("one", "Hello.\n\nFrom here on, we meet at noon."), mail("two", day=3)],
        "spam": [mail("three", "发票", charset="gb2312"), mail("four", day=4)],
    }
    source = write(tmp_path, mails)
    assert sorted(cells(model, source, "kind", "subject", "text")) == [
        ("ham", "one", "Hello. From here on, we meet at noon."),
        ("ham", "two", "See you at noon."),
        ("spam", "four", "See you at noon."),
        ("spam", "three", "发票"),
    ]
    assert pusu.train(source, "kind", classic=True).classes == ["ham", "spam"]


def test_a_delivered_mail_is_one_row_though_a_line_begins_with_from(model, tmp_path):
    (path := tmp_path / "message").write_bytes(ENVELOPE + b"Subject: a\n\nx\n\nFrom now on\nb: c\n")
    assert cells(model, path, "text") == [("x From now on b: c",)]


def test_what_is_no_mail_is_named_and_left_out(model, tmp_path):
    write_files(tmp_path, {"ham": [mail(), mail()]})
    (tmp_path / "ham" / "cmds").write_text("mv 1 2\n")
    with pytest.warns(pusu.PusuWarning, match="no mail.*cmds"):
        names = cells(model, tmp_path, "file")
    assert names == [(str(tmp_path / "ham" / name),) for name in ("0.eml", "1.eml")]


def test_messages_of_the_standard_library_are_rows(model):
    box = mailbox.mbox(MAILBOXES[1], create=False)
    messages = list(box)
    box.close()
    expected = model.predict_proba(MAILBOXES[1])
    assert model.predict_proba(messages) == pytest.approx(expected)
    assert model.predict_one(messages[5])["spam"] == pytest.approx(expected[5, 1])
    assert cells(model, email.message_from_string("Subject: a\n\n你好"), "text") == [("你好",)]


def test_an_empty_mbox_is_refused(model, tmp_path):
    (tmp_path / "junk.mbox").touch()
    with pytest.raises(pusu.PusuError, match="holds no mail"):
        model.predict(tmp_path / "junk.mbox")


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
def test_validation_is_in_order_of_arrival_where_mails_have_dates(tmp_path):
    model = pusu.train(MAILBOXES, "kind", validate=True)
    assert model.validation.to_dict()["split"] == "time"
    assert model.columns["date"] == "ignore"

    write_files(tmp_path, {label: [mail(f"{label} {n}") for n in range(9)] for label in "ab"})
    assert pusu.train(tmp_path, "kind", validate=True).validation.to_dict()["split"] == "random"


def test_a_label_for_all_rows_is_learned_and_forgotten():
    model = pusu.train(MAILBOXES, "kind")
    mistake = EXAMPLES / "mistake.eml"
    before = model.predict_proba(mistake)
    with pytest.raises(pusu.PusuError, match=r"'mailboxes' is no class.*label="):
        model.update(mistake)
    with pytest.raises(pusu.PusuError, match="not both"):
        model.update(mistake, ["spam"], label="spam")
    assert model.update(mistake, label="spam").predict_proba(mistake)[0, 1] > before[0, 1]
    assert model.forget(mistake, label="spam").predict_proba(mistake) == pytest.approx(before)
