"""The corpora as people's mailboxes, and good mail that is strange to them."""

import random
import re
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Bench
from benchmarks.mailmaking import editing, sets
from benchmarks.mailmaking.campaigns import made_up
from benchmarks.mailmaking.sets import LISTS, OLD, of_class
from crmpy.lab.corpus import read_corpus

VARIED = ("spamassassin", "newsletters", "modern", *OLD[1:])


class Mailbox(NamedTuple):
    """`corpus` is what it was made from. Each class is in the order of its arrival."""

    name: str
    corpus: str
    ham: list[bytes]
    spam: list[bytes]

    def shuffled(self, seed: int | None) -> "Mailbox":
        """With None, as it is."""
        if seed is None:
            return self
        draw = random.Random(seed)
        ham, spam = (draw.sample(mail, len(mail)) for mail in (self.ham, self.spam))
        return self._replace(ham=ham, spam=spam)


@cache
def mailbox(bench: Bench, name: str) -> Mailbox:
    if name == "newsletters":
        return _newsletters(bench)
    if name == "modern":
        return _modern(bench)
    mail = list(dict.fromkeys(sets.labelled(bench, name, None)))
    if name in LISTS:
        mail = [(editing.without_list_marks(message), spam) for message, spam in mail]
    return Mailbox(name, name, of_class(mail, False), of_class(mail, True))


def _newsletters(bench: Bench) -> Mailbox:
    """Mostly SpamAssassin's "hard ham": offers and newsletters, which its spam resembles."""
    whole = mailbox(bench, "spamassassin")
    items = read_corpus(bench.corpus("spamassassin")).in_order(None)
    hard = [item.message for item in items if Path(item.source).name.startswith("hard")]
    ham = list(dict.fromkeys(hard + whole.ham[::40]))
    return Mailbox("newsletters", "spamassassin", ham, whole.spam).shuffled(0)


def _modern(bench: Bench) -> Mailbox:
    """Notices, newsletters, receipts and a little talk, with recent spam, all to one address."""
    good, talk = sets.good_mail(bench), mailbox(bench, LISTS[0]).ham
    ham = good["notices"] + good["newsletters"] + good["templates"][::3] + good["bounces"][::12]
    draw, to = random.Random(0), b"To: ann@example.org\n"
    ham = [_own_domain(message, draw) for message in ham + talk[::30]]
    ham, spam = ([addressed(one, to) for one in mail] for mail in (ham, sets.recent_spam(bench)))
    return Mailbox("modern", "modern", ham, spam).shuffled(0)


def _own_domain(message: bytes, draw: random.Random) -> bytes:
    """Made-up headers all name example.com, which would give the label away."""
    return message.replace(b"example.com", f"{made_up(draw)}.com".encode())


def addressed(message: bytes, to: bytes) -> bytes:
    """With this To field in place of its own."""
    header, body = editing.split(editing.with_fields(message, lambda name: name != b"to"))
    return header + to + b"\n" + body


def _unlisted(message: bytes, draw: random.Random) -> bytes:
    """With its sender's domain, and every link's, changed to one that nobody knows."""
    domain = f"{made_up(draw)}.com".encode()
    found = re.findall(rb"@(?:[\w-]+\.)*([\w-]+\.\w+)", editing.field(message, b"from"))
    if found:
        message = re.sub(re.escape(found[-1]), domain, message, flags=re.IGNORECASE)
    return re.sub(rb"(?i)(https?://)[\w.-]+", rb"\1" + domain, message)


@cache
def strangers(bench: Bench, name: str, disguised: bool) -> dict[str, list[bytes]]:
    """`good-mail` by kind. If `disguised`: to the spam's commonest To, from unlisted domains."""
    good = sets.good_mail(bench)
    if not disguised:
        return good
    fields = Counter(editing.field(message, b"to") for message in mailbox(bench, name).spam)
    to, draw = fields.most_common(1)[0][0], random.Random(0)
    return {
        kind: [addressed(_unlisted(message, draw), to) for message in mail]
        for kind, mail in good.items()
    }
