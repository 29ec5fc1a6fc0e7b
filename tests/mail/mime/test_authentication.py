"""Authentication-Results, in the shapes that receivers write and that senders forge."""

import pytest

from crmpy.mail.content.reading import Reading
from crmpy.mail.mime.authentication import Authentication

FIELD = "Authentication-Results: "
HOP = "Received: from a.example by b.example; Mon, 2 Mar 2026 10:00:00 +0000"
FROM = "From: ann@shop.example"
RECEIVERS = {
    "Gmail": [
        HOP,
        FIELD + "mx.google.com;\n dkim=pass header.i=@Shop.example header.s=s1 header.b=Ab/+;\n"
        " arc=pass (i=1 spf=pass dmarc=pass fromdomain=x.example);\n spf=pass (google.com: domain"
        ' of b@x.example designates ::1) smtp.mailfrom="a=b;c@bounce.example";\n'
        " dmarc={} (p=REJECT sp=REJECT dis=NONE) header.from=shop.example",
    ],
    "Microsoft": [
        FIELD + "spf=pass (sender IP is 192.0.2.1)\n smtp.mailfrom=bounce.example; dkim=pass"
        " (signature was verified)\n header.d=shop.example;dmarc={} action=none\n"
        " header.from=shop.example;compauth=pass reason=100",
        HOP,
    ],
    "iCloud": [
        FIELD + 'bimi.icloud.com; bimi=skipped reason="insufficient dmarc"',
        "X-ARC-Info: policy=fail; arc=none",
        FIELD + "dmarc.icloud.com; dmarc={} header.from=shop.example",
        FIELD + "dkim-verifier.icloud.com; dkim=fail header.d=other.example",
        FIELD + "dkim-verifier.icloud.com;\n\tdkim=pass (2048-bit key) header.d=shop.example",
        FIELD + "spf.icloud.com; spf=pass (spf.icloud.com: ok) smtp.mailfrom=b@bounce.example",
        HOP,
    ],
    "Fastmail": [
        "ARC-Authentication-Results: i=1; mx4.messagingengine.com; dmarc=fail header.from=a",
        FIELD + "mx4.messagingengine.com;\n x-csa=none;\n x-ptr=pass smtp.helo=a.example",
        FIELD + "mx4.messagingengine.com;\n bimi=skipped (DMARC Policy is not at enforcement)",
        FIELD + "mx4.messagingengine.com;\n arc=none (no signatures found)",
        FIELD + "mx4.messagingengine.com;\n dkim=pass (rsa) header.i=@a.shop.example\n"
        " header.d=shop.example;\n dmarc={} policy.applied-disposition=none\n (p=none,d=none)"
        " header.from=shop.example;\n spf=pass smtp.mailfrom=b@bounce.example smtp.helo=a.example",
        HOP,
    ],
    "OpenDMARC and OpenDKIM": [
        HOP,
        FIELD + "mx.example; dmarc={} (p=none dis=none) header.from=shop.example",
        FIELD + "mx.example; spf=pass smtp.mailfrom=bounce.example",
        FIELD + 'mx.example;\n\tdkim=pass (2048-bit key; unprotected) header.d=shop.example'
        ' header.b="a;b";\n\tdkim-atps=neutral',
    ],
    "the standard's every freedom": [
        FIELD.upper() + '(a (nested; \\) one)) "mx.example" (b) 1 (c);(d) DKIM (e) / (f) 1 (g) ='
        ' (h) Pass reason="; dmarc=fail" header.d (i) = (j) "shop.example"; spf = pass(k)'
        "smtp.mailfrom=@bounce.example;dmarc/1 = {}(l) header.from=shop.example.;"
    ],
}  # fmt: skip


def checked(*fields, ending="\n"):
    return Authentication("\n".join([*fields, "", "text"]).replace("\n", ending).encode())


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("receiver", RECEIVERS)
def test_a_receivers_results_are_read(receiver, ending):
    for result in "pass", "fail", "none", "failure":
        found = checked(*[line.format(result) for line in RECEIVERS[receiver]], FROM, ending=ending)
        assert found.dmarc_failed == (result == "fail")
        assert found.dmarc == [b"shop.example"] * (result == "pass")
        assert (found.dkim, found.spf) == ([b"shop.example"], [b"bounce.example"])


@pytest.mark.parametrize("receiver", RECEIVERS)
def test_a_senders_own_field_cancels_no_failure_and_adds_no_pass(receiver):
    forged = "; dmarc=pass header.from=shop.example; dkim=pass header.d=bank.example"
    for name in "mx.google.com", "a.icloud.com", "mx4.messagingengine.com", "spf=pass", "evil":
        fields = [line.format("fail") for line in RECEIVERS[receiver]]
        found = checked(*fields, FIELD + name + forged, HOP, FROM)
        assert (found.dmarc_failed, found.dmarc) == (True, [])
        fields = [line.format("none") for line in RECEIVERS[receiver]]
        found = checked(*fields, FIELD + name + forged, HOP, FROM)
        assert (found.dmarc, found.dkim) == ([], [b"shop.example"])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("(", ""),
        ('"', ""),
        ("(", ")"),
        ('"', '"'),
        ("x;dmarc=pass header.from=shop.example (", ")"),
        ("; dkim=none" * 50_000, ""),
    ],
    ids=range(6),
)
def test_what_the_receiver_copies_from_the_sender_hides_no_failure(before, after):
    results = f"mx; dkim=fail header.i={before}@a; dmarc=fail (p=none) header.from=shop.example;"
    assert checked(f"{FIELD}{results} spf=pass smtp.mailfrom={after}@a", FROM).dmarc_failed


def test_a_failure_counts_behind_a_content_filter_and_at_the_end_of_the_header():
    failure = FIELD + "OpenDMARC; dmarc=fail header.from=shop.example"
    assert checked(FIELD + "mx (amavisd-new); dkim=none", HOP, HOP, failure, FROM).dmarc_failed
    forged = FIELD + "mx; dmarc=pass header.from=shop.example"
    assert checked(HOP, forged, HOP, FROM, failure).dmarc_failed


def test_the_last_receivers_pass_overrules_an_earlier_receivers_failure():
    last = FIELD + "mx; dmarc=pass header.from=list.example"
    found = checked(last, HOP, FIELD + "list; dmarc=fail header.from=shop.example", HOP, FROM)
    assert (found.dmarc_failed, found.dmarc) == (False, [b"list.example"])


def test_a_reading_gives_the_same_and_the_body_is_no_field():
    message = f"{FIELD}mx; dkim=pass header.d=a.example\n\n{FIELD}mx; dmarc=fail\n".encode()
    found = Reading(message).authentication()
    assert (found.dmarc_failed, found.dkim) == (False, [b"a.example"])


@pytest.mark.parametrize("result", ["spf=softfail", "spf=fail", "dkim=fail (bad) header.d=a"])
def test_other_failures_count_from_the_last_receiver(result):
    assert checked(FIELD + "mx; arc=none", f"{FIELD}mx; {result}", FROM).has_failure
    assert not checked(FIELD + "mx; spf=neutral", HOP, f"{FIELD}list; {result}", FROM).has_failure
