"""The banner, the figures and a new site's first steps, in Chromium."""

import gzip
import json
import re
import time
from datetime import datetime
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from crmpy import Filter
from tests.history.support import letter, note, rows
from tests.server.mail import HAM, SPAM, made_up
from tests.server.support import Client, NextHop, wait_until
from tests.web.support import BOB, PHONE, TIME_ZONE, Site, fits, keep_history, mbox, upload

DAY = 86_400


def test_every_figure_equals_the_list_that_it_links_to(site, page):
    today = datetime.now(ZoneInfo(TIME_ZONE)).replace(hour=0, minute=0, second=0, microsecond=0)
    # A second on each side of the start of two periods.
    for start in today.timestamp() - 6 * DAY, today.timestamp():
        note(site.db, letter(f"before {start}"), "spam", -3, at=start - 1)
        note(site.db, letter(f"after {start}"), "spam", -3, at=start + 1)
    note(site.db, missed := made_up(True, 7001), "good", 2, user=BOB)
    note(site.db, letter("doubtful"), "unsure", 0.1)
    for _ in range(3):
        note(site.db, HAM, "good", 5, "deferred", "smtp", recipients=[BOB])
    site.hold(SPAM)
    Filter.open(site.db, BOB).train(missed, spam=True)
    for days, figures in (7, ["7", "2", "1", "4", "1"]), (1, ["5", "2", "1", "2", "1"]):
        page.goto(f"/?days={days}")
        expect(page.locator(".figures b")).to_have_text(figures)
        links = page.locator("main a[href^='/history']").evaluate_all(
            "a => a.map(it => [it.pathname + it.search, (it.querySelector('b') ?? it).innerText])"
        )
        assert len(links) == 10
        for address, figure in links:
            listed = site.ask(address, Password=True).text.count("<tr data-row")
            assert listed == int(figure.split()[0]), address
    expect(page.locator(".health")).to_contain_text("Today: 5 messages, with 2 spam.")
    expect(page.get_by_role("link", name="Review 2 messages")).to_be_visible()
    for plot in "Messages over", "Corrections over", "each score":
        assert page.get_by_role("img", name=plot).locator("rect:not(.column)").count()


def test_a_day_is_counted_over_the_days_that_the_history_covers(site, page):
    for number in range(8):
        note(site.db, letter(number), "spam", -3, at=time.time() - 2 * DAY + number)
    page.goto("/?days=30")
    expect(page.locator("h1")).to_have_text("The filter is working")
    expect(page.locator(".figures small").first).to_have_text("4 a day")


def test_the_banner_tells_what_is_wrong(serve, db, visit):
    keep_history(db)
    hop = NextHop()
    filtering = serve("--smtp", 0, "--relay", hop.port, "--max-size", "20K", db=db)
    with visit(Site(db, None, serve("--http", 0, db=db))) as page:

        def banner(title, *words):
            page.goto("/")
            expect(page.locator("h1")).to_have_text(title)
            for it in words:
                expect(page.locator(".health")).to_contain_text(it)

        banner("The filter is waiting for mail")
        with Client(filtering.ports["smtp"]) as client:
            assert client.send(made_up(False, 1, 30_000)).startswith(b"552")
            assert client.send(SPAM).startswith(b"250")
        wait_until(lambda: rows(db) and (db / "servers" / "activity.json").exists())
        banner("The filter is working")

        settings = (db / "crmpy.toml").read_text()
        (db / "crmpy.toml").write_text("histry_days = 1\n" + settings)
        banner("The filter needs attention", "did you mean 'history_days'")
        (db / "crmpy.toml").write_text(settings)

        silent = {"format": 1, "last_message": time.time() - 20.5 * DAY}
        (db / "servers" / "activity.json").write_text(json.dumps(silent))
        banner("The filter needs attention", "No mail has reached the server for 20 days")

        hop.stop()
        with Client(filtering.ports["smtp"]) as client:
            assert client.send(HAM).startswith(b"4")
        banner("Mail is not being filtered", f"The next hop, 127.0.0.1:{hop.port}")
        filtering.stop()
        page.goto("/history")
        expect(page.locator("td:last-child")).to_have_text(["Deferred", "Relayed", "Refused"])
        banner("Mail is not being filtered", "The server for smtp", "stopped")


def test_a_damaged_history_does_not_read_as_a_broken_filter(site, page):
    note(site.db, HAM)
    site.hold(SPAM)
    assert rows(site.db)
    (path := site.db / "history" / "history.sqlite").write_bytes(b"damaged" * 5000)
    try:
        page.goto("/")
        expect(page.locator("h1")).to_have_text("The filter needs attention")
        expect(page.locator(".health")).to_contain_text("history.sqlite")
        page.get_by_role("link", name="Review 1 message").click()
        page.wait_for_load_state()  # The keys work once the script has run.
        page.keyboard.type("jr")
        expect(page.get_by_role("status")).to_contain_text("Released")
    finally:
        path.unlink()


def test_a_new_site_is_led_through_its_first_steps_on_a_phone(serve, hop, tmp_path, visit):
    Filter.create(database := tmp_path / "new").close()
    settings = database / "crmpy.toml"
    settings.write_text("history_days = 0\n" + settings.read_text())
    server = serve("--http", 0, "--smtp", 0, "--relay", hop.port, db=database)

    def send(message):
        with Client(server.ports["smtp"]) as client:
            assert client.send(message).startswith(b"250")

    with visit(Site(database, None, server), **PHONE) as page:
        to_do = page.locator(".steps li:not(.done) h3")
        page.goto("/")
        expect(page.locator("h1")).to_have_text("The filter is still learning")
        expect(to_do).to_have_count(4)
        expect(page.locator(".steps")).to_contain_text(f"127.0.0.1:{server.ports['smtp']}")
        assert fits(page)
        page.get_by_role("button", name="Keep 30 days").click()
        expect(to_do).to_have_count(3)
        assert re.findall(r"(?m)^history_days = .*", settings.read_text()) == ["history_days = 30"]

        gtube = page.locator(".steps pre").last.inner_text()
        while not rows(database):  # The server notices the setting within moments.
            send(letter("test", body=gtube).replace(b"\n", b"\r\n"))
        page.goto("/")
        expect(to_do).to_have_text(["Train the shared model"])

        # Marks go to the shared model too, as long as it is not ready.
        send(HAM)
        page.goto("/review")
        page.get_by_role("button", name="Good").last.click()
        expect(page.get_by_role("status")).to_contain_text("as good")
        assert Filter.open(database).totals()[:2] == (0, 1)

        page.goto("/")
        page.get_by_role("link", name="Upload mail").click()
        spam, ham = (mbox(made_up(it, n) for n in range(12)) for it in (True, False))
        page.get_by_label("Good mail").set_input_files(upload("Inbox.mbox.gz", gzip.compress(ham)))
        page.get_by_label("Spam").set_input_files(
            [upload("Junk", spam), upload("a.pdf", b"%PDF-1.4\0")]
        )
        page.get_by_role("button", name="Train").click()
        expect(page.get_by_role("alert")).to_contain_text(
            "Good mail: 12 learned. Spam: 12 learned. a.pdf"
        )
        assert Filter.open(database).totals() == (12, 13, "")
        page.goto("/")
        expect(page.locator("h1")).to_have_text("The filter is working")
        expect(page.locator(".steps")).to_have_count(0)
