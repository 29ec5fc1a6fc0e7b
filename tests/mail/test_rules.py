"""Allow and deny rules: their forms, their matching, and users' own lists."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmpy import CrmpyError, Filter
from crmpy.errors import InputError
from crmpy.mail.rule_checks import normal_rule, rule_fault
from crmpy.mail.rules import ruling
from tests.letters import SMALL, configure, letter, trained
from tests.support import crmpy


def label(header, allow=(), deny=()):
    verdict = ruling(header.encode() + b"\n\nbody\n", allow, deny)
    return verdict and verdict.label


@pytest.mark.parametrize(
    "header",
    [
        "From: Foo, Bar <x@bad.example>",
        "From: x@mail.BAD.example.",
        "From: a@good.example\nFrom: x@bad.example",
        "From: a@good.example, x@bad.example",
        "From: a@good.example\n" * 50 + "From: x@bad.example",
        f"From: {'n ' * 20_000}<x@bad.example>",
        "From: =?utf-8?q?Ann_=3Cx=40bad.example=3E?=",
    ],
    ids=lambda header: header[:40],
)
@pytest.mark.parametrize("rule", ["bad.example", "*@bad.example", "*.bad.example", "bad.example."])
def test_a_denied_sender_cannot_hide(header, rule):
    assert label(header, ("a@good.example",), (rule,)) == "spam"


@pytest.mark.parametrize(
    "header",
    [
        "From: a@notgood.example",
        'From: "a@good.example" <x@other.example>',
        "From: a@good.example, x@other.example",
        "From: a@good.example\nFrom: Your Bank",
        "From: =?utf-8?q?a=40good.example?=",
    ],
)
def test_an_allowed_sender_cannot_be_borrowed(header):
    assert label(header, ("good.example",)) is None


@pytest.mark.parametrize("rule", ["bücher.example", "xn--bcher-kva.example", "Shop@BÜCHER.example"])
@pytest.mark.parametrize("domain", ["bücher.example", "XN--bcher-kva.example"])
def test_both_spellings_of_a_domain_match(rule, domain):
    assert label(f"From: shop@{domain}", (), (rule,)) == "spam"


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        (["mx.example; spf=pass; dmarc=fail (p=none) header.from=good.example"], None),
        (["spf=none; dkim=none (unsigned) header.d=none;DMARC = Fail action=none"], None),
        (["mx.example;\n\tdmarc/1=fail(why)", "mx.example; dmarc=pass"], None),
        (["mx.example; dmarc=pass", "mx.example; dmarc=fail"], None),
        (['mx.example; arc=pass (i=1; dmarc=fail); spf=pass reason="; dmarc=fail "'], "good"),
        (["mx.example; dmarc=temperror; dkim=fail"], "good"),
    ],
)
def test_an_allowed_sender_must_not_fail_dmarc(results, expected):
    header = "".join(f"Authentication-Results: {result}\n" for result in results)
    header += "From: a@good.example\nList-Id: club"
    assert label(header, ("a@good.example",)) == label(header, ("good.example",)) == expected
    assert label(header, ("List-Id: club",)) == "good"


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ("<a@b.example>", "a@b.example"),
        (" A@B.example, ", "a@b.example"),
        ('"Frost, Dana" <a@b.example>;', "a@b.example"),
        ('"Re: you" <a@b.example>', "a@b.example"),
        ("a@b.example (Ann)", "a@b.example"),
        ("mailto:a@b.example?subject=x", "a@b.example"),
        ("\u201ca@b.example\u201d\u00a0", "a@b.example"),
        ("*@*.B.example.", "b.example"),
        ("<*@b.example>", "b.example"),
        (".example", "example"),
        ("From :  A@b", "From: A@b"),
    ],
)
def test_a_rule_matches_however_it_is_written(written, normal):
    assert normal_rule(written) == normal
    assert label("From: a@b.example", (), (written,)) == "spam"


@pytest.mark.parametrize(
    ("written", "why"),
    [
        ("https://www.b.example/x", "not links; for mail from it, give b.example"),
        ("b.*", "wildcard only at the start"),
        ("sales*@b.example", "wildcard only at the start"),
        ("10.0.0.0/8", "not an IP address"),
        ("2001:db8::1", "not an IP address"),
        ("viagra", "'Subject: viagra'"),
        ("cheap pills", "give an address"),
        ("a@b.example, c@b.example", "several senders"),
        ("b.example, c.example", "several senders"),
        ("ann@", "give an address"),
        ("b.example/offers", "give an address"),
        ("b.example:25", "no header's name"),
        ("Body: pills", "header only"),
    ],
)
def test_a_rule_that_cannot_match_is_refused_and_stops_nothing(written, why):
    with pytest.raises(InputError, match=why):
        normal_rule(written)
    assert why in rule_fault(written)
    assert label("From: a@b.example", (written,), ("b.example",)) == "spam"


@pytest.mark.parametrize("rule", ["ru", "za", "\u0440\u0444", "localhost", "root@myhost"])
def test_a_real_top_level_domain_is_a_good_rule(rule):
    assert normal_rule(rule) == rule


@given(st.lists(st.sampled_from([*'a@.*<>,:" (/\u00fc\u00df\ud800', "b.example", "mailto:", "1"])))
def test_the_normal_form_is_its_own_normal_form(pieces):
    try:
        normal = normal_rule("".join(pieces))
    except InputError:
        return
    assert normal_rule(normal) == normal


@pytest.fixture
def site(tmp_path):
    with Filter.open(trained(tmp_path)) as shared:
        yield shared


MAIL = letter(1, False, "pat@b.example")


def test_denying_an_allowed_sender_denies_them_or_says_what_still_allows(site):
    site.add_rule("allow", "Pat@b.example")
    assert "Closer rules still allow pat@b.example." in str(site.add_rule("deny", "b.example"))
    assert "Removed the rule to allow it." in str(site.add_rule("deny", "<pat@b.example>"))
    assert site.rules() == {"allow": [], "deny": ["b.example", "pat@b.example"]}
    assert site.classify(MAIL).label == "spam"


def test_a_stored_rule_that_cannot_match_can_be_removed(site, tmp_path):
    configure(tmp_path, 'deny = ["b.*", "<pat@b.example>"]  # Ours.')
    assert site.remove_rule("deny", "b.*")
    assert site.remove_rule("deny", "pat@b.example")
    assert (tmp_path / "crmpy.toml").read_text().startswith("deny = []  # Ours.")


def test_a_skipped_allow_rule_is_explained(site):
    site.add_rule("allow", "b.example")
    verdict = site.classify(b"Authentication-Results: mx.example; dmarc=fail\n" + MAIL)
    assert verdict.decided_by == "score"
    assert "allow rule b.example was skipped: the message failed DMARC" in verdict.note
    assert site.classify(MAIL).note == ""


@pytest.mark.parametrize(
    ("sites", "own", "expected"),
    [
        (None, "deny", ("spam", "user rule")),
        (None, "allow", ("good", "user rule")),
        ("allow", "deny", ("spam", "user rule")),
        ("deny", "allow", ("spam", "rule")),
    ],
)
def test_a_users_rule_is_theirs_alone_and_the_sites_deny_wins(site, sites, own, expected):
    if sites:
        site.add_rule(sites, "b.example")
    before, ann = site.classify(MAIL), site.for_user("ann")
    assert str(ann.add_rule(own, "pat@b.example")) == f"Added a rule to {own} pat@b.example."
    verdict = ann.classify(MAIL)
    assert (verdict.label, verdict.decided_by) == expected
    assert site.for_user("bob").classify(MAIL) == site.classify(MAIL) == before
    assert ann.without_own_rules().classify(MAIL) == before


@pytest.mark.parametrize("kind", ["fused", "osb"])
def test_a_users_rules_go_into_backups_and_with_the_user(tmp_path, kind):
    db, copy = trained(tmp_path / "db", SMALL[kind]), tmp_path / "copy"
    Filter.open(db, "ann").add_rule("deny", "pat@b.example")
    crmpy("backup", "--db", db, copy)
    assert b"( -999.99 )" in crmpy("filter", "--db", copy, "--user", "ann", stdin=MAIL).stdout
    assert b"1 rule." in crmpy("users", "remove", "ann", "--db", db).stdout
    assert Filter.open(db, "ann").rules() == {"allow": [], "deny": []}


def test_a_users_rules_are_bounded(site, monkeypatch):
    monkeypatch.setattr("crmpy.database.user_rules.MOST_RULES", 1)
    site.for_user("ann").add_rule("deny", "a.example")
    with pytest.raises(CrmpyError, match="remove one first"):
        site.for_user("ann").add_rule("deny", "b.example")
    assert site.for_user("ann").rules()["deny"] == ["a.example"]
