"""Mail stays text. `visit` fails a test whose pages run a script or fetch anything."""

from base64 import b64encode

from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from crmpy import Evidence, Filter
from crmpy.web import highlight
from tests.history.support import note, rows
from tests.web.support import BOB, hold

MARKUP = """"'></title></textarea><script>alert(1)</script><img src=/x onerror=alert(2)>{{7*7}}"""
CONTROLS = "\x1b[2J\x00\x07\u202egpj.exe\u2066" + "a" + "\u0301" * 40 + "W" * 120
USER = "<img src=x onerror=alert(3)>\"'&@example.org"


def encoded(text):
    return f"=?utf-8?b?{b64encode(text.encode()).decode()}?="


HOSTILE = (
    f"""From: {encoded(MARKUP + CONTROLS)} <"<b>"@example.com>
To: {MARKUP}
Subject: {encoded(MARKUP + CONTROLS)}
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/html

<style>@import '/style'; body {{ display: none }}</style><script>alert(4)</script>
<meta http-equiv=refresh content="0;/moved"><iframe src=/frame></iframe><img src=/pixel>
<a href="javascript:alert(5)">&lt;script&gt;alert(6)&lt;/script&gt;</a><form action=/mark>
<p hidden>&lt;svg onload=alert(7)&gt;</p>
--b
Content-Type: text/plain

{MARKUP}{CONTROLS}{"W" * 3000}
--b
Content-Type: application/pdf; name="<img src=x onerror=alert(8)>"

x
--b--
""".encode()
    + b"\xff\xfe"
)


def test_hostile_mail_on_every_page_of_a_phone(site, visit):
    envelope = {"user": USER, "sender": MARKUP, "recipients": [MARKUP + "\udcff"], "detail": MARKUP}
    note(site.db, HOSTILE, "unsure", 0, **envelope)
    name = hold(site.db, site.maildir, HOSTILE + b"2", [MARKUP + "\udcff"], sender=MARKUP)
    with Filter.open(site.db, USER) as theirs:
        theirs.train(HOSTILE + b"3", spam=True)
    Filter.open(site.db).add_rule("deny", rule := f"Subject: {MARKUP}")
    quoting = ["/history", "/review", f"/message/q{name}", f"/message/h{rows(site.db)[1].id}"]
    theirs = site.hold(HOSTILE + b"4", [BOB], sender=MARKUP)
    quoting += [site.link(BOB), f"{site.link(BOB)}/message/q{theirs}"]
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
    with visit(site, **phone) as page:
        for path in (
            *quoting,
            "/rules",
            "/users",
            "/",
            "/check",
            "/train",
            f"/history?q={MARKUP}&verdict=<i>",
        ):
            assert page.goto(path).status == 200
            shown = page.locator("main").inner_text()
            assert MARKUP in shown or path not in [*quoting, "/rules"]
            assert not set(shown) & set("\x1b\x00\x07\u202e\u2066")
            expect(page.locator("main :is(script, img, iframe, style, meta, i)")).to_have_count(0)
            expect(page.locator("a:not([href^='/'], [href^='#']), .text a")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        page.goto("/rules")
        page.get_by_role("button", name="Remove Subject").click()
        expect(page.get_by_role("status")).to_contain_text(rule)
        page.goto("/review")
        page.get_by_role("button", name="Spam").last.click()
        expect(page.get_by_role("status")).to_contain_text(MARKUP[:60])


@given(st.text(), st.lists(st.tuples(st.text(max_size=6), st.floats(-9, 9))))
def test_highlighting_keeps_every_letter(text, weights):
    evidence = [Evidence("text", *it) for it in [*weights, (text[:5], 1.0)]]
    pieces = highlight.Highlighter(evidence).pieces(text, highlight.TEXT)
    assert "".join(piece for piece, _, _ in pieces) == text
