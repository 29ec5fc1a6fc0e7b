from pathlib import Path

from crmpy import Lesson, Verdict
from crmpy.history import note_training, record
from crmpy.history.search import Query, stream


def letter(subject, sender="Ann <ann@example.com>", body="Hello."):
    return f"From: {sender}\nTo: list@example.org\nSubject: {subject}\n\n{body}\n".encode()


def note(db, message, verdict="good", pr=1.0, outcome="tagged", gateway="pipe", **envelope):
    record(str(db), gateway, message, verdict and Verdict(verdict, pr), outcome, **envelope)


def trained(db, user, message, spam):
    note_training(str(db), user, [Lesson(message, spam)])


def rows(db, **query):
    return list(stream(str(db), Query(**query), None))


def subjects(db, **query):
    return [row.subject for row in rows(db, **query)]


def on_disk(db):
    """All the bytes of the history's files."""
    found = b""
    for path in Path(db, "history").glob("*"):
        try:
            found += path.read_bytes()
        except FileNotFoundError:
            pass  # A housekeeper is at work.
    return found
