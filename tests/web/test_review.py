"""Marking, releasing and undoing, in Chromium."""

import re
import threading

import pytest
from playwright.sync_api import expect

from crmpy import Filter, Lesson
from tests.history.support import letter, note, rows
from tests.server.mail import made_up
from tests.web.support import BOB, EVE, PHONE, button_in, fits, label, open_rows


def act(site, action):
    """As a colleague would. Gives the form that undoes it."""
    address = site.ask("/mark", f"do={action}", Password=True).getheader("location")
    return address.partition("?")[2]


def undo(site, form):
    """Gives what the page then says."""
    address = site.ask("/undo", f"{form}&back=/rules", Password=True).getheader("location")
    return re.search(r'data-focus="[^"]*">\s*<p>(.*?)</p>', site.ask(address, Password=True).text)[
        1
    ]


def test_reviewing_by_key_while_new_mail_comes(site, page):
    far, near = letter("far", body="lunch"), letter("near", body="casino") + b"padding\n" * 40_000
    note(site.db, far, "unsure", 0.4, user=BOB)
    note(site.db, near, "unsure", -0.1, user=BOB)
    site.hold(held := letter("held"))
    page.goto("/review")
    expect(open_rows(page)).to_have_text(["near", "far", "held"])
    note(site.db, letter("new"), "unsure", 0.2, user=BOB)
    page.keyboard.type("js")
    expect(page.get_by_role("status")).to_contain_text("Marked “near” as spam.")
    expect(page.locator("[data-row]", has_text="far")).to_be_focused()
    expect(page.get_by_role("link", name="Unsure 2")).to_be_visible()
    page.keyboard.press("g")
    expect(open_rows(page)).to_have_text(["held"])
    assert [label(site.db, it, BOB) for it in (near, far)] == [True, False]
    assert label(site.db, near) is None
    page.keyboard.press("u")
    expect(open_rows(page)).to_have_text(["new", "far", "held"])
    expect(page.locator("[data-row]", has_text="far")).to_be_focused()
    assert label(site.db, far, BOB) is None
    assert [row.correction for row in rows(site.db)] == ["", "", "spam", ""]
    page.keyboard.type("jg")
    expect(page.get_by_role("status")).to_contain_text("Released “held”.")
    assert (len(site.hop.mail), label(site.db, held, BOB)) == (1, False)


@pytest.mark.parametrize("scripts", [True, False])
def test_a_double_tap_releases_one_message(site, visit, scripts):
    site.hold(letter("first"), pr=-2)
    site.hold(letter("second"), pr=-3)
    with visit(site, java_script_enabled=scripts, **PHONE) as page:
        page.goto("/review")
        box = button_in(page, "first", "Release").bounding_box()
        # Stop the clock of animations, so that the second tap is in time on the slowest machine.
        page.devtools.send("Animation.setPlaybackRate", {"playbackRate": 0})
        for _ in range(2):
            page.touchscreen.tap(box["x"] + 10, box["y"] + 10)
            expect(page.get_by_role("status")).to_contain_text("Released “first”.")
        page.wait_for_timeout(300)
        expect(open_rows(page)).to_have_text(["second"])
    assert len(site.hop.mail) == 1


def test_a_phone_shows_the_recipient_and_the_verdict(site, visit):
    sender = "A very long name of a sender <a.long.address@newsletters.example.com>"
    site.hold(letter("long " * 30, sender), ["someone.with.a.long.name@example.org", BOB], -123.4)
    with visit(site, **PHONE) as page:
        page.goto("/review")
        to, verdict = (page.locator(it).bounding_box() for it in (".to", ".state .verdict"))
        release = button_in(page, "long", "Release").bounding_box()
        assert fits(page)
        assert to["x"] + to["width"] <= PHONE["viewport"]["width"]
        assert verdict["x"] + verdict["width"] <= release["x"]


def test_reviewing_in_bulk_and_without_scripts(site, visit):
    mail = [letter(n) for n in range(3)]
    for message in mail[:2]:
        note(site.db, message, "unsure", 0, user=EVE)
    site.hold(mail[2], [EVE])
    with visit(site) as page:
        page.goto("/review")
        page.get_by_label("Select all").check()
        page.keyboard.press("s")
        expect(page.get_by_role("status")).to_contain_text("and 1 other message as spam.")
        assert [label(site.db, it, EVE) for it in mail] == [True] * 3
        expect(page.get_by_role("link", name="Marked spam 1")).to_be_visible()
        page.keyboard.press("u")
        expect(open_rows(page)).to_have_count(3)
    with visit(site, java_script_enabled=False) as page:
        page.goto("/review?q=ann&show=unsure")
        page.get_by_label("Select 1").check()
        page.locator(".bulk").get_by_text("Good").click()
        expect(open_rows(page)).to_have_text(["0"])
    assert [label(site.db, it, EVE) for it in mail] == [None, False, None]


def test_undo_does_not_take_back_a_release(site, page):
    site.hold(message := made_up(True, 7002), [BOB, EVE])
    page.goto("/history")
    page.locator(".subject").click()
    page.get_by_role("button", name="Release").click()
    expect(page.get_by_label("Verdict")).to_contain_text("Released")
    assert [label(site.db, message, it) for it in (BOB, EVE, None)] == [False, False, None]
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_contain_text("Released mail stays delivered.")
    assert [label(site.db, message, it) for it in (BOB, EVE)] == [None, None]
    assert (len(site.hop.mail), list(site.maildir.glob("[nc]*/*"))) == (1, [])


def test_undo_leaves_earlier_training_and_other_copies_alone(site):
    Filter.open(site.db, BOB).train(known := letter("known"), spam=True)
    said = undo(site, act(site, f"spam:q{site.hold(known)}"))
    assert said.startswith("Undone for “known”. Earlier training stands.")
    assert label(site.db, known, BOB) is True
    assert site.ask("/review?show=held", Password=True).text.count("<li id=") == 1

    for user in BOB, EVE, None:
        note(site.db, copied := letter("copied"), "unsure", 0, user=user)
    Filter.open(site.db, EVE).train(copied, spam=False)
    before = rows(site.db)
    for row in before[:3]:
        undo(site, act(site, f"spam:h{row.id}"))
        assert rows(site.db) == before
        assert [label(site.db, copied, it) for it in (BOB, EVE, None)] == [None, False, None]


def test_undo_says_why_it_cannot(site):
    note(site.db, message := letter("disputed"), "unsure", 0, user=BOB)
    spam = f"spam:h{rows(site.db)[0].id}"
    mine, colleagues = act(site, spam), act(site, spam)
    assert "“disputed” was left as it is: it has been marked again since." in undo(site, mine)
    assert undo(site, colleagues).startswith("Undone")
    assert "undone already" in undo(site, colleagues)
    Filter.open(site.db, BOB).train(message, spam=False)
    assert "marked again or erased since" in undo(site, mine)
    assert label(site.db, message, BOB) is False
    assert "can no longer be undone" in undo(site, "notice=forgotten")


def test_undo_has_no_limit_of_steps(site):
    users, mail = [f"user{n}@example.org" for n in range(9)], [letter(n) for n in range(23)]
    items = "".join(f"&item=q{site.hold(it, users)}" for it in mail)
    for user in users:  # So that only the last message's steps cost a commit.
        Filter.open(site.db, user).submit(Lesson(it, True) for it in mail[:-1])
    form = act(site, "spam" + items)
    assert Filter.open(site.db, users[-1]).status()["spam"] == 23
    assert "21 other messages" in undo(site, form)
    assert {Filter.open(site.db, it).status()["spam"] for it in users} == {22}


def test_a_form_cannot_land_on_another_message_with_the_same_id(site):
    note(site.db, message := letter("unseen"), "unsure", 0, user=BOB)
    act(site, f"spam:h{rows(site.db)[0].id}-0123abcd")
    assert label(site.db, message, BOB) is None


def test_a_partial_release_shows_who_is_left(site, page):
    site.hold(letter("for two"), [BOB, EVE])
    site.hop.answer = lambda line: b"452 mailbox full" if EVE.encode() in line else None
    page.goto("/review")
    button_in(page, "for two", "Release").click()
    expect(page.get_by_role("alert")).to_contain_text(f"“for two” is still held for {EVE}: 452")
    expect(page.locator(".to")).to_have_text(f"to {EVE}")
    expect(open_rows(page)).to_have_count(1)
    page.goto(f"/message/h{rows(site.db)[0].id}")
    expect(page.locator(".letter dd").nth(1)).to_have_text(EVE)


def test_a_next_hop_that_hangs_holds_up_no_other_message(site, page):
    site.hold(letter("stuck"), [EVE])
    site.hold(letter("free"), [BOB])
    resume = threading.Event()
    site.hop.answer = lambda line: (EVE.encode() in line and resume.wait(60) and None) or None
    page.goto("/review")
    try:
        for subject in "stuck", "free":
            button_in(page, subject, "Release").click()
        expect(open_rows(page)).to_have_text(["stuck"])
    finally:
        resume.set()
    expect(page.get_by_role("status")).to_contain_text("Released “stuck”.")
    assert len(site.hop.mail) == 2
