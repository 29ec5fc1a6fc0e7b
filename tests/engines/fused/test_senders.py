"""Well-known domains, correspondents, and wrapping that carries a stranger's text."""

import random

import pytest

from crmpy.engines import blank_images
from crmpy.mail.identity.correspondents import sent_digests
from crmpy.settings import Recipe
from crmpy.verdict import GOOD, SPAM, UNSURE
from tests.engines.fused.test_fused import opened, verdict

RECIPE = Recipe(buckets=1 << 18)
PITCH = b"""Dear friend,

Congratulations! You have been selected to receive a cash prize of 2,500,000 US dollars.
This offer is 100% free and guaranteed. To claim your money, send your full name, address,
phone number and bank account to our claims agent today. Act now, this limited time offer
expires in 48 hours. Click here to claim your prize: http://prize.example.org/claim
"""
FAILED = b"Authentication-Results: mx.example.org; dmarc=fail header.from=%b\n"


@pytest.fixture(scope="module")
def images(real_mail):
    made = blank_images(RECIPE)
    model = opened(RECIPE, made)
    for message, spam in real_mail[:600]:
        model.learn(message, spam)
    return made


@pytest.fixture
def copy(images):
    return lambda: opened(RECIPE, {name: bytearray(image) for name, image in images.items()})


@pytest.fixture
def model(copy):
    return copy()


def message(sender, text=PITCH, fields=b"", signed=False):
    domain = sender.rstrip(b">").rpartition(b"@")[2]
    signature = b"DKIM-Signature: v=1; d=%b; s=a; b=AA\n" % domain if signed else b""
    header = b"From: %b\nTo: ann@example.org\nSubject: For your attention\n" % sender
    return fields + signature + header + b"\n" + text


def reason(model, raw):
    evidence = model.explain(raw)
    assert sum(piece.weight for piece in evidence) == pytest.approx(model.score(raw), abs=0.01)
    return next(piece.text for piece in evidence if piece.source == "reason")


def test_a_well_known_domain_counts_before_any_training():
    model = opened()
    signed, unsigned, unknown = (
        model.score(message(sender, b"hello", signed=is_signed))
        for sender, is_signed in [
            (b"a@mail.paypal.com", True),
            (b"a@mail.paypal.com", False),
            (b"a@bavokulezi.com", True),
        ]
    )
    assert signed > unsigned > unknown == 0
    assert model.score(message(b"a@bavokulezi.com", b"see https://www.wikipedia.org/")) > 0
    assert verdict(model, message(b"a@paypal.com", b"https://paypal.com/", signed=True)) == UNSURE


@pytest.mark.parametrize(
    "host",
    [b"gmail.com", b"example.com", b"bit.ly", b"shop.blogspot.com", b"shop.weebly.com"],
)
def test_a_domain_that_anyone_can_use_earns_nothing(host):
    assert opened().score(message(b"a@" + host, b"https://%b/x" % host, signed=True)) == 0


def test_a_link_to_pages_that_anyone_can_make_earns_nothing():
    links = b"https://docs.google.com/x https://a.sites.google.com/x https://github.com/x"
    assert opened().score(message(b"a@bavokulezi.com", links)) == 0


@pytest.mark.parametrize(
    ("results", "earns"),
    [
        (b"dmarc=fail header.from=paypal.com", False),
        (b"dkim=fail header.d=paypal.com; spf=pass smtp.mailfrom=other.example", False),
        (b"dkim=pass header.d=paypal.com; spf=softfail smtp.mailfrom=paypal.com", True),
    ],
)
def test_a_from_that_failed_authentication_earns_nothing(results, earns):
    fields = b"Authentication-Results: mx.example.org; %b\n" % results
    assert (opened().score(message(b"a@paypal.com", b"hello", fields, True)) > 0) == earns


def test_a_well_known_from_never_makes_spam_good(model, real_mail):
    def sent_by(sender, text):
        return verdict(model, message(sender, text, signed=True))

    texts = [raw.partition(b"\n\n")[2] for raw, spam in real_mail[600:1200] if spam]
    junked = [text for text in texts if sent_by(b"a@bavokulezi.com", text) == SPAM]
    assert len(junked) > 50
    assert GOOD not in {sent_by(b"a@paypal.com", text) for text in junked}


def test_the_users_training_outweighs_the_prior(model):
    def prior(number):
        raw = message(b"offers@paypal.com", b"offer %d" % number, signed=True)
        return sum(it.weight for it in model.explain(raw) if "well-known domains" in it.text)

    assert prior(1) > 0.3
    model.learn(message(b"offers@paypal.com", signed=True), True)
    assert prior(2) == 0


@pytest.fixture
def has_written(model):
    sent = b"From: ann@example.org\nTo: pal@far.example, ann@example.org\nMessage-ID: <m1@home>\n\n"
    model.remember_contacts(sent_digests(sent))
    model.remember_contacts(sent_digests(b"From: ann@work.example\nTo: x@y.example\n\n"))
    model.remember_contacts(sent_digests(b"From: ann@example.org\nTo: ann@work.example\n\n"))
    return model


@pytest.mark.parametrize(
    ("sender", "fields", "expected"),
    [
        (b"pal@far.example", b"", UNSURE),
        (b"pal@far.example", FAILED % b"far.example", SPAM),
        (b"pal@far.example", FAILED % b"far.example" + b"In-Reply-To: <m1@home>\n", UNSURE),
        (b"stranger@far.example", b"", SPAM),
        (b"ann@example.org", b"", SPAM),
        (b"ann@work.example", b"", SPAM),
    ],
)
def test_mail_that_the_user_asked_for_is_at_worst_unsure(has_written, sender, fields, expected):
    has_written.learn(message(b"first@spam.example"), True)
    raw = message(sender, PITCH + b"Hurry!", fields)
    assert verdict(has_written, raw) == expected
    assert has_written.trusts_sender(raw) == (expected == UNSURE)
    assert ("you have written to" in reason(has_written, raw)) == (expected == UNSURE)


def test_a_correspondent_who_was_junked_is_spared_no_longer(has_written):
    for number in range(8):
        has_written.learn(message(b"s%d@spam.example" % number), True)
    has_written.learn(message(b"pal@far.example"), True)
    assert verdict(has_written, message(b"pal@far.example", PITCH + b"Hurry!")) == SPAM


def post(name, text, group=b"allotment"):
    fields = b"List-ID: <%b.groups.example>\nList-Post: <mailto:%b@groups.example>\n" % (
        2 * (group,)
    )
    footer = b"\n-- \nYou get this as a member of %b. To leave, write to its owners.\n" % group
    sender = b"'%b' via %b <%b@groups.example>" % (name, group, group)
    return message(sender, text + footer, fields + b"Precedence: list\n", signed=True)


def test_a_group_does_not_speak_for_a_strangers_text(model, real_mail):
    assert verdict(model, post(b"Prize Desk", PITCH)) == SPAM
    talk = [raw.partition(b"\n\n")[2][:600] for raw, spam in real_mail[600:700] if not spam]
    for number, text in enumerate(talk[:40]):
        model.learn(post(b"Member %d" % (number % 4), text), False)
    assert verdict(model, post(b"Prize Desk", PITCH)) != GOOD
    newcomers = [verdict(model, post(b"Newcomer", text)) for text in talk[40:60]]
    assert newcomers.count(GOOD) >= 18


def invoice(seller, note, to=b"ann@example.org"):
    page = b"""<h1>Here is your invoice</h1><p>%b sent you an invoice.</p><h3>Note from the seller
    </h3><p>%b</p><a href="https://pay.example/i">View and pay</a><p>Buy now and pay over time. If
    you do not know this seller, you can ignore this invoice. Help | Security | Apps</p><p>We work
    hard to prevent fraud. Please do not reply to this message.</p>""" % (seller, note)
    raw = message(b"Pay <service@pay.example>", page, b"Content-Type: text/html\n", signed=True)
    return raw.replace(b"ann@example.org", to)


def real_invoice(number):
    draw = random.Random(number)
    seller = draw.choice([b"Corner Bakery", b"Lee Plumbing", b"Book Nook", b"City Bikes"])
    thing = draw.choice(b"bread repair books tyres shelf lamp paint cable".split())
    return invoice(seller, b"Thanks for your order of %b, number %d." % (thing, number))


def scam_invoice(number, note=b"A payment was approved. If this was not you, call %d to cancel."):
    return invoice(b"Support Centre", note % (5550100 + number), b"o%d@relay.example" % number)


@pytest.mark.parametrize("scams_first", [False, True])
def test_a_service_that_carries_both_kinds_in_either_order(model, scams_first):
    lessons = [(real_invoice(number), False) for number in range(20)]
    lessons += [(scam_invoice(number), True) for number in range(3)]
    for lesson in lessons[::-1] if scams_first else lessons:
        model.learn(*lesson)
    scams = [scam_invoice(9), scam_invoice(8, b"Your renewal is charged. Ring %d to dispute it.")]
    assert GOOD not in [verdict(model, raw) for raw in scams]
    assert SPAM not in [verdict(model, real_invoice(number)) for number in range(20, 40)]


def test_the_reason_never_contradicts_the_verdict(model, real_mail):
    seen = set()
    for raw, _ in real_mail[600:1000]:
        label, said = verdict(model, raw), reason(model, raw)
        seen.add(label)
        is_for_spam = said.startswith("it is like the spam") or said.endswith("trained as spam")
        is_for_good = said.startswith(("it is like good", "little in")) or "trained as good" in said
        assert (is_for_spam, is_for_good) == (label == SPAM, label == GOOD), said
    assert seen == {GOOD, UNSURE, SPAM}
