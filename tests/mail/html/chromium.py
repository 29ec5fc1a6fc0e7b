"""Debian's Chromium as the judge of what a page shows. It can load nothing."""

import re
import unicodedata
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from crmpy.mail.content.page import RenderedPage
from crmpy.mail.work import Work
from tests.support import program

SCRIPT = Path(__file__).with_suffix(".js").read_text()
# The pages' frame inherits this policy. Behind it, no name resolves and every request is refused.
HOST_PAGE = """<!doctype html><meta http-equiv="Content-Security-Policy"
content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-eval'">"""
FLAGS = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-gpu", "--no-proxy-server"]


@contextmanager
def chromium_page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=FLAGS)
        page = browser.new_page(offline=True, service_workers="block")
        page.route("**/*", lambda route: route.abort())
        page.set_content(HOST_PAGE)
        yield page
        browser.close()


@contextmanager
def chromium():
    """Gives a function from pages to their (visible, hidden) text."""
    with chromium_page() as page:
        yield lambda sources: page.evaluate(SCRIPT, sources)


def words(text):
    shown = (char for char in text if unicodedata.category(char) not in ("Cf", "Mn", "Cs"))
    return Counter(re.findall(r"[^\W\u3164\uffa0]+", "".join(shown)))


def agreement(source, answer):
    """The shares of the visible and of the hidden words on which we agree, or None with none.

    A word that only we show counts against the first, as does one that only Chromium shows.
    """
    transcript = RenderedPage(source.encode(), Work()).transcript
    seen, unseen = words(transcript.visible().decode()), words(transcript.unseen().decode())
    visible, hidden = map(words, answer)
    return (
        (seen & visible).total() / (seen | visible).total() if seen or visible else None,
        (unseen & hidden).total() / hidden.total() if hidden else None,
    )
