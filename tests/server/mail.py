"""Made-up mail that any working classifier tells apart."""

import random

_WORDS = {
    True: "cheap pills winner casino offer viagra bonus prize loan click unsubscribe free money",
    False: "meeting agenda patch review lunch draft minutes kernel thanks schedule report notes",
}


def made_up(spam, number=0, size=0):
    """A message with CRLF line ends, padded to about `size` bytes."""
    chance, words = random.Random(number), _WORDS[spam].split()

    def line():
        return " ".join(chance.choices(words, k=9))

    sender = "deals@offers.example" if spam else "alice@example.com"
    body = "".join(line() + "\r\n" for _ in range(12))
    head = f"From: {sender}\r\nTo: bob@example.org\r\nSubject: {line()}\r\n"
    head += f"Date: Mon, 4 Jan 2021 10:00:00 +0000\r\nMessage-ID: <{number}.{sender}>\r\n"
    return f"{head}\r\n{body * (1 + size // len(body))}".encode()


SPAM = made_up(True, 1000)
HAM = made_up(False, 1000)
FORGED = b"X-CRM114-Status: GOOD (  99.00  )\r\n"
# Each is whole lines to put at the end of a message.
AWKWARD = [
    b".\r\n..\r\n.leading dot\r\n.\r\n",
    b"bare\nline feeds\n\r\n",
    b"bare\rreturns\r\r\n",
    b"smuggled\n.\nMAIL FROM:<x@example.com>\r\nRCPT TO:<y@example.org>\r\nDATA\r\nx\r\n",
    b"smuggled\n.\r\nMAIL FROM:<x@example.com>\r\n",
    b"smuggled\r.\rQUIT\r\n",
    bytes(range(128, 256)) + b"\0\r\n",
    b"long " * 20_000 + b"\r\n",
    b"From here on\r\n\r\n\r\n",
]
# Like neither kind of mail that the database knows.
NEWSLETTERS = [
    b"From: news@birds.example\r\nSubject: heron %d\r\n\r\nwarbler finch heron egret\r\n" % number
    for number in range(4)
]


def configure(db, lines):
    settings = db / "crmpy.toml"
    settings.write_text(f"{lines}\n{settings.read_text()}")
