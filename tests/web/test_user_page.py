"""What a user's link opens, and all that it does not."""

import re
import time

from playwright.sync_api import expect

from crmpy import Filter
from crmpy.web import app
from tests.history.support import letter, note, rows
from tests.server.mail import HAM
from tests.web.support import BOB, EVE, PHONE, Site, button_in, fits, hold, label, open_rows


def recipients(mail):
    return [re.search(rb"<(.*)>", it)[1].decode() for it in mail.commands if it.startswith(b"RCPT")]


def test_a_user_looks_after_their_own_mail_on_a_phone(site, visit):
    site.hold(wanted := letter("wanted"), [BOB, EVE], -2)
    site.hold(junk := letter("junk"), ["Bob+shop@example.org", EVE], -3)
    note(site.db, doubtful := letter("doubtful"), "unsure", 0, recipients=[BOB, EVE])
    site.hold(letter("private"), [EVE], -4)
    with visit(site, admin=False, **PHONE) as page:
        page.goto(site.link(BOB))
        expect(open_rows(page)).to_have_text(["doubtful", "wanted", "junk"])
        assert fits(page)
        for subject, name in ("wanted", "Release"), ("junk", "Spam"), ("doubtful", "Good"):
            button_in(page, subject, name).tap()
            expect(page.get_by_role("status")).to_contain_text(f"“{subject}”")
        assert [recipients(it) for it in site.hop.mail] == [[BOB]]
        assert [label(site.db, it, BOB) for it in (wanted, junk, doubtful)] == [False, True, False]
        assert {
            label(site.db, it, who) for it in (wanted, junk, doubtful) for who in (EVE, None)
        } == {None}
        page.get_by_role("button", name="Undo").tap()
        expect(open_rows(page)).to_have_text(["doubtful"])
        page.goto(site.link(EVE))
        expect(open_rows(page)).to_have_text(["doubtful", "wanted", "junk", "private"])


def test_a_users_own_lists_decide_for_them_alone(site, visit):
    Filter.open(site.db).add_rule("deny", "secret.example")
    with visit(site, admin=False, **PHONE) as page:
        page.goto(f"{site.link(BOB)}/message/q{site.hold(HAM)}")
        page.get_by_text("Make a rule").click()
        page.get_by_role("button", name="Always deny").click()
        expect(page.locator(".rules li bdi")).to_have_text(["alice@example.com"])
        verdicts = [Filter.open(site.db, it).classify(HAM).label for it in (BOB, EVE, None)]
        assert verdicts == ["spam", "good", "good"]
        page.get_by_role("button", name="Remove alice").click()
        expect(page.get_by_text("No rules to deny mail.")).to_be_visible()
        page.get_by_label("A rule to allow").fill("ann@secret.example")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("Added a rule to allow ann@secret")
        expect(page.get_by_role("status")).not_to_contain_text("site")
        assert Filter.open(site.db, BOB).classify(letter("a", "ann@secret.example")).label == "spam"
        page.get_by_role("link", name="Your mail").click()
        page.get_by_role("button", name="Revoke my links").click()
        page.get_by_role("button", name="Revoke them").click()
        expect(page.locator("h1")).to_have_text("Your links are revoked")
        assert page.goto(page.url.removesuffix("/revoke")).status == 403
    site.ask(f"{site.link(BOB)}/rules", "kind=deny&remove=secret.example")
    assert Filter.open(site.db).rules()["deny"] == ["secret.example"]


def test_opening_a_link_changes_nothing_and_names_no_other_recipient(site):
    message = f"Received: by mx for <{EVE}>\nCc: {EVE}\n".encode() + letter("shared")
    held_id = site.hold(message, [BOB, EVE])
    note(site.db, message + b"2", "unsure", 0, recipients=[BOB, EVE], detail=f"250 {EVE} ok")
    link, before = site.link(BOB), rows(site.db)
    keys = [f"q{held_id}", *(f"h{row.id}" for row in before)]
    for path in "", "/", "/?q=nobody", "/rules", *(f"/message/{key}" for key in keys):
        answer = site.ask(link + path)
        assert (answer.status, answer.getheader("set-cookie")) == (200, None)
        assert "shared" in answer.text or path == "/rules"
        assert EVE not in answer.text
    for path in f"/mark?do=release:q{held_id}", "/undo", "/revoke":
        assert site.ask(link + path).status == 405
    assert (rows(site.db), site.hop.mail, Filter.open(site.db).users()) == (before, [], [])


def test_a_link_opens_no_admin_route_and_nobody_elses_message(site):
    held_id = site.hold(held := letter("private"), [EVE])
    note(site.db, unsure := letter("private too"), "unsure", 0, user=EVE)
    note(site.db, letter("private, elsewhere"), "unsure", 0, user="bob@example.net")
    link, before = site.link(BOB), rows(site.db)
    token = link.removeprefix("/my/")
    theirs = {route.path for page in app._USER_PAGES for route in page.USER_ROUTES}
    assert theirs == {"/", "/message/{key}", "/mark", "/undo", "/rules", "/revoke"}
    cookie = site.ask(f"/?token={site.token}").getheader("set-cookie").partition("=")[0]
    for route in (route for page in app._ADMIN_PAGES for route in page.ROUTES):
        body = None if "GET" in route.methods else f"user={EVE}&token={token}"
        headers = {"Password": token, "Cookie": f"{cookie}={token}"}
        assert site.ask(f"{route.path}?token={token}", body, **headers).status == 401, route
        if route.path not in theirs:
            for path in link + route.path, f"{link}/../..{route.path}":
                assert site.ask(path, body).status in (401, 404), path
    assert site.ask("/learnspam", HAM, Password=token).status == 401

    for key in f"q{held_id}", "pasted", *(f"h{row.id}" for row in before):
        assert site.ask(f"{link}/message/{key}").status == 404
        for action in "release", "good", "spam":
            answer = site.ask(f"{link}/mark", f"do={action}:{key}&shared=1&pasted={'A' * 40}")
            said = site.ask(answer.getheader("location")).text
            assert ("no longer here" in said, "private" in said.partition("</main>")[2]) == (
                True,
                False,
            )
    assert (rows(site.db), site.hop.mail, Filter.open(site.db).users()) == (before, [], [])

    notice = site.ask("/mark", f"do=spam:q{held_id}", Password=True).getheader("location")
    assert "“private”" not in site.ask(link + notice).text
    site.ask(f"{link}/undo", notice.partition("?")[2])
    assert (label(site.db, held, EVE), label(site.db, unsure, EVE)) == (True, None)


def test_a_link_never_trains_the_shared_model(site, serve, db, hop, tmp_path):
    site.ask(f"{site.link(BOB)}/mark", f"do=spam:q{site.hold(junk := letter('junk'))}&shared=1")
    assert (label(site.db, junk, BOB), label(site.db, junk)) == (True, None)
    options = ["--http", 0, "--no-per-user", "--quarantine", tmp_path / "held", "--relay", hop.port]
    unlayered = Site(db, tmp_path / "held", serve(*options, db=db))
    unlayered.ask(f"{unlayered.link(BOB)}/mark", f"do=release:q{hold(db, unlayered.maildir, junk)}")
    assert (len(hop.mail), label(db, junk), Filter.open(db).users()) == (1, None, [])


def test_dead_links_are_refused(site, monkeypatch):
    now, sales = time.time(), "sales@example.org"
    good, removed, aliased = site.link(BOB), site.link(EVE), site.link(sales)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now - 15 * 86_400)
        expired = site.link(BOB)
    Filter.open(site.db).remove_user(EVE)
    with (site.db / "crmpy.toml").open("a") as settings:
        settings.write(f'\n[aliases]\n"{BOB}" = ["{sales}"]\n')
    altered, held_id = good[:-1] + "01"[good.endswith("0")], site.hold(HAM, [BOB, EVE])
    assert site.ask(good).status == 200
    for link in expired, altered, removed, aliased, "/my/":
        answer = site.ask(link)
        assert (answer.status, "This link no longer works" in answer.text) == (403, True)
        assert site.ask(f"{link}/mark", f"do=release:q{held_id}").status == 403
    assert site.ask(f"{good}/rules", "rule=" + "x" * 70_000).status == 413
    assert site.hop.mail == []


def test_a_failure_tells_a_user_nothing_about_the_site(site):
    site.hop.answer = lambda line: b"421 down" if line[:4] == b"MAIL" else None
    answer = site.ask(f"{site.link(BOB)}/mark", f"do=release:q{site.hold(HAM)}")
    said = site.ask(answer.getheader("location")).text
    assert ("try again later" in said, "next hop" in said) == (True, False)
    assert "a user's page failed: the next hop" in site.server.log
