"""Signing in, the Rules page and the Users page, in Chromium."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from crmpy import Filter
from tests.history.support import note, rows
from tests.server.mail import HAM, SPAM, configure
from tests.web.support import BOB, EVE, PHONE, fits, label


def test_signing_in_and_out(site, page):
    page.goto("/")
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("h1")).to_have_text("Sign in")
    page.goto("/history?q=x")
    for token in "wrong", site.token:
        expect(page.get_by_role("alert")).to_have_count(0 if token == "wrong" else 1)
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
    expect(page.get_by_role("searchbox")).to_have_value("x")


def test_a_rule_is_normalised_or_refused(site, page):
    page.goto("/rules")
    page.get_by_label("A rule to deny").fill("<Alice@example.com>,")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Added a rule to deny alice@example.com.")
    assert "CRM114_SPAM" in site.ask("/checkv2", HAM, Password=True).text
    page.get_by_label("A rule to deny").fill("viagra")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("'viagra' is not a rule: it is no domain")
    for rule in "https://b.example", "b.*", "10.0.0.0/8", "ru":
        site.ask("/rules", urlencode({"kind": "deny", "rule": rule}), Password=True)
    assert Filter.open(site.db).rules()["deny"] == ["alice@example.com", "ru"]
    page.get_by_role("button", name="Remove alice@example.com").click()
    expect(page.locator(".rules li bdi")).to_have_text(["ru"])
    assert "CRM114_GOOD" in site.ask("/checkv2", HAM, Password=True).text


def test_a_stored_rule_that_cannot_match_is_reported(site, page):
    configure(site.db, 'deny = ["10.0.0.0/8"]')
    page.goto("/rules")
    expect(page.get_by_label("Deny", exact=True)).to_contain_text("This rule does nothing.")
    page.get_by_role("button", name="Remove 10.0.0.0/8").click()
    expect(page.get_by_text("No rules to deny mail.")).to_be_visible()


def test_denying_an_allowed_sender_from_their_message(site, page):
    Filter.open(site.db).add_rule("allow", "deals@offers.example")
    page.goto(f"/message/q{site.hold(SPAM)}")
    page.get_by_text("Make a rule").click()
    page.get_by_label("Rule", exact=True).press("Enter")  # It must choose neither.
    page.get_by_role("button", name="Always deny").click()
    expect(page.get_by_role("status")).to_contain_text("Removed the rule to allow it.")
    assert Filter.open(site.db).rules() == {"allow": [], "deny": ["deals@offers.example"]}


def test_erase_removes_only_the_user_that_was_named(site, visit):
    sales = "sales@example.org"
    for user in BOB, sales:
        Filter.open(site.db, user).train(HAM if user == BOB else SPAM, spam=user == sales)
    for user in BOB, EVE:
        note(site.db, HAM, user=user)
    with (site.db / "crmpy.toml").open("a") as settings:
        settings.write(f'\n[aliases]\n"{BOB}" = ["{sales}"]\n')
    with visit(site, **PHONE) as page:
        page.goto("/users")
        expect(page.locator(".subject")).to_have_text([BOB, EVE, sales])
        expect(page.locator("[data-unit=' spam']")).to_have_text(["0", "0", "1"])
        assert fits(page)
        page.get_by_role("link", name=sales).click()
        expect(page.locator("h1")).to_have_text("History")
        expect(page.locator("[data-row]")).to_have_count(0)
        page.goto("/users")
        for user, left in (sales, [BOB, EVE]), (EVE, [BOB]):
            page.get_by_role("row", name=user).get_by_role("button", name="Remove").click()
            page.get_by_role("button", name="Erase this user").click()
            expect(page.locator(".subject")).to_have_text(left)
            expect(page.get_by_role("status")).to_contain_text(user)
    site.ask("/users/remove", f"user={sales}", Password=True)
    assert (label(site.db, HAM, BOB), [row.user for row in rows(site.db)]) == (False, [BOB])


def test_making_and_revoking_a_link(site, page):
    note(site.db, HAM, user=BOB)
    page.goto("/users")
    page.get_by_role("button", name="Link…").click()
    page.get_by_role("button", name="Make a link").click()
    path = page.get_by_label("The link").input_value().removeprefix(site.url)
    assert BOB in site.ask(path).text
    page.get_by_role("button", name="Link…").click()
    page.get_by_role("button", name="Revoke their links").click()
    expect(page.get_by_role("status")).to_contain_text(f"Revoked every link of {BOB}.")
    assert site.ask(path).status == 403
