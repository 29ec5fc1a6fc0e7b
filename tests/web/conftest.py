import os
import shutil
from contextlib import contextmanager

import pytest

from crmpy import Filter
from crmpy.history import recording, store
from crmpy.history.housekeeping import open_history
from crmpy.users import known_users
from tests.server.conftest import db, hop, open_folder, serve, trained  # noqa: F401
from tests.server.support import NextHop, Server
from tests.support import program
from tests.web.support import TIME_ZONE, Site, keep_history


@pytest.fixture(scope="package")
def running_site(trained, tmp_path_factory):  # noqa: F811
    folder, next_hop = tmp_path_factory.mktemp("web"), NextHop()
    keep_history(database := shutil.copytree(trained, folder / "db"))
    options = ["--http", 0, "--quarantine", folder / "held", "--relay", next_hop.port]
    server = Server(
        ["--db", database, *options, "--max-size", "1M"],
        folder / "log",
        env=os.environ | {"TZ": TIME_ZONE},
    )
    yield Site(database, folder / "held", server, next_hop)
    server.stop()
    next_hop.stop()


@pytest.fixture
def site(running_site, monkeypatch):
    """One server for many tests. Each finds no history, no held mail, users or rules."""
    monkeypatch.setattr(recording, "RECHECK_SECONDS", 0)
    running_site.hop.mail.clear()
    running_site.hop.answer = lambda line: None
    settings = (running_site.db / "crmpy.toml").read_text()
    yield running_site
    (running_site.db / "crmpy.toml").write_text(settings)
    with Filter.open(running_site.db) as shared:
        for user in known_users(shared):
            shared.remove_user(user)
    with open_history(str(running_site.db)) as sql, sql:
        store.delete(sql, [it for (it,) in sql.execute("SELECT id FROM messages")])
    for path in running_site.maildir.glob("*/*"):
        path.unlink()
    for fault in "Traceback", "internal error", "worker failed":
        assert fault not in running_site.server.log


# Not the session: Playwright keeps an event loop running, which would break asyncio.run elsewhere.
@pytest.fixture(scope="package")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    offline = ["--disable-background-networking", "--no-proxy-server"]
    offline += [
        "--host-resolver-rules=MAP spam.example.org 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    ]
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture
def visit(browser):
    """Gives a page, signed in to a site. It must raise no error, and fetch nothing else."""

    @contextmanager
    def signed_in(where, admin=True, **options):
        with browser.new_context(base_url=where.url, **options) as context:
            page, faults, fetched = context.new_page(), [], []
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("console", lambda it: "Security Policy" in it.text and faults.append(it.text))
            page.on("request", lambda request: fetched.append(request))
            # After an action a page ignores clicks for a moment, which an animation times.
            page.devtools = context.new_cdp_session(page)
            page.devtools.send("Animation.setPlaybackRate", {"playbackRate": 100})
            if admin:
                context.request.get(f"/?token={where.token}", max_redirects=0)
            yield page
            assert not faults
            assert all(it.resource_type in ("document", "fetch") for it in fetched)
            assert all(it.url.startswith(where.url) for it in fetched)

    return signed_in


@pytest.fixture
def page(site, visit):
    with visit(site) as signed_in:
        yield signed_in
