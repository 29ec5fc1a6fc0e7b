"""Finding out where a message went, in Chromium."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.history.support import letter, note, rows
from tests.support import crmpy
from tests.web.support import BOB, EVE


def test_the_history_finds_a_message(site, page):
    note(site.db, letter("Your Invoice"), "spam", -3, "rejected", recipients=[EVE])
    for n in range(55):
        note(site.db, letter(f"chatter {n}"), user=BOB)
    page.goto("/history")
    expect(page.locator(".count")).to_have_text("56 messages")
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
    expect(page.get_by_text("The text of this message is not kept")).to_be_visible()
    expect(page.get_by_label("Verdict")).to_contain_text("It was refused as spam.")


def test_names_are_found_as_people_type_them(site):
    note(site.db, letter("pitch", "Dana Frost <dana@growth.example>"), user="kim@example.org")
    note(site.db, letter("hello", "José Müller <jm@example.com>"), user=BOB)
    searches = ['"Dana Frost" <dana@growth.example>', "Frost, Dana", "jose muller"]
    for query in [*({"q": it} for it in searches), {"user": "kim"}]:
        assert "1 message matches" in site.ask(f"/history?{urlencode(query)}", Password=True).text


def test_outcomes_are_true_and_explained(site, page):
    held_id = site.hold(letter("old"))
    crmpy("quarantine", "--db", site.db, "purge", held_id)
    note(site.db, letter("large"), None, 0, "refused", "smtp", detail="552 over the size limit")
    page.goto("/history")
    expect(page.locator("td:last-child")).to_have_text(["Refused", "Purged"])
    expect(page.locator(".verdict").first).to_have_text("Not judged")
    page.get_by_text("What the outcomes mean").click()
    expect(page.get_by_text("deleted from the quarantine")).to_be_visible()
    page.goto(f"/message/h{rows(site.db)[0].id}")
    expect(page.get_by_label("Verdict")).to_contain_text("552 over the size limit")
