"""Each page's job, in Chromium."""

import re
import time

from playwright.sync_api import expect

from crmpy import Filter
from tests.history.support import letter, note, rows
from tests.server.mail import HAM, SPAM, made_up
from tests.web.support import BOB, EVE, Site, hold, label

HIDING = (
    b"From: x@offers.example\nSubject: casino agenda\nContent-Type: text/html\n\n"
    b"<p>cheap pills</p><p style='display:none'>unseen filler</p><p>meeting minutes</p>"
)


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


def test_the_overview_counts_and_plots(site, page):
    note(site.db, letter("last week"), "good", 4, at=time.time() - 5 * 86_400)
    note(site.db, missed := made_up(True, 7001), "good", 2, user=BOB)
    note(site.db, letter("doubtful"), "unsure", 0.1)
    hold(site.db, site.maildir, SPAM)
    with Filter.open(site.db, BOB) as bobs:
        bobs.train(missed, spam=True)
    page.goto("/")
    expect(page.locator("h1")).to_have_text("The filter is working")
    expect(page.locator(".figures b")).to_have_text(["4", "2", "1", "1", "1"])
    expect(page.get_by_role("link", name="Review 2 messages")).to_be_visible()
    for plot, bars in ("Messages over", 4), ("Corrections over", 1), ("each score", 4):
        expect(page.get_by_role("img", name=plot).locator("rect:not(.column)")).to_have_count(bars)
    page.get_by_role("link", name="24 hours").click()
    expect(page.locator(".figures b")).to_have_text(["3", "1", "1", "1", "1"])
    page.get_by_role("link", name="Corrected").click()
    expect(page.locator("tbody tr")).to_have_text([re.compile("Marked spam")])


def test_the_history_finds_a_message(site, page):
    note(site.db, letter("Your Invoice"), "spam", -3, "rejected", recipients=[EVE])
    for n in range(55):
        note(site.db, letter(f"chatter {n}"), user=BOB)
    page.goto("/history")
    expect(page.locator("tbody tr")).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    expect(page.locator("tbody tr")).to_have_count(6)
    page.get_by_label("Verdict").select_option("spam")
    expect(page.locator(".subject")).to_have_text(["Your Invoice"])
    page.goto("/history?user=Eve%2Bx@example.org")
    expect(page.locator(".subject")).to_have_text(["Your Invoice"])
    page.keyboard.type("/chatter\n")
    expect(page.get_by_text("No mail matches")).to_be_visible()
    page.goto("/history?q=INVOICE+ann@")
    page.keyboard.type("jo")
    expect(page.get_by_text("The text of this message is no longer held")).to_be_visible()
    expect(page.get_by_label("Verdict")).to_contain_text("Rejected")


def test_reviewing_by_key_and_undoing(site, page):
    far, near = letter("far", body="lunch"), letter("near", body="casino") + b"padding\n" * 40_000
    note(site.db, far, "unsure", 0.4, user=BOB)
    note(site.db, near, "unsure", -0.1, user=BOB)
    hold(site.db, site.maildir, letter("held"))
    page.goto("/review")
    expect(page.locator(".subject")).to_have_text(["near", "far", "held"])
    page.keyboard.type("js")
    expect(page.locator(".subject")).to_have_text(["far", "held"])
    expect(page.locator("[data-row]").first).to_be_focused()
    page.keyboard.press("g")
    expect(page.locator(".subject")).to_have_text(["held"])
    assert [label(site.db, it, BOB) for it in (near, far)] == [True, False]
    assert label(site.db, near) is None
    expect(page.locator("[data-row]").first).to_be_focused()
    page.keyboard.press("u")
    expect(page.locator(".subject")).to_have_text(["far", "held"])
    assert label(site.db, far, BOB) is None
    assert [row.correction for row in rows(site.db)] == ["", "spam", ""]


def test_reviewing_in_bulk_and_without_scripts(site, visit):
    mail = [letter(n) for n in range(3)]
    for message in mail[:2]:
        note(site.db, message, "unsure", 0, user=EVE)
    hold(site.db, site.maildir, mail[2], [EVE])
    with visit(site) as page:
        page.goto("/review")
        page.get_by_label("Select all").check()
        page.keyboard.press("s")
        expect(page.get_by_role("status")).to_contain_text("Marked 3 messages as spam.")
        expect(page.get_by_text("Nothing to review")).to_be_visible()
        assert [label(site.db, it, EVE) for it in mail] == [True] * 3
        expect(page.get_by_role("link", name="Marked spam 1")).to_be_visible()
        page.get_by_role("button", name="Undo").click()
        expect(page.locator(".subject")).to_have_count(3)
    with visit(site, java_script_enabled=False) as page:
        page.goto("/review?q=ann&show=unsure")
        page.get_by_label("Select 1").check()
        page.locator(".bulk").get_by_text("Good").click()
        expect(page.locator(".subject")).to_have_text(["0"])
    assert [label(site.db, it, EVE) for it in mail] == [None, False, None]


def test_undo_does_not_take_back_a_release(site, page):
    hold(site.db, site.maildir, message := made_up(True, 7002), [BOB, EVE])
    page.goto("/history")
    page.locator(".subject").click()
    page.get_by_role("button", name="Release").click()
    expect(page.get_by_label("Verdict")).to_contain_text("Released")
    assert [label(site.db, message, it) for it in (BOB, EVE, None)] == [False, False, None]
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_contain_text("Released mail stays delivered.")
    assert [label(site.db, message, it) for it in (BOB, EVE)] == [None, None]
    assert (len(site.hop.mail), list(site.maildir.glob("[nc]*/*"))) == (1, [])


def test_a_message_shows_its_evidence_however_it_came(site, page):
    def check_the_view():
        expect(page.locator(".text mark.spam", has_text="pills")).to_be_visible()
        expect(page.locator(".text mark.good", has_text="minutes")).to_be_visible()
        expect(page.locator(".hidden-text")).to_have_text("unseen filler")
        expect(page.locator("h1 mark.spam")).to_have_text("casino")
        expect(page.locator(".evidence")).to_contain_text("casino")

    note(site.db, HIDING, "unsure", 0)
    page.goto(f"/message/h{rows(site.db)[0].id}")
    check_the_view()
    page.goto("/check")
    page.get_by_role("button", name="Check").click()
    expect(page.get_by_role("alert")).to_have_text("Paste a message, or choose its file.")
    page.get_by_label("Paste").fill(HIDING.decode())
    page.get_by_role("button", name="Check").click()
    check_the_view()
    page.goto("/check")
    saved = b"\xef\xbb\xbf" + HIDING.replace(b"\n", b"\r\n")
    page.get_by_label("choose").set_input_files({"name": "a", "mimeType": "a/b", "buffer": saved})
    page.get_by_label("this user").fill(BOB)
    page.get_by_role("button", name="Check").click()
    check_the_view()
    page.get_by_role("button", name="Spam").click()
    expect(page.get_by_role("status")).to_contain_text("Marked 1 message as spam.")
    assert label(site.db, HIDING, BOB) is True


def test_users_and_rules(site, page):
    with Filter.open(site.db) as shared:
        for user in BOB, EVE:
            shared.for_user(user).train(HAM, spam=False)
            note(site.db, HAM, user=user)
        page.goto("/users")
        page.get_by_role("row", name=BOB).get_by_role("button", name="Remove").click()
        page.get_by_role("button", name="Erase this user").click()
        expect(page.locator(".subject")).to_have_text([EVE])
        assert (shared.users(), [row.user for row in rows(site.db)]) == ([EVE], [EVE])
    page.goto("/rules")
    page.get_by_label("A rule to deny").fill("alice@example.com")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Added a rule to deny alice@example.com.")
    assert "CRM114_SPAM" in site.ask("/checkv2", HAM, Password=True).text
    page.get_by_role("button", name="Remove alice@example.com").click()
    expect(page.get_by_text("No rules to deny mail.")).to_be_visible()
    assert "CRM114_GOOD" in site.ask("/checkv2", HAM, Password=True).text


def test_a_new_database_with_no_history_says_what_to_do(serve, tmp_path, visit):
    Filter.create(database := tmp_path / "new").close()
    site = Site(database, None, serve("--http", 0, db=database))
    with visit(site) as page:
        page.goto("/")
        expect(page.locator("h1")).to_have_text("The filter is still learning")
        for path in "/history", "/review":
            page.goto(path)
            expect(page.locator("main")).to_contain_text("history_days = 30")
        page.goto("/message/h1")
        expect(page.get_by_role("alert")).to_contain_text("no longer here")
        (database / "crmpy.toml").write_text("histry_days = 1")
        page.goto("/")
        expect(page.get_by_role("alert")).to_contain_text("did you mean 'history_days'")
