"""Mails for the tests, built by the standard library or by hand."""

from email.message import EmailMessage
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples" / "mailboxes"
ENVELOPE = b"From office@example.org Mon Mar  2 09:00:00 2026\n"


def mail(subject="Lunch", text="See you at noon.", day=2, **content):
    message = EmailMessage()
    message["Received"] = f"by mx.example.com; {day} Mar 2026 10:00:00 +0100"
    message["From"] = "office@example.org"
    message["Subject"] = subject
    message.set_content(text, **content)
    return message


def nested(depth, content_type="multipart/mixed"):
    """Return a mail of parts within parts."""
    level = f"Content-Type: {content_type}; boundary=b{{0}}x\n\n"
    if content_type.startswith("multipart"):
        level += "--b{0}x\n"
    parts = "".join(level.format(number) for number in range(depth))
    return f"From: a@example.org\nSubject: deep\n{parts}\nhello\n".encode()


def mutations(random, count):
    """Yield a mail with every kind of part, damaged in a few places."""
    message = mail("会议 café", "<p>Hello <a href='http://example.org'>there</a>", subtype="html")
    message.add_alternative("你好", charset="gb2312", cte="base64")
    message.add_attachment(b"\0\1\2", "application", "pdf", filename="报告.pdf")
    message.add_attachment(mail(text="café", cte="quoted-printable"))
    for number, part in enumerate(message.walk()):
        if part.get_content_maintype() == "multipart":
            part.set_boundary(f"boundary{number}")
    whole = message.as_bytes()
    splinters = [
        *(b"\0", b"\xff", b"\r", b"\n", b"\n\n", b"\n ", b'"', b";", b"=?", b"?=", b"<![", b"*0*="),
        *(b"; charset=punycode", b"; charset=utf-7;", b"; charset=base64;", b"; charset*=x'y'%ff;"),
        *(b"; boundary*=idna''%ff;", b"; name*0=a; name*=b;", b"=?utf-7?q?+2AA-?=", b"&#xD800;"),
        *(b"\nContent-Transfer-Encoding: uuencode\n", b" 99999999999 ", b" +9999\n", b"\nFrom "),
    ]
    for _ in range(count):
        raw = bytearray(whole)
        for _ in range(random.randint(1, 8)):
            at = random.randrange(len(raw))
            if random.random() < 0.5:
                at = raw.find(b"\n", at)
            raw[at : at + random.choice([0, 0, 1, 20])] = random.choice(splinters)
        yield bytes(raw[: random.choice([len(raw), random.randrange(len(raw))])])
