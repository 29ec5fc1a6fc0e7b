"""A held message is found, released and delivered exactly once, by the real Postfix."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.history.support import rows
from tests.server import programs
from tests.server.mail import HAM, made_up
from tests.server.programs import delivered
from tests.server.support import Client, free_port, verdict_of, wait_until, without_status
from tests.support import crmpy
from tests.web.support import BOB, Site, keep_history, label

BACK_FROM_THE_FILTER = """
smtp inet n - n - - smtpd -o smtpd_proxy_filter=127.0.0.1:{filter}
127.0.0.1:{relay} inet n - n - - smtpd
"""
BY_PAGE = made_up(True, 1) + ".\r\n..größe\r\n".encode()
# Postfix adds the fields that it lacks when it comes from sendmail.
BY_COMMAND = b"From: deals@offers.example\r\nSubject: bare\r\n\r\ncheap pills\r\n.\r\n"


@pytest.mark.parametrize("way", ["relay", "sendmail"])
def test_release(way, serve, db, open_folder, visit, tmp_path):
    keep_history(db)
    # So that training cannot be what lets it through the second time.
    (db / "crmpy.toml").write_text('deny = ["offers.example"]\n' + (db / "crmpy.toml").read_text())
    ports = {"filter": free_port(), "relay": free_port()}
    if way == "relay":
        options = ["--smtp", ports["filter"], "--relay", ports["relay"]]
        settings = {"master": BACK_FROM_THE_FILTER.format(**ports)}
    else:
        options, milter = ["--milter", ports["filter"]], f"inet:127.0.0.1:{ports['filter']}"
        main = f"smtpd_milters = {milter}\nnon_smtpd_milters = {milter}"
        settings = {"main": f"{main}\nlocal_header_rewrite_clients ="}
    # This link says which Postfix sendmail is for. While there is none, sendmail fails.
    current = open_folder / "current"
    environment = os.environ | {"MAIL_CONFIG": str(current)}

    @contextmanager
    def postfix(name):
        (open_folder / name).mkdir()
        with programs.postfix(open_folder / name, **settings) as port:
            current.symlink_to(open_folder / name)
            yield port
            current.unlink()

    def release(name):
        return crmpy("quarantine", "--db", db, "release", name, code=None, env=environment)

    held = tmp_path / "held"
    server = serve(*options, "--http", 0, "--quarantine", held, db=db, env=environment)
    with postfix("first") as port, Client(port) as client:
        assert [client.send(it)[:3] for it in (BY_PAGE, BY_COMMAND)] == [b"250"] * 2
    listed = crmpy("quarantine", "list", "--json", "--db", db).stdout.splitlines()
    (name,) = [it["id"] for it in map(json.loads, listed) if it["subject"] == "bare"]

    with visit(Site(db, held, server)) as page:
        page.goto("/history?q=" + rows(db)[1].subject)
        page.locator(".subject").click()
        page.get_by_role("button", name="Release").click()
        expect(page.get_by_role("alert")).to_contain_text("the message stays in the quarantine")
        assert release(name).returncode == os.EX_UNAVAILABLE
        assert (len(delivered(held)), label(db, BY_PAGE, BOB)) == (2, None)

        with postfix("second") as port:
            page.goto("/review?q=" + rows(db)[1].subject)
            form = dict(page.evaluate("[...new FormData(document.querySelector('.queue'))]"))
            button = page.locator("[data-row]").get_by_role("button", name="Release")
            form["do"] = button.get_attribute("value")
            button.dblclick()
            expect(page.get_by_role("status")).to_contain_text("Released “")
            # As from a browser that runs no script to hold the second click back.
            assert "no longer here" in page.request.post("/mark", form=form).text()
            with ThreadPoolExecutor(2) as pool:
                codes = sorted(it.returncode for it in pool.map(release, [name, name]))
            assert codes == [os.EX_OK, os.EX_DATAERR]

            # It follows the others through the queue, so that a second copy would be in by then.
            last = ["sendmail", "-f", "<>", BOB]
            subprocess.run(last, input=HAM.replace(b"\r", b""), env=environment, check=True)
            box = open_folder / "second" / "mail" / "box"
            wait_until(lambda: len(delivered(box)) >= 3 and not any(current.glob("queue/[aim]*/*")))

    assert (len(delivered(box)), delivered(held)) == (3, [])
    for message in BY_PAGE, BY_COMMAND:
        header, _, body = message.replace(b"\r", b"").partition(b"\n\n")
        (copy,) = [it for it in delivered(box) if it.endswith(b"\n\n" + body)]
        assert (verdict_of(copy), header in without_status(copy)) == ("good", True)
        assert copy.startswith(b"Return-Path: <a@example.com>")
        assert b"X-CRM114-Envelope" not in copy
        assert label(db, message, BOB) is False
    assert [row.outcome for row in rows(db, verdict="spam")] == ["released"] * 2
