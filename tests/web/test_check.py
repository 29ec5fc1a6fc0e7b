"""The Check page and the view of one message, in Chromium."""

import gzip
import json
import os

from playwright.sync_api import expect

from crmpy import Filter
from tests import faults
from tests.history.support import letter, note, rows
from tests.server.mail import HAM, SPAM
from tests.support import crmpy
from tests.web.support import BOB, PHONE, Site, fits, keep_history, label, mbox, open_rows, upload

HIDING = (
    b"From: x@offers.example\nSubject: casino agenda\nContent-Type: text/html\n\n"
    b"<p>cheap pills</p><p style='display:none'>unseen filler</p><p>meeting minutes</p>"
)
TEXT_AND_HTML = b"""From: joe@x.example (Joe)
Subject: lunch
Content-Type: multipart/alternative; boundary=b

--b

Plain agenda
--b
Content-Type: text/html

<p>Rich agenda</p>
--b--
"""


def check(page, text=b"", file=None, user=""):
    page.goto("/check")
    page.get_by_label("Paste").fill(text.decode())
    if file:
        page.get_by_label("choose").set_input_files(file)
    page.get_by_label("this user").fill(user)
    page.get_by_role("button", name="Check").click()


def test_a_message_shows_its_evidence_however_it_came(site, page):
    def check_the_view():
        expect(page.locator(".text mark.spam", has_text="pills")).to_be_visible()
        expect(page.locator(".text mark.good", has_text="minutes")).to_be_visible()
        expect(page.locator(".hidden-text")).to_have_text("unseen filler")
        expect(page.locator("h1 mark.spam")).to_have_text("casino")
        expect(page.locator(".evidence")).to_contain_text("casino")
        expect(page.locator(".evidence .reason")).to_have_count(1)

    note(site.db, HIDING, "unsure", -1.28, user=BOB)
    page.goto(f"/message/h{rows(site.db)[0].id}")
    check_the_view()
    expect(page.locator(".pr").first).to_have_text("\N{MINUS SIGN}1.28")
    check(page)
    expect(page.get_by_role("alert")).to_have_text("Paste a message, or choose its file.")
    check(page, HIDING)
    check_the_view()
    check(page, file=upload("a", b"\xef\xbb\xbf" + HIDING.replace(b"\n", b"\r\n")), user=BOB)
    check_the_view()
    page.get_by_role("button", name="Spam").click()
    expect(page.get_by_role("status")).to_contain_text("Marked “casino agenda” as spam.")
    assert label(site.db, HIDING, BOB) is True


def test_ordinary_mail_hides_nothing_and_offers_its_sender_for_a_rule(site, page):
    check(page, TEXT_AND_HTML, user="typo@example.org")
    expect(page.get_by_role("alert")).to_contain_text("There is no user typo@example.org")
    page.get_by_label("this user").fill("")
    page.get_by_role("button", name="Check").click()
    expect(page.locator(".text")).to_have_text("Rich agenda")
    expect(page.locator(".other-version")).to_have_text("Plain agenda")
    expect(page.get_by_label("Rule", exact=True)).to_have_value("joe@x.example")
    assert Filter.open(site.db).users() == []


def test_it_says_why_an_allow_rule_was_skipped(site, page):
    Filter.open(site.db).add_rule("allow", "example.com")
    check(page, b"Authentication-Results: mx; dmarc=fail header.from=example.com\n" + letter("a"))
    expect(page.get_by_label("Verdict")).to_contain_text("DMARC")


def test_files_are_read_as_the_command_line_reads_them(site, visit, tmp_path):
    (path := tmp_path / "mail.gz").write_bytes(gzip.compress(mbox([SPAM, HAM])))
    listed = map(json.loads, crmpy("classify", "--json", "--db", site.db, path).stdout.splitlines())
    scores = [f"{it['pr']:+.2f}".replace("-", "\N{MINUS SIGN}") for it in listed]
    with visit(site, **PHONE) as page:
        check(page, file=path)
        expect(page.locator(".pr")).to_have_text(scores)
        assert fits(page)
        page.get_by_role("button", name="Open").last.click()
        expect(page.locator(".pr")).to_have_text(scores[1:])
        check(page, file=upload("7.emlx", b"%d\n%b<?xml?><plist/>" % (len(SPAM), SPAM)))
        expect(page.locator(".pr")).to_have_text(scores[:1])
        check(page, file=upload("a.msg", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)))
        expect(page.get_by_role("alert")).to_contain_text("Outlook")


def test_a_message_that_crashes_the_classifier_leaves_the_pages_working(serve, db, visit, tmp_path):
    keep_history(db)
    note(db, faults.faulty(letter("trap"), faults.CRASH), "unsure", 0, user=BOB)
    environment = os.environ | faults.environment(tmp_path / "faults")
    with visit(Site(db, None, serve("--http", 0, db=db, env=environment))) as page:
        page.goto("/review")
        page.keyboard.type("js")
        expect(page.get_by_role("alert")).to_contain_text("“trap”: it breaks the classifier")
        page.reload()
        expect(open_rows(page)).to_have_count(0)
        assert (rows(db)[0].trained, Filter.open(db).users()) == ("spam", [])
        page.goto(f"/message/h{rows(db)[0].id}")
        expect(page.locator("h1")).to_have_text("trap")
        check(page, HAM)
        expect(page.locator(".verdict")).to_contain_text("Good")
