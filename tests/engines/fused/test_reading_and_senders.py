"""Padding, passages and the sender's story, on made-up mail."""

import random

import pytest

from crmpy.engines import blank_images
from crmpy.mail.identity.correspondents import sent_digests
from crmpy.verdict import GOOD, SPAM, UNSURE
from tests.engines.fused.test_fused import SMALL, opened, verdict
from tests.letters import letter


def body(number, spam):
    return letter(number, spam).partition(b"\n\n")[2]


def mail(number, spam, text=None, extra=b"", domain=None, address=None):
    """Ham comes from a few writers on one list, and spam from ever new domains by one mailer."""
    domain = domain or (b"shop%d.example" % number if spam else b"club.example")
    address = address or b"writer%d@%b" % (number % 5, domain)
    marks = b"X-Mailer: Blaster Pro\nPrecedence: bulk" if spam else b"List-Id: <talk.club.example>"
    subject = b" ".join(body(number, spam).split()[:4])
    header = b"From: %b\nSubject: %b\nMessage-ID: <%d@%b>\n" % (address, subject, number, domain)
    return header + marks + b"\n" + extra + b"\n" + (body(number, spam) if text is None else text)


PADDING = b"".join(body(number, False) for number in range(500, 520))


@pytest.fixture(scope="module")
def images():
    made = blank_images(SMALL)
    model = opened(images=made)
    for number in range(200):
        for spam in True, False:
            model.learn(mail(number, spam), spam)
    return made


@pytest.fixture
def model(images):
    return opened(images={name: bytearray(image) for name, image in images.items()})


def sentences(model, message, source):
    evidence = model.explain(message)
    assert sum(piece.weight for piece in evidence) == pytest.approx(model.score(message), abs=0.01)
    return " | ".join(piece.text for piece in evidence if piece.source == source)


@pytest.mark.parametrize(("before", "after"), [(1, 0), (0, 1), (1, 1), (30, 0)])
def test_visible_padding_cannot_outvote_the_pitch(model, before, after):
    padded = mail(300, True, PADDING * before + body(300, True) + PADDING * after)
    assert verdict(model, padded) == SPAM
    quoted = sentences(model, padded, "passage")
    assert b" ".join(body(300, True).split()[5:10]).decode() in quoted
    assert "meeting" not in quoted


def test_good_mail_that_quotes_a_spam_stays_good(model):
    assert verdict(model, mail(300, False, body(300, False) * 3 + body(300, True))) == GOOD


def test_learning_padded_spam_does_not_turn_its_padding_into_spam(model):
    for number in range(300, 310):
        model.learn(mail(number, True, PADDING + body(number, True)), True)
    assert {verdict(model, mail(number, False)) for number in range(500, 520)} == {GOOD}


@pytest.mark.parametrize("seed", range(20))
def test_what_is_hidden_never_speaks_for_a_message(model, seed):
    draw = random.Random(seed)
    page = b"<p>%b</p>" % body(seed + 300, draw.random() < 0.7)
    words = draw.choices((PADDING + body(seed, True)).split(), k=draw.choice([5, 50, 900]))
    hidden = b'<div style="display:none">%b</div>'

    def score(text):
        return model.score(mail(300, True, page + hidden % text, b"Content-Type: text/html\n"))

    assert score(b" ".join(words)) <= score(b" ".join(b"q" * len(word) for word in words)) + 0.05


def test_made_up_fields_do_not_crowd_out_the_header(model):
    stuffing = b"".join(b"X-Note-%d: %b\n" % pair for pair in enumerate(PADDING.splitlines()))
    assert verdict(model, stuffing + mail(300, True)) == SPAM


def test_a_forged_good_sender_is_doubted(model):
    forged = mail(300, True, address=b"writer1@club.example")
    assert verdict(model, forged) == SPAM
    assert not model.trusts_sender(forged)
    assert model.trusts_sender(mail(301, False))
    assert "has sent only good mail" in sentences(model, mail(301, False), "sender")
    assert "has not been seen before" in sentences(model, mail(301, True), "sender")


def test_a_sender_alone_clears_nothing():
    def offer(number, domain, text):
        return b"From: news@%b\nMessage-ID: <%d@%b>\n\n%b" % (domain, number, domain, text)

    model = opened()
    for number in range(100):
        model.learn(offer(number, b"shop.example", body(number, True)), False)
        model.learn(offer(number, b"s%d.test" % number, body(number, True) + b"act now"), True)
    assert verdict(model, offer(200, b"shop.example", body(200, True))) == GOOD
    forged = offer(200, b"shop.example", body(200, True) + b"act now")
    assert verdict(model, forged) == UNSURE
    assert "can be forged" in sentences(model, forged, "reason")


def test_contacts_and_replies_are_learned_as_evidence():
    model = opened()
    for number in range(60):
        sent = b"To: Pal <friend@f%d.example>\nMessage-ID: <mine%d@home>\n\nhi" % (number, number)
        model.remember_contacts(sent_digests(sent))

    def note(number, domain, answers):
        fields = b"From: friend@%b%d.example\nIn-Reply-To: <%b%d@home>\n\n"
        return fields % (domain, number, answers, number) + body(number, False)

    for number in range(50):
        model.learn(note(number, b"f", b"mine"), False)
        model.learn(note(number + 100, b"f", b"mine"), True)
    assert model.score(note(55, b"f", b"mine")) > model.score(note(155, b"f", b"mine")) + 0.5
    said = sentences(model, note(55, b"f", b"mine"), "sender")
    assert "it answers a message of yours, and you have written to the sender" in said


def test_unfamiliar_mail_is_unsure_and_says_so(model):
    notice = b"From: Post <news@parcels.test>\nUser-Agent: Depot\nSubject: Delivery\n\n"
    notice += body(300, True)[:70] + b" Your parcel arrives on Tuesday between nine and noon."
    assert model.score(notice) < 0
    assert verdict(model, notice) == UNSURE
    assert "unfamiliar" in sentences(model, notice, "familiarity")
    assert "like a recently trained spam's" in sentences(model, mail(7, True) + b"!", "familiarity")


def test_forgetting_a_message_forgets_what_it_resembled(model):
    message = b"Subject: quokka\n\n" + b" ".join(b"word%d" % number for number in range(80))
    receipt = model.learn(message, True)
    assert "recently trained spam" in sentences(model, message + b" more", "familiarity")
    assert model.own_label(message + b" more") is True
    model.unlearn(message, True, receipt)
    assert model.own_label(message) is None
    assert "recently trained" not in sentences(model, message + b" more", "familiarity")


def test_a_trained_message_does_not_vouch_for_a_longer_copy(model):
    model.learn(mail(300, True, PADDING), False)
    assert verdict(model, mail(300, True, PADDING)) == GOOD
    assert "trained as" not in sentences(model, mail(300, True, PADDING + b"cash"), "familiarity")


def test_extracting_ahead_learns_the_same():
    direct, ahead = blank_images(SMALL), blank_images(SMALL)
    models, helper = (opened(images=direct), opened(images=ahead)), opened()
    for number in range(80):
        spam = number % 2 == 0
        message = mail(number, spam, PADDING * (number % 7 == 0) + body(number, spam))
        assert models[0].learn(message, spam) == models[1].learn(
            message, spam, helper.extract(message)
        )
    assert direct == ahead
