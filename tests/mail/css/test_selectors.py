"""Selectors match as in Chromium, within the budget, and one that puzzles us helps no sender."""

import itertools
import random
import time

import pytest

from crmpy.mail.content.page import RenderedPage
from crmpy.mail.content.reading import Reading
from crmpy.mail.work import Work
from tests.mail.css.random_selectors import elements, selector_list
from tests.mail.html.chromium import chromium_page
from tests.mail.mime import page, seen, split

# The words of the elements that are left visible.
SHOWN = """pages => pages.map(source => {
    const frame = document.body.appendChild(document.createElement('iframe'));
    frame.contentDocument.write(source);
    frame.contentDocument.close();
    const shown = [...frame.contentDocument.body.querySelectorAll('*')]
        .filter(element => element.firstChild && getComputedStyle(element).visibility == 'visible')
        .map(element => element.firstChild.data.trim());
    frame.remove();
    return shown;
})"""


def random_page(seed, faults):
    """Two rules contend, so that specificity counts, and either may hide or reveal."""
    draw = random.Random(seed)
    values = draw.sample(["hidden", "visible"], 2)
    rules = [f"{selector_list(draw, 2, faults)}{{visibility:{value}}}" for value in values]
    sheets = [f":where(body *){{visibility:{values[1]}}}", *rules]
    doctype = draw.choice(["", "<!doctype html>"])
    body = elements(draw, itertools.count())
    return doctype + "".join(f"<style>{sheet}</style>" for sheet in sheets) + body


def test_we_show_what_chromium_shows_and_in_doubt_no_more():
    count = 200
    sources = [random_page(seed, faults) for faults in (0, 0.15) for seed in range(count)]
    with chromium_page() as browser:
        answers = browser.evaluate(SHOWN, sources)
    sure = []
    for source, answer in zip(sources, answers, strict=True):
        transcript = RenderedPage(source.encode(), Work()).transcript
        shown = set(transcript.visible().decode().split())
        sure.append(not transcript.is_partial())
        assert shown == set(answer) if sure[-1] else shown <= set(answer), source
    assert sum(sure[:count]) > 0.9 * count
    assert 0.3 * count < sum(sure[count:]) < count


@pytest.mark.parametrize(
    "sheet",
    [
        "i:invented-next-year{display:none}",
        "i,b:invented-next-year{display:none}",
        "i{display:none}i,b:invented-next-year{display:inline}",
        "i:not(:enabled){display:none}",
        "*|i{display:none}",
        "i{display:none}@supports selector(:invented){i{display:inline}}",
        "i{display:none}@scope (body) to (p){i{display:inline}}",
        "@container (width>0){i{display:none}}",
    ],
)
def test_text_that_a_rule_may_hide_is_unseen(sheet):
    reading = Reading(page(f"<style>{sheet}</style><p>offer <i>padding</i>"))
    assert (split(reading.texts), split(reading.unseen)) == (["offer"], ["padding"])


def test_a_repeated_body_tag_and_a_ticked_box_are_seen_by_selectors():
    sheet = "<style>body[mode=a] i,:checked+b{display:none}</style>"
    html = "<body><body mode=a><i>one</i><input type=checkbox checked><b>two</b><input><b>three"
    assert seen(page(sheet + html)) == ["three"]


@pytest.mark.parametrize(
    ("selector", "body"),
    [
        ("i:is(a" + " [x]" * 20 + ")", "<i x>" * 40),
        ("p" + ":nth-child(n/**/of/**/" * 6 + ":not(a)" + ")" * 6, "<p>x" * 100),
        ("p:has(" + "~p" * 20 + "~i)", "<p>x" * 100),
        (f"[title*={'a' * 50_000}b]", f"<p title={'a' * 500_000}>"),
        (":is(" * 50_000 + "p" + ")" * 50_000, "<p>"),
    ],
    ids=["is", "nth", "has", "substring", "deep"],
)
def test_a_selector_that_would_never_finish_is_stopped(selector, body):
    start = time.process_time()
    reading = Reading(page(f"<style>{selector}{{color:red}}</style>{body} last"))
    assert time.process_time() - start < 0.5
    assert split(reading.unseen)[-1] == "last"
