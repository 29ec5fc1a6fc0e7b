"""The pages' work on a sender's bytes. Functions that take a Filter are for `Context.guarded`."""

import re
from typing import NamedTuple

from crmpy.database.lesson import Lesson
from crmpy.filter import Filter
from crmpy.history.text import readable
from crmpy.mail.content.reading import Reading, labelled_runs
from crmpy.mail.identity.abridge import abridge
from crmpy.mail.identity.digest import identity
from crmpy.mail.mime.header import field_value, header_end
from crmpy.verdict import Evidence, Verdict

MOST_LETTERS = 40_000
MOST_LISTED = 40
OPENING_LETTERS = 200
_BLANK_LINES = re.compile(r"\n(?:[^\S\n]*+\n)+")


class Content(NamedTuple):
    # Each piece of text, and whether it is "shown", "hidden" or an "alternative".
    runs: list[tuple[str, str]]
    is_cut: bool
    hosts: list[str]
    attachments: list[str]
    header: str
    identity: bytes


class Judgement(NamedTuple):
    verdict: Verdict
    evidence: list[Evidence]
    spam_threshold: float
    good_threshold: float


class Summary(NamedTuple):
    sender: str
    to: str
    subject: str
    verdict: Verdict
    identity: bytes
    # As much of the message as a classifier reads.
    abridged: bytes


def content(_: Filter, message: bytes) -> Content:
    runs, room = [], MOST_LETTERS
    for text, kind in labelled_runs(message):
        if room > 0:
            runs.append((_BLANK_LINES.sub("\n\n", text[:room].replace("\r", "")), kind))
        room -= len(text)
    reading = Reading(message)
    header = message[: min(header_end(message), MOST_LETTERS)].decode(errors="replace")
    hosts, attachments = _listed(reading.link_hosts), _listed(reading.attachments)
    return Content(runs, room < 0, hosts, attachments, header, identity(message))


def _listed(texts: list[bytes]) -> list[str]:
    return [it[:200].decode(errors="replace") for it in dict.fromkeys(texts)][:MOST_LISTED]


def opening_words(_: Filter, message: bytes) -> str:
    shown = "".join(text for text, kind in labelled_runs(message) if kind == "shown")
    return " ".join(shown.split())[:OPENING_LETTERS]


def judgement(shared: Filter, message: bytes, user: str | None) -> Judgement:
    theirs = shared.for_user(user) if user else shared
    verdict, evidence = theirs.classify(message), theirs.explain(message)
    return Judgement(verdict, evidence, theirs.spam_threshold, theirs.good_threshold)


def summary(shared: Filter, message: bytes, user: str | None) -> Summary:
    verdict = (shared.for_user(user) if user else shared).classify(message)
    sender, to, subject = (
        readable(field_value(message, it)) for it in (b"from", b"to", b"subject")
    )
    return Summary(sender, to, subject, verdict, identity(message), abridge(message))


def lesson(shared: Filter, message: bytes, spam: bool, known_as: bytes) -> Lesson:
    """Training runs in the pages' own process, so this first tries the classifier on it."""
    made = lesson_known_as(message, spam, known_as)
    shared.explain(made.message)
    return made


def lesson_known_as(message: bytes, spam: bool | None, known_as: bytes) -> Lesson:
    """Abridging gives a message another identity. `known_as` is that of the whole, if known."""
    made = Lesson(message, spam)
    is_whole = known_as in (b"", *made.identities)
    return made if is_whole else Lesson(made.message, spam, known_as)
