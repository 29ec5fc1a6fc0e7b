"""Filler goes, and words stay."""

from hypothesis import given
from hypothesis import strategies as st

from crmpy.mail.html.tokens import plain_text
from crmpy.mail.text import both_ends, without_filler

PIECES = st.sampled_from(["a", "word", "longer~words!", "é", "語", " ", "  ", "\n", "\t", "\x7f"])


@given(st.lists(PIECES, max_size=60).map("".join))
def test_white_space_collapses_and_nothing_else_changes(text):
    words = text.replace("\x7f", " ").encode().split()
    assert plain_text(text.encode()) == b" ".join(words)
    assert without_filler(text.encode()).split() == words


@given(st.text(), st.integers(3, 40))
def test_both_ends_are_whole_characters_within_the_size(text, size):
    kept = both_ends(text.encode(), size)
    assert min(size - 6, len(text.encode())) <= len(kept) <= size
    lines = kept.decode().split("\n")
    assert text.startswith(lines[0])
    assert text.endswith(lines[-1])
