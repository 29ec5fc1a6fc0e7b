"""We see in a page the words that Chromium shows, and not those that it hides."""

import email
from statistics import mean

import pytest

from tests.mail.html.chromium import agreement, chromium
from tests.mail.html.generated import misnested_page, styled_page

GENERATED = {"styled pages": styled_page, "misnested pages": misnested_page}


@pytest.fixture(scope="module")
def shown_by_chromium():
    with chromium() as shown:
        yield shown


def html_in(folder):
    """Each message's last HTML part, as the standard library decodes it."""
    for path in sorted(folder.rglob("*.eml")):
        parts = email.message_from_bytes(path.read_bytes()).walk()
        for part in [part for part in parts if part.get_content_type() == "text/html"][-1:]:
            content = part.get_payload(decode=True)
            try:
                yield content.decode(part.get_content_charset("utf-8"), "replace")
            except LookupError:
                yield content.decode(errors="replace")


@pytest.mark.parametrize("name", ["modern-spam", "recent-spam", "good-mail", *GENERATED])
def test_we_agree_with_chromium(name, corpus, shown_by_chromium):
    pages = list(map(GENERATED[name], range(100)) if name in GENERATED else html_in(corpus(name)))
    shares = list(map(agreement, pages, shown_by_chromium(pages)))
    visible, hidden = (
        [share for share in column if share is not None] for column in zip(*shares, strict=True)
    )
    print(f"\n{name}: {mean(visible):.2%} of the visible words in {len(visible)} pages,", end=" ")
    print(f"{mean(hidden):.2%} of the hidden in {len(hidden)}")
    assert len(visible) >= 90
    assert len(hidden) >= 5
    assert mean(visible) >= 0.98
    assert mean(hidden) >= 0.95
